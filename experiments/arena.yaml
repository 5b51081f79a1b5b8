# Every defence against every attack: the cut of arena-full.yaml that a laptop can run.
# docs/results.md has the results, and docs/methods.md the threat models.
description: >-
  Every defence against every attack, on codes from one simulated HP Indigo press, verified with a
  flatbed scanner.

replicates: 3
replicated: authenticators # on one set of prints

splits: {attacker: 60, train: 200, validation: 200, test: 1000}
codes_per_shard: 1000
areas: [16, 32, 64]

printers: [indigo7600] # the cleaner press, whose codes are the easier to estimate
fake_printers: [indigo7600, indigo5500]
devices:
  # An assumed press with dots of half the size, on the same paper.
  finer:
    preset: indigo7600
    scale: {resolution_dpi: 2, dot_spread_um: 0.5, jitter_um: 0.5, jitter_size_um: 0.5}

attacks:
  copier:
  otsu:
  lda_f3: {method: lda}
  # Both are far narrower than published, and get the compact estimator's schedule and augmentation.
  sae: {width: 16, steps_per_epoch: 200, augment: true, validation_codes: 4}
  unet:
    width: 8
    patch_px: 96
    learning_rate: 0.01
    schedule: one_cycle
    steps_per_epoch: 150
    augment: true
    validation_codes: 4
  compact: &compact {method: compact, validation_codes: 4}

  # What less, or more, buys.
  other_printer: {<<: *compact, training_printers: [indigo5500]}
  compact_1_pair: {<<: *compact, training_codes: 1, fake_printers: indigo7600}
  compact_8_pairs: {<<: *compact, training_codes: 8, fake_printers: indigo7600}
  compact_phone: {<<: *compact, scanner: phone, fake_printers: indigo7600}
  compact_2400ppi: {<<: *compact, scanner: v850-2400, fake_printers: indigo7600}
  compact_2_prints: {<<: *compact, prints: 2, fake_printers: indigo7600}
  compact_5_prints: {<<: *compact, prints: 5, fake_printers: indigo7600}

  # Tuned reprints of compact's estimates.
  matched: {fake_printers: indigo5500}
  matched_finer: {method: matched, fake_printers: finer}
  imitation: {fake_printers: finer}
  aware_correlation: {method: detector_aware, target: correlation, fake_printers: indigo7600}
  aware_mismatch: {method: detector_aware, target: mismatch, fake_printers: indigo7600}

authenticators:
  ber_otsu: {method: ber}
  correlation:
  ssim:
  jaccard:
  one_class_svm: {replicates: 1}
  two_class_svm: {attacks: [compact], setup: same_printer, replicates: 1}
  codebook: {replicates: 1}
  codebook_masked: {method: codebook, score: masked, replicates: 1}
  synthetic_reference: {replicates: 1}
  resnet18:
    attacks: [compact]
    setup: same_printer
    learning_rate: 0.002
    steps_per_epoch: 100
    replicates: 1
  mismatch:
  enrolled_print:
  brightness:
