"""How prints and scans differ from each other.

Each real print's twin is given that print's own amount of ink, jitter, focus and shift. The spread
of those quirks, less what measuring them adds, is the variation between prints.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cdplab.calibration.paired import FOCUS, PRINTER, QUIRKS, SCANNER, Quirks, Study
from cdplab.images import Floats
from cdplab.runtime import log
from cdplab.studies.presets.least_squares import cost, damped_step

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


PROBE_WIDTHS, PROBE_QUIRK = 0.02, 0.01
STEPS_PER_ROUND = 3
LONGEST_STRIDE_WIDTHS = 2.5
# No statistic is trusted beyond this, since no real printer follows the equations exactly.
FINEST_LEVEL, FINEST_POWER = 0.0005, 0.003
MOST_LENIENCE = 100
# A round that gains less than this share of the cost is the last.
SETTLED = 0.01

# For each view, a matrix that turns its statistics into independent ones of unit error.
Weights = Mapping[str, Floats]


@dataclass(frozen=True)
class Guess:
    position: Floats
    quirks: Quirks
    quirk_sds: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Slopes:
    """Of each view's mean statistics: (statistics, unknowns), and (statistics, quirks)."""

    unknowns: Mapping[str, Floats]
    quirks: Mapping[str, Floats]

    def weighted(self, weights: Weights) -> Floats:
        return np.vstack([weights[view] @ self.unknowns[view] for view in weights])


@dataclass(frozen=True)
class Pull:
    """Further misses, `rows @ (position - towards)`, that draw some unknowns to other values."""

    rows: Floats
    towards: Floats


def settle(study: Study, guess: Guess, rounds: int) -> tuple[Guess, Slopes]:
    """Up to `rounds` rounds, each with fresh slopes, weights and quirks."""
    stride = LONGEST_STRIDE_WIDTHS / 2
    for _ in range(rounds):
        slopes = measure_slopes(study, guess)
        guess = _with_better_quirks(study, guess, slopes)
        weights = weigh(study, [guess])
        before = cost(guess.position, misses(study, guess, weights))
        guess, after, stride = descend(study, guess, slopes, weights, stride)
        log.debug("cost %.0f to %.0f, stride %.2f", before, after, stride)
        if after > (1 - SETTLED) * before:
            break
    return guess, slopes


def descend(
    study: Study,
    guess: Guess,
    slopes: Slopes,
    weights: Weights,
    stride: float,
    pull: Pull | None = None,
) -> tuple[Guess, float, float]:
    """A few steps on one set of slopes: the best guess, its cost, and the stride to go on with."""
    pull = pull or Pull(np.empty((0, len(guess.position))), guess.position)
    matrix = np.vstack([slopes.weighted(weights), pull.rows])

    def visit(position: Floats) -> tuple[float, Floats, Floats]:
        found = misses(study, replace(guess, position=position), weights)
        found = np.concatenate([found, pull.rows @ (position - pull.towards)])
        return cost(position, found), position, found

    def step(start: tuple[float, Floats, Floats], length: float) -> tuple[float, Floats, Floats]:
        _, position, found = start
        moved = position + damped_step(matrix, position, found, length)
        return visit(study.unknowns.within_limits(moved))

    best = visit(guess.position)
    for _ in range(STEPS_PER_ROUND):
        trial = step(best, stride)
        # Settings that offset each other make curved valleys, which a straight step climbs out of.
        trial = min(trial, step(trial, stride / 4), key=lambda each: each[0])
        if trial[0] < best[0]:
            best, stride = trial, min(1.4 * stride, LONGEST_STRIDE_WIDTHS)
        else:
            stride /= 2.5
    return replace(guess, position=best[1]), best[0], max(stride, 0.4)


def misses(study: Study, guess: Guess, weights: Weights) -> Floats:
    differences = _differences(study, guess)
    return np.concatenate([weights[view] @ differences[view].mean(axis=0) for view in weights])


def misfit_of(study: Study, guess: Guess, weights: Weights) -> float:
    return float(np.square(misses(study, guess, weights)).mean())


def weigh(study: Study, guesses: Sequence[Guess], lenient: bool = True) -> Weights:
    """Weights from how the difference between scans and their twins scatters over the blocks.

    If the channel can't match everything, `lenient` weights put the misreadings first, since
    error rates are what it is there to predict, and the mean scan second.
    """
    simulated = [study.simulate(study.unknowns.values(g.position), g.quirks) for g in guesses]
    weights = {}
    for view, real in study.real.items():
        scatter = np.concatenate([twins[view].scatter() - real.scatter() for twins in simulated])
        scatter = scatter.reshape(-1, scatter.shape[-1]).astype(np.float64)
        blocks = len(scatter) / len(guesses)
        covariance = scatter.T @ scatter / len(scatter) / blocks
        # Correlations from few blocks are partly luck.
        doubt = np.clip((len(covariance) / blocks) ** 2, 0.02, 0.5)
        finest = np.repeat(
            [FINEST_LEVEL, FINEST_POWER], [real.levels.shape[-1], real.powers.shape[-1]]
        )
        covariance += np.diag(doubt * np.diag(covariance) + finest**2)
        if lenient:
            means = [(twins[view].by_print() - real.by_print()).mean(axis=0) for twins in simulated]
            misfit = min(mean @ np.linalg.solve(covariance, mean) for mean in means) / len(finest)
            for start in study.gauges[view].tiers:
                covariance[start:, start:] *= np.sqrt(np.clip(misfit, 1, MOST_LENIENCE))
        weights[view] = np.linalg.inv(np.linalg.cholesky(covariance))
    return weights


def measure_slopes(study: Study, guess: Guess) -> Slopes:
    """Forward differences, the scanners' first, since those need no new prints."""
    base = _differences(study, guess)
    names = study.unknowns.names
    by_unknown = {view: np.zeros((base[view].shape[1], len(names))) for view in base}
    by_quirk = {view: np.zeros((base[view].shape[1], QUIRKS)) for view in base}

    def fill(slopes: Mapping[str, Floats], column: int, probed: Guess, probe: float) -> None:
        for view, differences in _differences(study, probed).items():
            slopes[view][:, column] = (differences - base[view]).mean(axis=0) / probe

    for printing in (False, True):
        for column, name in enumerate(names):
            if name.startswith(PRINTER) == printing:
                position = guess.position - PROBE_WIDTHS * np.eye(len(names))[column]
                fill(by_unknown, column, replace(guess, position=position), -PROBE_WIDTHS)
        if len(guess.quirks[SCANNER]) > 1:
            for quirk in range(FOCUS) if printing else range(FOCUS, QUIRKS):
                nudge = PROBE_QUIRK * np.eye(QUIRKS)[quirk]
                quirks = {view: each + nudge for view, each in guess.quirks.items()}
                fill(by_quirk, quirk, replace(guess, quirks=quirks), PROBE_QUIRK)
    return Slopes(by_unknown, by_quirk)


def _with_better_quirks(study: Study, guess: Guess, slopes: Slopes) -> Guess:
    sds = dict.fromkeys(guess.quirks, EXPECTED_SDS)
    if len(guess.quirks[SCANNER]) == 1:
        return replace(guess, quirk_sds=sds)
    luck = study.luck(study.unknowns.values(guess.position), guess.quirks)
    for _ in range(2):  # a shift's effect is far from linear
        weights, quirks = weigh(study, [guess]), {}
        for view, differences in _differences(study, guess).items():
            # The originals settle what belongs to the prints.
            movable = np.arange(QUIRKS) >= (0 if view == SCANNER else FOCUS)
            quirks[view], sds[view] = refine_quirks(
                guess.quirks[view],
                differences @ weights[view].T,
                weights[view] @ slopes.quirks[view] * movable,
                luck[view] @ weights[view].T,
            )
        guess = Guess(guess.position, quirks, sds)
    return guess


def _differences(study: Study, guess: Guess) -> dict[str, Floats]:
    twins = study.simulate(study.unknowns.values(guess.position), guess.quirks)
    return {view: twins[view].by_print() - real.by_print() for view, real in study.real.items()}
