# The default experiment. Its results go to results/default/.
#
# Edit anything and run again: only what the change affects is redone. To keep this file, copy it to
# experiments/NAME.yaml and pass that with --configfile. docs/reference/settings.md lists every setting.

description: >-
  Two industrial printers, four estimation attacks, and four kinds of authenticator.

seed: 0 # another seed gives other codes, prints and networks
replicates: 1 # independent repeats of the whole experiment
device: auto # or cpu, or cuda

templates:
  symbols: 64 # along each side
  ink_density: 0.5
  density_tolerance: 0.02 # every code has 48 to 52% ink; null lifts the limit
  dots_per_symbol: 1 # the printer's limit, where copying is hardest

# No template is in two splits.
splits:
  attacker: 60 # the attacker's own codes, to learn from
  train: 200 # the defender's, to train authenticators
  validation: 100 # the defender's, to stop training and set thresholds
  test: 200 # every reported figure comes from these

# Printers: indigo5500, indigo7600, phaser6500. Scanners: v850-2400, v850-6400, v850-9600, phone.
# The path of a YAML file of your own works too.
printers: [indigo5500, indigo7600] # print the originals
# fake_printers: [indigo5500, indigo7600] # by default, each of the above reprints all estimates
# scanners: [v850-2400] # the verifier's; this is the default
attacker_scanner: v850-6400

# Each entry is a name of your choice and its settings. `method` defaults to the name.
attacks:
  otsu:
  lda_f3:
    method: lda
    features: f3 # f1 to f5
  sae:
    width: 16 # the published network has 64
    epochs: 10
    steps_per_epoch: 200
    validation_codes: 5
  compact: # a small network on the symbol grid
    validation_codes: 5

authenticators:
  ber_127: {method: ber, level: 127}
  ber_otsu: {method: ber}
  correlation:
  resnet18:
    attacks: [sae] # the only fakes that it sees in training
    setup: same_printer # so fakes reprinted on the other printer are new to it
    crop_symbols: 32 # null trains on whole codes
    learning_rate: 0.002
    epochs: 8
    steps_per_epoch: 100
  mismatch: # learns from originals alone
  brightness: # a control: how far does mean grey alone get?

# miss_rate: 0.05 # each threshold rejects about this share of originals

# To work on real scans instead (docs/real-scans.md). Their fakes are then simulated on devices
# calibrated to them, unless you name fake_printers or scanners above:
#
# data: path/to/folder
#
# To change a preset, or to try several values of any setting:
#
# devices:
#   indigo7600: {scale: {jitter_um: 1.5}}
# sweep:
#   templates.ink_density: [0.3, 0.4, 0.5]
