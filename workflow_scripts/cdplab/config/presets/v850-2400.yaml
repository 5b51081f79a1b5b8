# Written by `cdplab fit-presets`. docs/channel.md explains the settings and the fit.
format_version: 1
kind: scanner
resolution_ppi: 2400.0
offset_um: 7.63
shift_um: 2.81
blur_um: 9.05
scan_blur_sd: 0.138
noise_sd: 0.00914
gamma: 0.6
sharpen: 4.35
sharpen_radius_um: 15.1
gain: 1.59
mid: 0.533
bit_depth: 8
