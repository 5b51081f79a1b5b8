# What the best possible test achieves on memoryless channels: see docs/channel.md.
description: >-
  Exact error rates and the minimax game on memoryless channels, with one small case also played
  through the pipeline.

# The pipeline's part: codes so small that errors can be counted.
templates: {symbols: 10, density_tolerance: 0}
splits: {attacker: 2000, train: 4000, validation: 4000, test: 10000}
codes_per_run: 1 # a memoryless channel has no print runs
miss_rate: 0.01
printers: [memoryless-gaussian]
attacks:
  maximum_likelihood:
authenticators:
  neyman_pearson:
  neyman_pearson_binary: {method: neyman_pearson, levels: binary}
  correlation:

theory:
  symbols: 2000 # in a whole code
  ink_share: 0.5
  miss_rate: 1.0e-6
  importance_samples: 20000
  monte_carlo_samples: 100000

  # Ink has a mean grey of 50 and paper of 150, unless ink_level and paper_level say otherwise.
  # Fakes are reprinted on the defender's channel, unless a case names an opponent.
  channels:
    laplace-42:
      defender: {family: generalised_gaussian, shape: 1, sigma: 42}
    gaussian-42:
      defender: {family: generalised_gaussian, shape: 2, sigma: 42}
    flat-42:
      defender: {family: generalised_gaussian, shape: 6, sigma: 42}
    gaussian-52:
      defender: {family: generalised_gaussian, shape: 2, sigma: 52}
    lognormal-42:
      defender: {family: lognormal, sigma: 42}
    lognormal-52:
      defender: {family: lognormal, sigma: 52}
    gaussian-42-fine-reprint:
      defender: {family: generalised_gaussian, shape: 2, sigma: 42}
      opponent: {family: generalised_gaussian, shape: 2, sigma: 30}
    # Errors are frequent enough here for plain Monte Carlo to check the other methods.
    gaussian-small:
      defender: {family: generalised_gaussian, shape: 2, sigma: 42}
      symbols: 200
      miss_rate: 0.01
    gaussian-pipeline: # the case above
      defender: {family: generalised_gaussian, shape: 2, sigma: 42}
      symbols: 100
      miss_rate: 0.01
    lognormal-small:
      defender: {family: lognormal, sigma: 42}
      symbols: 200
      miss_rate: 0.01

  # The defender picks a sigma, and the opponent a multiple of it.
  games:
    laplace:
      family: generalised_gaussian
      shape: 1
      defender_sigma: &sigmas {low: 20, high: 120, points: 26}
      sigma_ratio: &ratios {low: 0.5, high: 1.2, points: 71}
    gaussian:
      family: generalised_gaussian
      shape: 2
      defender_sigma: *sigmas
      sigma_ratio: *ratios
    flat:
      family: generalised_gaussian
      shape: 6
      defender_sigma: *sigmas
      sigma_ratio: *ratios
    lognormal:
      family: lognormal
      defender_sigma: {low: 20, high: 250, points: 24}
      sigma_ratio: *ratios
    gaussian-binarised:
      family: generalised_gaussian
      shape: 2
      levels: binary
      defender_sigma: *sigmas
      sigma_ratio: {low: 0.1, high: 1.2, points: 12}
