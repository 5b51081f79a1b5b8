"""How prints and scans differ from each other.

Each real print's twin is given that print's own amount of ink, jitter, focus and shift. The spread
of those quirks, less what measuring them adds, is the variation between prints.
"""

import numpy as np

from cdplab.images import Floats

# Standard deviations that are expected of the quirks, and how many prints that guess is worth.
EXPECTED_SDS = np.array([0.05, 0.1, 0.1, 0.07, 0.07])
GUESS_WORTH_PRINTS = 1.0
LONGEST_STEP = 0.25
ROUNDS = 30


def refine_quirks(quirks: Floats, misses: Floats, slopes: Floats) -> tuple[Floats, Floats]:
    """Better quirks (prints, quirks) with a mean of zero, and their standard deviations.

    `misses` (prints, statistics) and `slopes` (statistics, quirks) are in units of one print's
    sampling error. This is expectation-maximisation of a linear random-effects model.
    """
    information = slopes.T @ slopes
    evidence = quirks @ information - (misses - misses.mean(axis=0)) @ slopes
    freedom, variances = len(quirks) - 1, EXPECTED_SDS**2
    for _ in range(ROUNDS):
        unsure = np.linalg.inv(information + np.diag(1 / variances))
        likeliest = evidence @ unsure
        seen = np.square(likeliest).sum(axis=0) + freedom * np.diag(unsure)
        variances = (seen + GUESS_WORTH_PRINTS * EXPECTED_SDS**2) / (freedom + GUESS_WORTH_PRINTS)
    moved = quirks + np.clip(likeliest - quirks, -LONGEST_STEP, LONGEST_STEP)
    return moved - moved.mean(axis=0), np.sqrt(variances)
