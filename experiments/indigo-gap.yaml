# No measurement tells the two Indigos apart: the 7600 is assumed to have a threshold 10% higher and
# 20% less jitter. This asks Pulfer's second question at once, twice and four times that gap.
description: >-
  Setup 1 of Pulfer et al. (2022) at three assumed gaps between the two presses, on codes of 96
  symbols a side and with the short recipes of pulfer2022-cpu.
paper: pulfer2022

sweep:
  devices.indigo7600:
    assumed: {preset: indigo7600}
    double: {preset: indigo5500, scale: {threshold: 1.2, jitter_um: 0.6}}
    quadruple: {preset: indigo5500, scale: {threshold: 1.4, jitter_um: 0.2}}

replicates: 2
replicated: authenticators
controls: false

templates: {symbols: 96}
splits: {attacker: 60, train: 200, validation: 40, test: 180}
printers: [indigo5500, indigo7600]

attacks:
  sae: {width: 16, epochs: 4, steps_per_epoch: 500, validation_codes: 5}

authenticators:
  correlation:
  resnet18:
    setup: each_fake_printer
    width: 32
    learning_rate: 0.003
    epochs: 5
    steps_per_epoch: 200
    score: probability
    fixed_threshold: 0.5
