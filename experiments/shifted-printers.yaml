# The case on which Pulfer et al. (2022) end: fakes from a printer that the defender has never seen.
# The mismatch detector sees no fakes at all, so all four pairs of printers are new to it.
description: >-
  The mismatch detector on codes of 228 by 228 symbols, with originals and fakes from either of two
  simulated HP Indigo presses.

replicates: 3
replicated: authenticators
controls: false

templates: {symbols: 228}
splits: {attacker: 40, train: 100, validation: 100, test: 1000}
codes_per_shard: 250
printers: [indigo5500, indigo7600]

attacks:
  compact: {conditioned: false, steps_per_epoch: 400} # as docs/results.md measured it

authenticators:
  correlation:
  mismatch:
