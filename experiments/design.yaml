# Which code is secure on this printer? docs/design.md explains the method.
# For your own devices, give the paths of the files that `cdplab calibrate` wrote.
description: >-
  The smallest code for a simulated HP Indigo press, verified with a flatbed scanner or a phone.

design:
  p_miss: 0.01 # reject at most 1% of originals
  p_fa: 0.001 # accept at most 0.1% of the best fakes
  threats: [single_print] # every item has a code of its own
  drift: {dot_gain: 0.1, focus: 0.25, noise: 0.5} # how far each is pushed, either way

printers: [indigo7600]
scanners: [v850-2400, phone] # each verifier gets an answer of its own
attacker_scanner: v850-6400

# The designs to choose from. The attacker and the authenticators retrain at every point.
sweep:
  templates.ink_density: [0.3, 0.4, 0.5]
  templates.dots_per_symbol: [1, 2]
templates: {symbols: 48}
areas: [12, 16, 20, 24, 28, 32, 40, 48]

attacks:
  lda_f3: {method: lda}
  compact: {validation_codes: 4}

authenticators:
  correlation:
  mismatch:

# These codes only choose a design. Confirming it draws as many more as the target needs.
splits: {attacker: 100, train: 200, validation: 100, test: 300}
codes_per_run: 1 # so that every code shows another state of the press
codes_per_shard: 300
miss_rate: 0.01
controls: false # arena.yaml runs them on this press and flatbed
