# Every defence against every attack, on every pair of printers, with two verifiers. Meant for a GPU:
# arena.yaml is the cut for a laptop. docs/results.md has the results.
description: >-
  Every defence against every attack, on two simulated HP Indigo presses, verified with a flatbed
  scanner and with a phone.

replicates: 3
replicated: authenticators # on one set of prints

splits: {attacker: 60, train: 200, validation: 200, test: 1000}
codes_per_shard: 1000
areas: [16, 32, 64]

printers: [indigo7600, indigo5500]
scanners: [v850-2400, phone]
devices:
  # An assumed press with dots of half the size, on the same paper.
  finer:
    preset: indigo7600
    scale: {resolution_dpi: 2, dot_spread_um: 0.5, jitter_um: 0.5, jitter_size_um: 0.5}

attacks:
  copier:
  otsu:
  lda_f3: {method: lda}
  # The published networks, with the compact estimator's schedule and augmentation.
  sae: {learning_rate: 0.003, steps_per_epoch: 400, augment: true, validation_codes: 4}
  unet:
    patch_px: 128
    learning_rate: 0.002
    schedule: one_cycle
    steps_per_epoch: 300
    augment: true
    validation_codes: 4
  # As docs/results.md measured it. With `conditioned: true` it is about as strong as the U-Net.
  compact: &compact {method: compact, conditioned: false, steps_per_epoch: 400, validation_codes: 4}
  other_printer: {<<: *compact, training_printers: [indigo7600, indigo5500]}
  compact_2_prints: {<<: *compact, prints: 2}
  compact_5_prints: {<<: *compact, prints: 5}

  # Tuned reprints of compact's estimates.
  matched: {fake_printers: [indigo7600, indigo5500, finer]}
  imitation: {fake_printers: finer}
  aware_correlation: {method: detector_aware, target: correlation}
  aware_mismatch: {method: detector_aware, target: mismatch, fake_printers: [indigo7600, indigo5500, finer]}

authenticators:
  ber_otsu: {method: ber}
  correlation:
  ssim:
  jaccard:
  one_class_svm: {replicates: 1}
  two_class_svm: {attacks: [compact], setup: same_printer, replicates: 1}
  codebook: {replicates: 1}
  codebook_masked: {method: codebook, score: masked, replicates: 1}
  synthetic_reference:
  resnet18: {attacks: [compact], setup: same_printer, learning_rate: 0.002, steps_per_epoch: 150}
  mismatch:
  enrolled_print: {scanner: v850-2400}
  brightness:
