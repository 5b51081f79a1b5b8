"""Ranking the designs of a sweep by what its test codes foretell."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from cdplab.evaluation.intervals import ScoreSample, separation
from cdplab.evaluation.threats import ORIGINAL
from cdplab.evaluation.trials import Labels, are_constant, by_source
from cdplab.storage.tables import read_scores
from cdplab.studies.design import tails
from cdplab.studies.design.answers import TOO_WEAK, UNTRIED, Row, weakness
from cdplab.studies.design.settings import DesignSpec
from cdplab.studies.design.streams import Kind
from cdplab.workflow.experiment import ExperimentSpec
from cdplab.workflow.planning.fresh import Design, resized

# A design aims this many times below each target. One right at a target can't be shown to meet it.
MARGIN = 3


@dataclass(frozen=True)
class Trial:
    authenticator: str
    scores: dict[str, list[Path]]
    """Of originals, and of each attack that counts."""


@dataclass(frozen=True)
class Point:
    """One point of the sweep, under one assumption and in one replicate."""

    choices: Labels
    conditions: Labels
    spec: ExperimentSpec
    symbol_mm: float
    trials: list[Trial]


@dataclass(frozen=True)
class Candidate:
    row: Row
    """Its row of design.csv."""
    forecasts: list[Row]
    """For every kind of fake under every condition."""
    swept: Design

    @property
    def design(self) -> Design:
        """As a code of its own size, and no longer the middle of a larger one."""
        return self.swept.changed(lambda spec: resized(spec, self.row["symbols"]))


def forecasts(samples: Mapping[Kind, ScoreSample], target: DesignSpec) -> Iterator[Row]:
    """For each kind of fake, the share accepted where the design's aim for originals is met."""
    originals = samples[Kind(ORIGINAL)]
    threshold = tails.threshold_for(originals, target.p_miss / MARGIN)
    for kind, fakes in samples.items():
        if kind.attack != ORIGINAL:
            eer, low, high = separation(originals, fakes)["eer"]
            # Constant scores have no tail, and every fake passes with the originals.
            constant = are_constant(originals, fakes)
            accepted = (
                tails.Extrapolation(1.0, 1.0, 1.0) if constant else tails.accepted(fakes, threshold)
            )
            yield (
                {"attack": kind.attack, "fake_printer": kind.fake_printer}
                | {"codes": len(fakes.scores), "eer": eer, "eer_low": low, "eer_high": high}
                | accepted.columns("p_fa_extrapolated")
            )


def at_worst(rows: Iterable[Row]) -> Row:
    """The forecast for the fake that comes closest, with a range that covers the others too."""
    rows = list(rows)
    ends = ("p_fa_extrapolated_low", "p_fa_extrapolated_high")
    return max(rows, key=weakness) | {end: max(row[end] for row in rows) for end in ends}


def is_promising(row: Row, target: DesignSpec) -> bool:
    return bool(row["p_fa_extrapolated"] <= target.p_fa / MARGIN)


def rank(points: list[Point], printer: str, scanner: str, target: DesignSpec) -> list[Candidate]:
    """Every choice, authenticator and area: the smallest first, and of one size the safest."""
    found: dict[tuple[str, str, int], list[tuple[Point, Row]]] = {}
    for point in points:
        for trial in point.trials:
            for symbols, samples in _samples(trial, printer).items():
                key = repr(point.choices), trial.authenticator, symbols
                found.setdefault(key, []).extend((point, r) for r in forecasts(samples, target))

    candidates = []
    for (_, authenticator, symbols), pairs in found.items():
        own, rows = zip(*pairs, strict=True)
        templates, worst = own[0].spec.templates, at_worst(rows)
        row = own[0].choices | {
            "authenticator": authenticator,
            "symbols": symbols,
            "side_mm": round(symbols * max(point.symbol_mm for point in own), 6),
            "ink_density": templates.ink_density,
            "dots_per_symbol": templates.dots_per_symbol,
            "outcome": UNTRIED if is_promising(worst, target) else TOO_WEAK,
        }
        experiments = {repr(point.conditions): (point.conditions, point.spec) for point in own}
        design = Design(printer, scanner, authenticator, list(experiments.values()))
        candidates.append(Candidate(row | worst, list(rows), design))
    return sorted(candidates, key=lambda each: (each.row["side_mm"], weakness(each.row)))


def shortlist(candidates: list[Candidate], target: DesignSpec) -> list[Candidate]:
    """The designs to try in turn: the best of each size that is promising.

    The last attempt is kept for a design that is promising even at the top of its range, or else
    for the safest. If none is promising, the safest is still tried unless its range rules it out.
    """
    best = [next(size) for _, size in groupby(candidates, lambda each: each.row["side_mm"])]
    promising = [each for each in best if is_promising(each.row, target)]
    if not promising:
        safest = min(candidates, key=lambda each: weakness(each.row))
        return [safest] if safest.row["p_fa_extrapolated_low"] <= target.p_fa else []
    if len(promising) <= target.attempts:
        return promising
    first, rest = promising[: target.attempts - 1], promising[target.attempts - 1 :]
    sure = [each for each in rest if each.row["p_fa_extrapolated_high"] <= target.p_fa]
    return [*first, sure[0] if sure else min(rest, key=lambda each: weakness(each.row))]


def _samples(trial: Trial, printer: str) -> dict[int, dict[Kind, ScoreSample]]:
    """By the side of the area scored."""
    samples: dict[int, dict[Kind, ScoreSample]] = {}
    for attack, paths in trial.scores.items():
        found = by_source(read_scores(paths))
        for source in sorted(each for each in found if each.printer == printer):
            kind = Kind(attack, source.fake_printer)
            samples.setdefault(source.symbols, {})[kind] = found[source]
    return dict(sorted(samples.items()))
