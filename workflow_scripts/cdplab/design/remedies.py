"""Where no design meets the target: trying what might, on the design that came closest."""

from collections.abc import Iterator
from dataclasses import replace

from cdplab.config.consistency import ORIGINAL
from cdplab.config.design import DesignSpec
from cdplab.config.planning.fresh import Design, averaging, changed, counted_attacks, resized
from cdplab.config.preset_files import load_scanner
from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.config.threats import estimator_of
from cdplab.design.candidates import Candidate, at_worst, forecasts, is_promising
from cdplab.design.streams import Bench, Probes, draw
from cdplab.errors import CdplabError
from cdplab.evaluation.answers import Row
from cdplab.runtime import log

BETTER_SCANNERS = ("v850-2400", "v850-6400")
CLEARLY_FINER = 1.5
LARGER = 2


def remedies(bench: Bench, closest: Candidate, target: DesignSpec) -> Iterator[Row]:
    for remedy, design, times in _designs(closest):
        log.info("trying a remedy: %s", remedy)
        try:
            row = at_worst(_forecasts(bench, design, target))
        except CdplabError as error:  # a larger code or a finer scan can pass a limit
            log.info("%s can't be tried: %s", remedy, error)
            continue
        yield {
            "remedy": remedy,
            "verifier": design.scanner,
            "authenticator": design.authenticator,
            "side_mm": times * closest.row["side_mm"],
            **row,
            "promising": is_promising(row, target),
        }


def _designs(closest: Candidate) -> Iterator[tuple[str, Design, int]]:
    """Each remedy that applies, and how many times it multiplies the code's side."""
    design = closest.design
    judge = next(design.judges())
    spec, scanner = judge.spec, judge.detector.scanner.spec
    counted = counted_attacks(spec)
    if any(estimator_of(spec, attack)[1].prints > 1 for attack in counted):
        # The attacks that counted still do, though they are now single-print ones.
        threats = spec.design and spec.design.threats and [*spec.design.threats, "single_print"]
        unique = design.changed(lambda s: changed(averaging(s, 1), design={"threats": threats}))
        yield "unique_code", unique, 1
    if not spec.authenticators[design.authenticator].knows_the_print:
        name = "enrolled_print"
        enrolled = design.changed(lambda s: changed(s, authenticators={name: {"method": name}}))
        yield name, replace(enrolled, authenticator=name), 1
    assert scanner is not None
    wanted_ppi = CLEARLY_FINER * scanner.resolution_ppi
    if finer := [n for n in BETTER_SCANNERS if load_scanner(n).resolution_ppi >= wanted_ppi]:
        rescanned = design.changed(lambda s: changed(s, scanners=finer[:1]))
        yield "better_scanner", replace(rescanned, scanner=finer[0]), 1
    symbols = LARGER * spec.templates.symbols
    if symbols * spec.templates.dots_per_symbol <= MAX_DOTS_PER_SIDE:
        yield "larger_code", closest.swept.changed(lambda s: resized(s, symbols)), LARGER


def _forecasts(bench: Bench, design: Design, target: DesignSpec) -> Iterator[Row]:
    for judge in design.judges():
        wanted = map(Probes, [ORIGINAL, *counted_attacks(judge.spec)])
        counts = dict.fromkeys(wanted, judge.spec.splits.test)
        yield from forecasts(draw(bench, judge, "remedy", counts), target)
