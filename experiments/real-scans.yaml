# Attacks and defences on real scans, in any supported folder (docs/real-scans.md):
#
#   cdplab run --configfile experiments/real-scans.yaml --config data=FOLDER
#
# Every method's settings were chosen on scans 101 to 300 of the Saint-Etienne set. There the test
# split is scans 301 to 400.
description: Four attacks and six authenticators on real scans.

data:
  folder: # --config data=FOLDER fills this in

splits: {attacker: 50, train: 110, validation: 40, test: 100} # as proportions
swapped: always # even beside real fakes
areas: [8, 12, 16, 32, 64] # as far as the codes allow
tiles: 6 # up to 36 squares of each code

attacks:
  threshold: {method: otsu}
  lda: {features: f3, training_codes: null}
  sae: {width: 16, patch_px: 64, epochs: 10, steps_per_epoch: 200}
  compact:

authenticators:
  correlation:
  ber: {level: 30}
  codebook: {score: masked, mask_below: 0.1}
  synthetic_reference: {comparison: correlation}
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
    width: 48
    crop_symbols: 12
    batch_size: 64
    epochs: 16
    flip_rate: 0.04
    expected_error_rate: 0.06
