# Written by `cdplab fit-presets`. docs/channel.md explains the settings and the fit.
format_version: 1
kind: scanner
resolution_ppi: 812.8
offset_um: 0.0
shift_um: 5.9
blur_um: 24.2
scan_blur_sd: 0.12
noise_sd: 0.0395
gamma: 0.6
sharpen: 0.0
sharpen_radius_um: 18.1
gain: 1.0
mid: 0.5
bit_depth: 8
