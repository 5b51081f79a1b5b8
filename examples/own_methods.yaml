# Run it from the top of the clone, where its paths start:
#   cdplab run --configfile examples/own_methods.yaml
description: A linear attack and a linear authenticator, beside two built-in methods.

templates: {symbols: 24}
splits: {attacker: 20, train: 20, validation: 20, test: 60}

attacks:
  deblur: {method: "examples/own_methods.py:Deblur", radius: 2}
  otsu:

authenticators:
  residual: {method: "examples/own_methods.py:Residual", power: 4}
  correlation:
