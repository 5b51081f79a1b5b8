# Written by `cdplab fit-presets`. docs/channel.md explains the settings and the fit.
format_version: 1
kind: scanner
resolution_ppi: 6400.0
offset_um: 7.43
shift_um: 2.36
blur_um: 6.28
scan_blur_sd: 0.12
noise_sd: 0.00947
gamma: 0.6
sharpen: 1.0
sharpen_radius_um: 15.2
gain: 1.68
mid: 0.53
bit_depth: 8
