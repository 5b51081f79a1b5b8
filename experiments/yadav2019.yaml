# Yadav, Tkachenko, Trémeau and Fournel (2019) at their own sizes and recipe. Meant for a GPU:
# yadav2019-cpu.yaml gives the same rows on a laptop. docs/results.md has the findings.
description: >-
  The estimation attacks of Yadav et al. (2019) on a simulated Xerox Phaser 6500 and Epson V850.
paper: yadav2019

templates: {symbols: 100, density_tolerance: 0.02}
# Their 60 training and validation codes, and 40 test codes. No authenticator here learns.
splits: {attacker: 60, validation: 40, test: 40}
printers: [phaser6500]
scanners: [v850-9600]
attacker_scanner: v850-9600

attacks:
  # Section 3: duplication, and the "smart" attacks.
  copier:
  threshold_127: {method: threshold}
  otsu:
  equalise: {method: threshold, enhance: equalise}
  sharpen: {method: otsu, enhance: sharpen}
  inverse:

  # Table 1, from 5 codes. An entry with `classifier: qda`, `svm` or `naive_bayes` tries another.
  lda_f1: {method: lda, features: f1}
  lda_f2: {method: lda, features: f2}
  lda_f3: {method: lda, features: f3}
  lda_f4: {method: lda, features: f4}
  lda_f5: {method: lda, features: f5}

  # Tables 2 and 3. Add `initial_weights: FILE` for a pre-trained start.
  sae_1_aug: &sae
    method: sae
    training_codes: 1
    patches: grid_13_fold
    patch_px: 256
    width: 64
    loss: f_measure
    optimiser: adam # the paper says SGD, but the code that it used has Adam
    learning_rate: 0.001
    schedule: constant
    batch_size: 10
    steps_per_epoch: null
    epochs: 200
    patience: 20
  sae_5: {<<: *sae, training_codes: 5, patches: grid}
  sae_5_aug: {<<: *sae, training_codes: 5}
  sae_60: {<<: *sae, training_codes: 59, validation_codes: 1, patches: grid}
  sae: {<<: *sae, training_codes: 59, validation_codes: 1}

  # Later estimators, on the same codes.
  unet: {patch_px: 128, learning_rate: 0.002, schedule: one_cycle, steps_per_epoch: 300, augment: true}
  compact: {conditioned: false, steps_per_epoch: 400} # as docs/results.md measured it

authenticators:
  ber_127: {method: ber, level: 127}
  ber_otsu: {method: ber}
  correlation:
