"""From a sweep's scores to the smallest design that is confirmed, for one printer and verifier.

Designs are ranked by what the sweep's test codes foretell, and the best are tried in turn on fresh
codes. If none meets the target, remedies are tried on the one that came closest.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path

from cdplab.config.preset_files import load_scanner
from cdplab.config.templates import TemplateSpec
from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import ScoreSample, separation
from cdplab.evaluation.threats import ORIGINAL
from cdplab.evaluation.trials import Labels, are_constant
from cdplab.runtime import log
from cdplab.storage.formats import read_header
from cdplab.studies.design import tails
from cdplab.studies.design.confirmation import (
    CONFIRMED,
    EXTRAPOLATED,
    FAILED,
    MARGIN,
    Row,
    confirm,
    outcome,
    robustness,
)
from cdplab.studies.design.fresh_codes import ORIGINALS, ProbeKind, Scenario
from cdplab.studies.design.settings import DesignSpec

# The outcomes of candidates that never met fresh codes.
UNTRIED, TOO_WEAK = "untried", "too_weak"
DESCRIBING = ("authenticator", "symbols", "side_mm", "ink_density", "dots_per_symbol")

# For remedies.
BETTER_SCANNERS = ("v850-2400", "v850-6400")
CLEARLY_FINER = 1.5
LARGER = 2


@dataclass(frozen=True)
class Design:
    """A code of its own size, and no longer the middle of a larger one, and how it is verified."""

    choices: Labels
    """The swept settings that the defender chooses."""
    authenticator: str
    symbols: int
    better_scanner: str | None = None
    """A remedy, like the next two: a preset in the place of the verifier's scanner."""
    unique_code: bool = False
    """No attack gets a second print of a code."""
    enrolled_print: bool = False
    """That method takes the authenticator's place."""


Scenarios = Callable[[Design], Iterable[Scenario]]
"""Raises at once if a design passes a limit, and fits each scenario only when it is reached."""


@dataclass(frozen=True)
class SweptDesign:
    """A design's scores on the sweep's test codes, under one condition."""

    design: Design
    samples: Mapping[ProbeKind, ScoreSample]
    templates: TemplateSpec
    symbol_mm: float
    scanner_ppi: float
    prints: int = 1
    """The most that any attack averages."""
    is_enrolled: bool = False


@dataclass(frozen=True)
class RankedDesign:
    swept: SweptDesign
    row: Row
    """Its row of design.csv."""
    forecasts: list[Row]
    """For every kind of fake under every condition."""


@dataclass
class Answer:
    """Each list holds the rows of a table that docs/reference/tables.md describes."""

    printer: str
    scanner: str
    p_miss: float
    p_fa: float
    threats: list[str]
    choices: list[str]
    """The swept settings that tell candidates apart."""
    candidates: list[Row]
    """Smallest first."""
    confirmation: list[Row] = field(default_factory=list)
    robustness: list[Row] = field(default_factory=list)
    remedies: list[Row] = field(default_factory=list)
    barred_remedies: dict[str, str] = field(default_factory=dict)
    """The limit that kept each from being tried."""
    tails: list[Row] = field(default_factory=list)
    """For each kind of probe, points of its errors against the threshold, in the deciding test."""
    experiment: Row | None = None
    """The settings of an experiment that confirms the chosen design alone."""

    @property
    def name(self) -> str:
        return f"{self.printer}_{self.scanner}"

    @property
    def chosen(self) -> Row | None:
        passed = (CONFIRMED, EXTRAPOLATED)
        return next((row for row in self.candidates if row["outcome"] in passed), None)

    @property
    def design(self) -> Design | None:
        """The chosen one."""
        row = self.chosen
        if row is None:
            return None
        return Design({key: row[key] for key in self.choices}, row["authenticator"], row["symbols"])

    @property
    def closest(self) -> Row:
        return min(self.candidates, key=weakness)

    @property
    def evidence(self) -> list[Row]:
        """The rows of the last attempt at confirmation."""
        last = max((row["attempt"] for row in self.confirmation), default=0)
        return [row for row in self.confirmation if row["attempt"] == last]

    @property
    def worst_originals(self) -> Row:
        return max((row for row in self.evidence if row["attack"] == ORIGINAL), key=_severity)

    @property
    def worst_fakes(self) -> Row:
        return self.closest_fakes[0]

    @property
    def closest_fakes(self) -> list[Row]:
        """More than one if they tie."""
        fakes = [row for row in self.evidence if row["attack"] != ORIGINAL]
        worst = max(map(_severity, fakes))
        return [row for row in fakes if _severity(row) == worst]


def read_answer(path: Path) -> Answer:
    return Answer(**read_header(path.read_text(), "results", path)["answer"])


def answer(
    printer: str,
    scanner: str,
    target: DesignSpec,
    threats: list[str],
    sweep: Iterable[SweptDesign],
    scenarios: Scenarios,
) -> Answer:
    candidates = rank(sweep, target)
    choices, rows = list(candidates[0].swept.design.choices), [each.row for each in candidates]
    found = Answer(printer, scanner, target.p_miss, target.p_fa, threats, choices, rows)

    for attempt, candidate in enumerate(shortlist(candidates, target), 1):
        names = {key: candidate.row[key] for key in (*choices, *DESCRIBING)}
        log.info("confirming %s", ", ".join(f"{key} {names[key]}" for key in DESCRIBING))
        tests = confirm(scenarios(candidate.swept.design), candidate.forecasts, target, attempt)
        candidate.row["outcome"] = outcome(tests)
        log.info("attempt %d: %s", attempt, outcome(tests))
        tested = [({"attempt": attempt} | names | row, t) for t in tests for row in t.rows]
        found.confirmation += [row for row, _ in tested]
        if outcome(tests) != FAILED:
            worst = found.worst_fakes
            test = next(test for row, test in tested if row is worst)
            found.tails = list(test.tail_points())
            found.robustness = list(robustness(test, worst["attack"], target))
            return found
    # Where every size fails alike, chance picks the closest. The largest has the most to gain.
    keys = (*choices, "authenticator")
    alike = [c for c in candidates if all(c.row[key] == found.closest[key] for key in keys)]
    _try_remedies(found, alike[-1], scenarios, target)
    return found


def rank(sweep: Iterable[SweptDesign], target: DesignSpec) -> list[RankedDesign]:
    """Every choice, authenticator and area: the smallest first, and of one size the safest."""
    by_design: dict[str, list[SweptDesign]] = {}
    for swept in sweep:
        by_design.setdefault(repr(swept.design), []).append(swept)

    candidates = []
    for conditions in by_design.values():
        rows = [row for each in conditions for row in forecasts(each.samples, target)]
        swept, worst = max(conditions, key=lambda each: each.prints), _at_worst(rows)
        design = swept.design
        row = design.choices | {
            "authenticator": design.authenticator,
            "symbols": design.symbols,
            "side_mm": round(design.symbols * max(each.symbol_mm for each in conditions), 6),
            "ink_density": swept.templates.ink_density,
            "dots_per_symbol": swept.templates.dots_per_symbol,
            "outcome": UNTRIED if _is_promising(worst, target) else TOO_WEAK,
        }
        candidates.append(RankedDesign(swept, row | worst, rows))
    return sorted(candidates, key=lambda each: (each.row["side_mm"], weakness(each.row)))


def shortlist(candidates: list[RankedDesign], target: DesignSpec) -> list[RankedDesign]:
    """The designs to try in turn: the best of each size that is promising.

    The last attempt is kept for a design that is promising even at the top of its range, or else
    for the safest. If none is promising, the safest is still tried unless its range rules it out.
    """
    best = [next(size) for _, size in groupby(candidates, lambda each: each.row["side_mm"])]
    promising = [each for each in best if _is_promising(each.row, target)]
    if not promising:
        safest = min(candidates, key=lambda each: weakness(each.row))
        return [safest] if safest.row["p_fa_extrapolated_low"] <= target.p_fa else []
    if len(promising) <= target.attempts:
        return promising
    first, rest = promising[: target.attempts - 1], promising[target.attempts - 1 :]
    sure = [each for each in rest if each.row["p_fa_extrapolated_high"] <= target.p_fa]
    return [*first, sure[0] if sure else min(rest, key=lambda each: weakness(each.row))]


def forecasts(samples: Mapping[ProbeKind, ScoreSample], target: DesignSpec) -> Iterator[Row]:
    """For each kind of fake, the share accepted where the design's aim for originals is met."""
    originals = samples[ORIGINALS]
    threshold = tails.threshold_for(originals, target.p_miss / MARGIN)
    for kind, fakes in samples.items():
        if kind != ORIGINALS:
            eer, low, high = separation(originals, fakes)["eer"]
            # Constant scores have no tail, and every fake passes with the originals.
            constant = are_constant(originals, fakes)
            accepted = (
                tails.Extrapolation(1.0, 1.0, 1.0) if constant else tails.accepted(fakes, threshold)
            )
            yield (
                kind._asdict()
                | {"codes": len(fakes.scores), "eer": eer, "eer_low": low, "eer_high": high}
                | accepted.columns("p_fa_extrapolated")
            )


def _at_worst(rows: Iterable[Row]) -> Row:
    """The forecast for the fake that comes closest, with a range that covers the others too."""
    rows = list(rows)
    ends = ("p_fa_extrapolated_low", "p_fa_extrapolated_high")
    return max(rows, key=weakness) | {end: max(row[end] for row in rows) for end in ends}


def _is_promising(row: Row, target: DesignSpec) -> bool:
    return bool(row["p_fa_extrapolated"] <= target.p_fa / MARGIN)


def weakness(candidate: Row) -> tuple[float, float]:
    return candidate["p_fa_extrapolated"], candidate["eer"]


def _severity(row: Row) -> tuple[float, float]:
    return row["rate"], row["extrapolated"]


def _try_remedies(
    found: Answer, closest: RankedDesign, scenarios: Scenarios, target: DesignSpec
) -> None:
    """Each on as many fresh codes as the sweep tested."""
    for remedy, design in _remedies(closest.swept):
        # Only limits are caught. A later failure says nothing of the design, and mustn't be kept.
        try:
            within_limits = scenarios(design)
        except CdplabError as error:
            found.barred_remedies[remedy] = str(error)
            continue
        log.info("trying a remedy: %s", remedy)
        rows: list[Row] = []
        for scenario in within_limits:
            counts = dict.fromkeys([ORIGINAL, *scenario.attacks], int(closest.row["codes"]))
            rows += forecasts(scenario.draw("remedy", counts), target)
        row = _at_worst(rows)
        found.remedies.append(
            {
                "remedy": remedy,
                "verifier": design.better_scanner or found.scanner,
                "authenticator": remedy if design.enrolled_print else design.authenticator,
                "side_mm": design.symbols // closest.row["symbols"] * closest.row["side_mm"],
                **row,
                "promising": _is_promising(row, target),
            }
        )


def _remedies(swept: SweptDesign) -> Iterator[tuple[str, Design]]:
    """Those that apply, each as one change to the design."""
    design = swept.design
    if swept.prints > 1:
        yield "unique_code", replace(design, unique_code=True)
    if not swept.is_enrolled:
        yield "enrolled_print", replace(design, enrolled_print=True)
    wanted_ppi = CLEARLY_FINER * swept.scanner_ppi
    if finer := [n for n in BETTER_SCANNERS if load_scanner(n).resolution_ppi >= wanted_ppi]:
        yield "better_scanner", replace(design, better_scanner=finer[0])
    yield "larger_code", replace(design, symbols=LARGER * design.symbols)
