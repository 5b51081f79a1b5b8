# Every row of pulfer2022.yaml, on a laptop. The codes keep their size. Scaled down:
#   - half the tuples, three seeds rather than five, and no controls;
#   - an SAE a quarter as wide, trained for a minute or two;
#   - a ResNet18 half as wide, trained briefly on crops of 32 symbols with a one-cycle schedule.
description: >-
  The supervised authenticator of Pulfer et al. (2022) on two simulated HP Indigo presses, scaled
  down for a CPU: half the tuples, three seeds, and narrower networks trained briefly on crops.
paper: pulfer2022

replicates: 3
replicated: authenticators
controls: false

templates: {symbols: 228}
splits: {attacker: 40, train: 144, validation: 36, test: 180}
codes_per_shard: 180
printers: [indigo5500, indigo7600]
scanners: [v850-2400]
attacker_scanner: v850-6400

attacks:
  sae: {width: 16, epochs: 4, steps_per_epoch: 500}

authenticators:
  correlation:
  resnet18: &resnet # setup 1
    method: resnet18
    setup: each_fake_printer
    width: 32
    learning_rate: 0.003
    epochs: 5
    steps_per_epoch: 200
    score: probability
    fixed_threshold: 0.5
  # Larger tuples, so fewer of them make a batch.
  resnet18_setup2: {<<: *resnet, setup: all_fake_printers, batch_size: 6}
  resnet18_setup3: {<<: *resnet, setup: all_printers, batch_size: 4}
