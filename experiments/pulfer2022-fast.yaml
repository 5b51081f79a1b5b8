# pulfer2022.yaml at its full size, with a faster recipe: the published ResNet18 learns from crops of
# 32 symbols on a one-cycle schedule, rather than from whole codes at a constant rate. Meant for a GPU.
description: >-
  The supervised authenticator of Pulfer et al. (2022) on two simulated HP Indigo presses, at full
  size, trained on crops.
paper: pulfer2022

replicates: 5
replicated: authenticators

templates: {symbols: 228}
splits: {attacker: 60, train: 288, validation: 72, test: 360}
codes_per_shard: 360
printers: [indigo5500, indigo7600]
scanners: [v850-2400]
attacker_scanner: v850-6400

attacks:
  sae: {patch_px: 256, learning_rate: 0.003, epochs: 10, steps_per_epoch: 300}

authenticators:
  correlation:
  resnet18: &resnet # setup 1
    method: resnet18
    setup: each_fake_printer
    learning_rate: 0.002
    batch_size: 12
    epochs: 4
    steps_per_epoch: 200
    score: probability
    fixed_threshold: 0.5
  resnet18_setup2: {<<: *resnet, setup: all_fake_printers}
  resnet18_setup3: {<<: *resnet, setup: all_printers}
