# Pulfer et al. (2022) at their own sizes and recipe. Meant for a GPU: pulfer2022-cpu.yaml gives the
# same rows on a laptop. docs/results.md has the findings.
description: >-
  The supervised authenticator of Pulfer et al. (2022) on two simulated HP Indigo presses.
paper: pulfer2022 # finds its rows by the methods' settings and the printers' names

replicates: 5
replicated: authenticators # five seeds on one data set, as they had

templates: {symbols: 228}
# 720 tuples, split 40/10/50. The attacker learns from codes of its own.
splits: {attacker: 60, train: 288, validation: 72, test: 360}
codes_per_shard: 120
printers: [indigo5500, indigo7600]
scanners: [v850-2400]
attacker_scanner: v850-6400

attacks:
  sae: {patch_px: 256, learning_rate: 0.003, epochs: 40, steps_per_epoch: 250}

authenticators:
  correlation:
  resnet18: &resnet # setup 1
    method: resnet18
    setup: each_fake_printer
    crop_symbols: null
    optimiser: adam
    learning_rate: 0.005
    schedule: constant
    batch_size: 12
    steps_per_epoch: null
    epochs: 1000
    patience: 100
    score: probability
    fixed_threshold: 0.5
  resnet18_setup2: {<<: *resnet, setup: all_fake_printers}
  resnet18_setup3: {<<: *resnet, setup: all_printers}
