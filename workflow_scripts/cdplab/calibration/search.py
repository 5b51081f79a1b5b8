"""The method of simulated moments: settings whose simulated statistics match the real ones.

Each simulated print also gets its real print's own ink, jitter, focus and shift. The spread of
those random effects, less the error of measuring them, is the variation between prints.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cdplab.calibration.least_squares import LONGEST_STRIDE_WIDTHS, Descent, cost, descend
from cdplab.calibration.paired import EFFECTS, FOCUS, PRINTER, SCANNER, Effects, PairedSimulation
from cdplab.images import Floats
from cdplab.runtime import log

NUDGE_WIDTHS, NUDGE_EFFECT = 0.02, 0.01
FIRST_STRIDE_WIDTHS = LONGEST_STRIDE_WIDTHS / 2
# A round that gains less than this share of the cost is the last.
SETTLED = 0.01
# No statistic is trusted beyond this, since no real printer follows the equations exactly.
FINEST_LEVEL, FINEST_POWER = 0.0005, 0.003
MOST_LENIENCE = 100
# Not moving a pulled setting costs this much. Where the scans resist, it stops short, having raised
# the sum of squared misses by at most a quarter of this: less than that sum's own sampling error.
COST_OF_STAYING = 40.0

# The prior of the effects' standard deviations, which weighs as much as so many prints.
EXPECTED_SDS, PRIOR_PRINTS = np.array([0.05, 0.1, 0.1, 0.07, 0.07]), 1.0
LONGEST_EFFECT_STEP, EM_ROUNDS = 0.25, 30
FEWEST_RUNS = 3

# For each view, a matrix that turns its statistics into independent ones of unit error.
Weights = Mapping[str, Floats]


@dataclass(frozen=True)
class FitState:
    """Where a search stands: the settings, and the effects of each print."""

    position: Floats
    effects: Effects
    effect_sds: Mapping[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Slopes:
    """Of each view's mean statistics: (statistics, settings), and (statistics, effects)."""

    settings: Mapping[str, Floats]
    effects: Mapping[str, Floats]

    def weighted(self, weights: Weights) -> Floats:
        return np.vstack([weights[view] @ self.settings[view] for view in weights])


def settle(paired: PairedSimulation, start: Floats, rounds: int) -> tuple[FitState, Slopes]:
    """Up to `rounds` descents, each with fresh slopes, weights and effects."""
    state, stride = FitState(start, paired.no_effects()), FIRST_STRIDE_WIDTHS
    for _ in range(rounds):
        slopes = measure_slopes(paired, state)
        state = _with_better_effects(paired, state, slopes)
        weights = weigh(paired, [state])
        misses_at = partial(misses, paired, weights, state.effects)
        before = cost(state.position, misses_at(state.position))
        position, after, stride = descend(
            misses_at, slopes.weighted(weights), paired.priors, state.position, stride
        )
        state = replace(state, position=position)
        log.debug("cost %.0f to %.0f, stride %.2f", before, after, stride)
        if after > (1 - SETTLED) * before:
            break
    return state, slopes


def pull(
    paired: PairedSimulation,
    state: FitState,
    slopes: Slopes,
    weights: Weights,
    factors: Mapping[str, float],
) -> FitState:
    """Refitted with some settings drawn towards `factors` times their values."""
    priors = paired.priors
    values = priors.values_at(state.position)
    towards = priors.position_of({name: v * factors.get(name, 1) for name, v in values.items()})
    moved = [list(priors).index(name) for name in factors]
    strengths = np.sqrt(COST_OF_STAYING) / (towards - state.position)[moved]
    springs = np.eye(len(priors))[moved] * strengths[:, None]

    def misses_at(position: Floats) -> Floats:
        found = misses(paired, weights, state.effects, position)
        return np.concatenate([found, springs @ (position - towards)])

    def descent(slopes: Slopes, start: Floats, stride: float) -> Descent:
        matrix = np.vstack([slopes.weighted(weights), springs])
        return descend(misses_at, matrix, priors, start, stride)

    position, _, stride = descent(slopes, state.position, FIRST_STRIDE_WIDTHS)
    if len(factors) > 1:  # blur and noise bend the slopes more than the ink does
        slopes = measure_slopes(paired, replace(state, position=position))
        position = descent(slopes, position, stride).position
    return replace(state, position=position)


def misses(
    paired: PairedSimulation, weights: Weights, effects: Effects, position: Floats
) -> Floats:
    differences = paired.differences(position, effects)
    return np.concatenate([weights[view] @ differences[view].mean(axis=0) for view in weights])


def weigh(paired: PairedSimulation, states: Sequence[FitState], lenient: bool = True) -> Weights:
    """Weights from how the difference between real and simulated scans scatters over the blocks.

    If the channel can't match everything, `lenient` weights put the misreadings first, since
    error rates are what it is there to predict, and the mean scan second.
    """
    simulated = [paired.simulate(state.position, state.effects) for state in states]
    weights = {}
    for view, real in paired.real.items():
        scatter = np.concatenate([each[view].scatter() - real.scatter() for each in simulated])
        scatter = scatter.reshape(-1, scatter.shape[-1]).astype(np.float64)
        blocks = len(scatter) / len(states)
        covariance = scatter.T @ scatter / len(scatter) / blocks
        # Correlations from few blocks are partly chance.
        shrinkage = np.clip((len(covariance) / blocks) ** 2, 0.02, 0.5)
        finest = np.repeat(
            [FINEST_LEVEL, FINEST_POWER], [real.levels.shape[-1], real.powers.shape[-1]]
        )
        covariance += np.diag(shrinkage * np.diag(covariance) + finest**2)
        if lenient:
            means = [(each[view].by_print() - real.by_print()).mean(axis=0) for each in simulated]
            misfit = min(mean @ np.linalg.solve(covariance, mean) for mean in means) / len(finest)
            for start in paired.gauges[view].tiers:
                covariance[start:, start:] *= np.sqrt(np.clip(misfit, 1, MOST_LENIENCE))
        weights[view] = np.linalg.inv(np.linalg.cholesky(covariance))
    return weights


def measure_slopes(paired: PairedSimulation, state: FitState) -> Slopes:
    """Forward differences, the scanners' first, since those need no new prints."""
    base, count = paired.differences(state.position, state.effects), len(paired.priors)
    by_setting = {view: np.zeros((base[view].shape[1], count)) for view in base}
    by_effect = {view: np.zeros((base[view].shape[1], EFFECTS)) for view in base}

    def fill(slopes: Mapping[str, Floats], column: int, nudged: FitState, nudge: float) -> None:
        for view, differences in paired.differences(nudged.position, nudged.effects).items():
            slopes[view][:, column] = (differences - base[view]).mean(axis=0) / nudge

    for printing in (False, True):
        for column, name in enumerate(paired.priors):
            if name.startswith(PRINTER) == printing:
                position = state.position - NUDGE_WIDTHS * np.eye(count)[column]
                fill(by_setting, column, replace(state, position=position), -NUDGE_WIDTHS)
        if len(state.effects[SCANNER]) > 1:
            for column in range(FOCUS) if printing else range(FOCUS, EFFECTS):
                nudge = NUDGE_EFFECT * np.eye(EFFECTS)[column]
                effects = {view: each + nudge for view, each in state.effects.items()}
                fill(by_effect, column, replace(state, effects=effects), NUDGE_EFFECT)
    return Slopes(by_setting, by_effect)


def _with_better_effects(paired: PairedSimulation, state: FitState, slopes: Slopes) -> FitState:
    sds = dict.fromkeys(state.effects, EXPECTED_SDS)
    if len(state.effects[SCANNER]) == 1:
        return replace(state, effect_sds=sds)
    chance = paired.chance_differences(state.position, state.effects)
    for _ in range(2):  # a shift's effect is far from linear
        weights, effects = weigh(paired, [state]), {}
        for view, differences in paired.differences(state.position, state.effects).items():
            # The originals settle what belongs to the prints.
            movable = np.arange(EFFECTS) >= (0 if view == SCANNER else FOCUS)
            effects[view], sds[view] = refine_effects(
                state.effects[view],
                differences @ weights[view].T,
                weights[view] @ slopes.effects[view] * movable,
                chance[view] @ weights[view].T,
            )
        state = FitState(state.position, effects, sds)
    return state


def refine_effects(
    effects: Floats, misses: Floats, slopes: Floats, chance: Floats
) -> tuple[Floats, Floats]:
    """Better effects (prints, effects) with a mean of zero, and their standard deviations.

    `misses` are (prints, statistics) and `slopes` (statistics, effects). `chance` holds many misses
    of prints whose effects are right: mottle, say, makes a small crop look as if it had more ink.
    This is expectation-maximisation of a linear random-effects model.
    """
    noise = (chance @ slopes).T @ (chance @ slopes) / len(chance)
    reader = slopes @ np.linalg.pinv(noise, hermitian=True) @ slopes.T @ slopes
    information = slopes.T @ reader
    evidence = effects @ information - (misses - misses.mean(axis=0)) @ reader
    freedom, variances = len(effects) - 1, EXPECTED_SDS**2
    for _ in range(EM_ROUNDS):
        posterior = np.linalg.inv(information + np.diag(1 / variances))
        likeliest = evidence @ posterior
        seen = np.square(likeliest).sum(axis=0) + freedom * np.diag(posterior)
        variances = (seen + PRIOR_PRINTS * EXPECTED_SDS**2) / (freedom + PRIOR_PRINTS)
    moved = effects + np.clip(likeliest - effects, -LONGEST_EFFECT_STEP, LONGEST_EFFECT_STEP)
    return moved - moved.mean(axis=0), np.sqrt(variances)


def share_between_runs(ink: Floats, runs: Sequence[str]) -> float | None:
    """The share of the ink's variance that whole runs have in common, if enough runs tell."""
    _, members, sizes = np.unique(runs, return_inverse=True, return_counts=True)
    spare = len(ink) - len(sizes)
    if min(len(sizes), spare) < FEWEST_RUNS or not ink.any():
        return None
    within = np.square(ink - (np.bincount(members, ink) / sizes)[members]).sum() / spare
    return float(np.clip(1 - within / ink.var(ddof=1), 0, 1))
