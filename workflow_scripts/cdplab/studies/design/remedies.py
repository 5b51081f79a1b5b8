"""Where no design meets the target: trying what might, on the design that came closest."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cdplab.config.preset_files import load_scanner
from cdplab.errors import CdplabError
from cdplab.evaluation.threats import ORIGINAL
from cdplab.runtime import log
from cdplab.studies.design.answers import Row
from cdplab.studies.design.candidates import Candidate, at_worst, forecasts, is_promising
from cdplab.studies.design.settings import DesignSpec
from cdplab.studies.design.streams import Bench, Probes, draw
from cdplab.workflow.experiment import estimator_of
from cdplab.workflow.planning.fresh import (
    Design,
    Judge,
    averaging,
    changed,
    counted_attacks,
    resized,
)

BETTER_SCANNERS = ("v850-2400", "v850-6400")
CLEARLY_FINER = 1.5
LARGER = 2
SPLIT = "remedy"

Variant = Callable[[], Design]


def remedies(
    bench: Bench, closest: Candidate, target: DesignSpec
) -> tuple[list[Row], dict[str, str]]:
    """A row for each remedy that was tried, and the limit that barred each of the others."""
    rows, barred = [], {}
    for remedy, variant, times in _variants(closest):
        # Only planning is guarded. A job's failure says nothing of the design, and mustn't be kept.
        try:
            design = variant()
            trials = {judge: _planned(judge) for judge in design.judges()}
        except CdplabError as error:
            barred[remedy] = str(error)
            continue
        log.info("trying a remedy: %s", remedy)
        samples = (draw(bench, judge, SPLIT, counts) for judge, counts in trials.items())
        row = at_worst(each for drawn in samples for each in forecasts(drawn, target))
        rows.append(
            {
                "remedy": remedy,
                "verifier": design.scanner,
                "authenticator": design.authenticator,
                "side_mm": times * closest.row["side_mm"],
                **row,
                "promising": is_promising(row, target),
            }
        )
    return rows, barred


def _variants(closest: Candidate) -> Iterator[tuple[str, Variant, int]]:
    """Each remedy that applies, and how many times it multiplies the code's side."""
    design = closest.design
    judge = next(design.judges())
    spec, scanner = judge.spec, judge.detector.scanner.spec
    counted = counted_attacks(spec)
    if any(estimator_of(spec, attack)[1].prints > 1 for attack in counted):
        # The attacks that counted still do, though they are now single-print ones.
        threats = spec.design and spec.design.threats and [*spec.design.threats, "single_print"]
        unique = design.changed(lambda s: averaging(s, 1))
        yield "unique_code", _with(unique, design={"threats": threats}), 1
    if not spec.authenticators[design.authenticator].needs("enrolled"):
        name = "enrolled_print"
        enrolled = replace(design, authenticator=name)
        yield name, _with(enrolled, authenticators={name: {"method": name}}), 1
    assert scanner is not None
    wanted_ppi = CLEARLY_FINER * scanner.resolution_ppi
    if finer := [n for n in BETTER_SCANNERS if load_scanner(n).resolution_ppi >= wanted_ppi]:
        yield "better_scanner", _with(replace(design, scanner=finer[0]), scanners=finer[:1]), 1
    symbols = LARGER * spec.templates.symbols
    yield "larger_code", lambda: closest.swept.changed(lambda s: resized(s, symbols)), LARGER


def _with(base: Design, **settings: Any) -> Variant:
    return lambda: base.changed(lambda spec: changed(spec, **settings))


def _planned(judge: Judge) -> dict[Probes, int]:
    """How many of each kind to draw. Planning their first chunk meets any limit that they pass."""
    kinds, count = [ORIGINAL, *counted_attacks(judge.spec)], judge.spec.splits.test
    for kind in kinds:
        judge.scores(kind, SPLIT, range(min(count, judge.chunk_size)))
    return dict.fromkeys(map(Probes, kinds), count)
