# Written by `cdplab fit-presets`. docs/channel.md explains the settings and the fit.
format_version: 1
kind: scanner
resolution_ppi: 2400.0
shift_um: 2.64
blur_um: 9.95
scan_blur_sd: 0.12
noise_sd: 0.024
gamma: 0.6
sharpen: 5.99
sharpen_radius_um: 18.2
gain: 0.883
mid: 0.546
bit_depth: 8
