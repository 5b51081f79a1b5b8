# How closely swapped roles track true fakes, for each authenticator (docs/real-scans.md).
description: Swapped roles beside true fakes, in simulation, where both exist.

templates: {symbols: 52} # which keeps the squares off the code's rim
splits: {attacker: 100, train: 300, validation: 30, test: 250}
printers: [laser]
scanners: [flatbed]
attacker_scanner: flatbed

swapped: always
controls: false
areas: [8, 12, 16]
tiles: 3

attacks:
  otsu:
  lda: {training_codes: null}
  compact:

authenticators:
  correlation:
  ber:
  ssim:
  jaccard:
  neyman_pearson: {attacks: [compact]}
  one_class_svm:
  two_class_svm: {attacks: [compact]}
  codebook:
  codebook_masked: {method: codebook, score: masked, mask_below: 0.1}
  synthetic_reference:
  synthetic_correlation: {method: synthetic_reference, comparison: correlation}
  resnet18:
    attacks: [compact]
    width: 16
    crop_symbols: 16
    augment_gamma: false
    learning_rate: 0.004
    batch_size: 16
    epochs: 24
    steps_per_epoch: 100
  mismatch:

# As real-scans.yaml calibrates them on the Saint-Etienne scans of Yadav et al. (2019).
devices:
  laser:
    preset: phaser6500
    dot_amount_sd: 0.0742
    print_amount_sd: 0.0318
    run_amount_sd: 0.018
    mottle_sd: 0.0348
    mottle_size_um: 125
    dot_spread_um: 26.3
    jitter_um: 7.11
    jitter_size_um: 32.1
    print_jitter_sd: 0.094
    grain_sd: 0.25
    grain_size_um: 5.09
    threshold: 0.294
    softness: 0.0548
    ink_absorption: 0.848
    light_scatter_um: 61.1
  flatbed:
    preset: v850-2400
    offset_um: 1.44
    shift_um: 4.73
    blur_um: 14.5
    scan_blur_sd: 0.0583
    noise_sd: 0.00941
    gamma: 0.208
    sharpen: 0.152
    sharpen_radius_um: 12.8
    gain: 2.32
    mid: 0.754
