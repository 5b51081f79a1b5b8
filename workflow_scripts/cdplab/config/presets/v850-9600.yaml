# Written by `cdplab fit-presets`. docs/channel.md explains the settings and the fit.
format_version: 1
kind: scanner
resolution_ppi: 9600.0
offset_um: 0.0
shift_um: 0.88
blur_um: 6.35
scan_blur_sd: 0.0
noise_sd: 0.05
gamma: 0.653
sharpen: 0.0
sharpen_radius_um: 18.1
gain: 1.0
mid: 0.5
bit_depth: 8
