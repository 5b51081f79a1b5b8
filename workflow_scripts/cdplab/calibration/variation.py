"""How prints and scans differ from each other.

Each real print's twin is given that print's own amount of ink, jitter, focus and shift. The spread
of those quirks, less what measuring them adds, is the variation between prints.
"""

from collections.abc import Sequence

import numpy as np

from cdplab.images import Floats

# Standard deviations that are expected of the quirks, and how many prints that guess is worth.
EXPECTED_SDS = np.array([0.05, 0.1, 0.1, 0.07, 0.07])
GUESS_WORTH_PRINTS = 1.0
LONGEST_STEP = 0.25
ROUNDS = 30
FEWEST_RUNS = 3


def refine_quirks(
    quirks: Floats, misses: Floats, slopes: Floats, luck: Floats
) -> tuple[Floats, Floats]:
    """Better quirks (prints, quirks) with a mean of zero, and their standard deviations.

    `misses` are (prints, statistics) and `slopes` (statistics, quirks). `luck` holds many misses of
    twins whose quirks are right: mottle, say, makes a small crop look as if it had more ink. This
    is expectation-maximisation of a linear random-effects model.
    """
    noise = (luck @ slopes).T @ (luck @ slopes) / len(luck)
    reader = slopes @ np.linalg.pinv(noise, hermitian=True) @ slopes.T @ slopes
    information = slopes.T @ reader
    evidence = quirks @ information - (misses - misses.mean(axis=0)) @ reader
    freedom, variances = len(quirks) - 1, EXPECTED_SDS**2
    for _ in range(ROUNDS):
        unsure = np.linalg.inv(information + np.diag(1 / variances))
        likeliest = evidence @ unsure
        seen = np.square(likeliest).sum(axis=0) + freedom * np.diag(unsure)
        variances = (seen + GUESS_WORTH_PRINTS * EXPECTED_SDS**2) / (freedom + GUESS_WORTH_PRINTS)
    moved = quirks + np.clip(likeliest - quirks, -LONGEST_STEP, LONGEST_STEP)
    return moved - moved.mean(axis=0), np.sqrt(variances)


def share_between_runs(ink: Floats, runs: Sequence[str]) -> float | None:
    """The share of the ink's variance that whole runs have in common, if enough runs tell."""
    _, members, sizes = np.unique(runs, return_inverse=True, return_counts=True)
    spare = len(ink) - len(sizes)
    if min(len(sizes), spare) < FEWEST_RUNS or not ink.any():
        return None
    within = np.square(ink - (np.bincount(members, ink) / sizes)[members]).sum() / spare
    return float(np.clip(1 - within / ink.var(ddof=1), 0, 1))
