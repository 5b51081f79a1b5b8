# Runs the whole simulation on tiny data, to check an installation. Its figures mean nothing.
description: The whole simulation on tiny data. The figures mean nothing.

templates: {symbols: 24}
splits: {attacker: 6, train: 10, validation: 10, test: 12}
codes_per_run: 2
miss_rate: 0.1

printers: [indigo5500]
fake_printers: [indigo5500, indigo7600]

attacks:
  otsu:
  lda_f3: {method: lda, features: f3}
  sae: {width: 8, patch_px: 64, epochs: 2, steps_per_epoch: 20}

authenticators:
  correlation:
  ber_otsu: {method: ber}
  resnet18:
    attacks: [sae]
    setup: same_printer
    width: 8
    crop_symbols: 16
    epochs: 2
    steps_per_epoch: 10

theory:
  symbols: 200
  miss_rate: 0.01
  importance_samples: 1000
  monte_carlo_samples: 1000
  channels:
    gaussian: {defender: {family: generalised_gaussian, sigma: 42}}
  games:
    gaussian:
      family: generalised_gaussian
      defender_sigma: {low: 30, high: 70, points: 5}
      sigma_ratio: {low: 0.7, high: 1.1, points: 5}
