# How closely swapped roles track true fakes, for each authenticator (docs/real-scans.md).
#
# The devices are like those of the Saint-Etienne scans: a laser printer, and 4 px for each symbol.
description: Swapped roles beside true fakes, in simulation, where both exist.

templates: {symbols: 48}
splits: {attacker: 60, train: 200, validation: 40, test: 300}
printers: [phaser6500]
scanners: [v850-2400]
attacker_scanner: v850-2400

swapped: always
areas: [8, 12, 16]
tiles: 3

attacks:
  otsu:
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
  codebook_masked: {method: codebook, score: masked, mask_below: 0.2}
  synthetic_reference:
  synthetic_correlation: {method: synthetic_reference, comparison: correlation}
  resnet18: {attacks: [compact], width: 32, crop_symbols: 16, learning_rate: 0.002, epochs: 8, steps_per_epoch: 100}
  mismatch:
