"""From the sweep's scores to an answer, for one printer and one verifier."""

from functools import reduce
from operator import getitem
from typing import Any

from cdplab.runtime import log
from cdplab.studies.design.answers import FAILED, Answer, Row
from cdplab.studies.design.candidates import Point, rank, shortlist
from cdplab.studies.design.confirmation import confirm, outcome, tail_points
from cdplab.studies.design.remedies import remedies
from cdplab.studies.design.robustness import robustness
from cdplab.studies.design.streams import Bench
from cdplab.workflow.equipment import load_equipment
from cdplab.workflow.experiment import targets_of, threat_of
from cdplab.workflow.planning.fresh import Design, changed, counted_attacks

DESCRIBING = ("authenticator", "symbols", "side_mm", "ink_density", "dots_per_symbol")
COUNTS = (
    "training_codes",
    "validation_codes",
    "splits.attacker",
    "splits.train",
    "splits.validation",
)


def answer(
    bench: Bench, printer: str, scanner: str, points: list[Point], conditions: dict[str, Any]
) -> Answer:
    """`conditions` is the part of the sweep that the defender doesn't choose."""
    target, choices = points[0].spec.design, list(points[0].choices)
    assert target is not None
    candidates = rank(points, printer, scanner, target)
    threats = {threat_of(p.spec, name): 0 for p in points for name in counted_attacks(p.spec)}
    rows = [candidate.row for candidate in candidates]
    found = Answer(printer, scanner, target.p_miss, target.p_fa, list(threats), choices, rows)

    for attempt, candidate in enumerate(shortlist(candidates, target), 1):
        names = {key: candidate.row[key] for key in (*choices, *DESCRIBING)}
        log.info("confirming %s", ", ".join(f"{key} {names[key]}" for key in DESCRIBING))
        tests = confirm(bench, candidate, target, attempt)
        candidate.row["outcome"] = outcome(tests)
        log.info("attempt %d: %s", attempt, outcome(tests))
        tested = [({"attempt": attempt} | names | row, t) for t in tests for row in t.rows]
        found.confirmation += [row for row, _ in tested]
        if outcome(tests) != FAILED:
            worst = found.worst_fakes
            test = next(test for row, test in tested if row is worst)
            found.tails = tail_points(test)
            found.robustness = list(robustness(bench, test, worst["attack"], target))
            found.experiment = _experiment(candidate.design, conditions)
            return found
    # Where every size fails alike, chance picks the closest. The largest has the most to gain.
    keys = (*choices, "authenticator")
    alike = [c for c in candidates if all(c.row[key] == found.closest[key] for key in keys)]
    found.remedies, found.barred_remedies = remedies(bench, alike[-1], target)
    return found


def _experiment(design: Design, conditions: dict[str, Any]) -> Row:
    """Settings whose one candidate is `design`, under the same conditions."""
    _, spec = design.experiments[0]
    scanners = zip(spec.scanners, load_equipment(spec).scanners, strict=True)
    spec = changed(spec, scanners=[ref for ref, each in scanners if each.name == design.scanner])
    # An adaptive attack needs its target, which is then a candidate too.
    needed = {design.authenticator, *targets_of(spec).values()}
    kept = {name: each for name, each in spec.authenticators.items() if name in needed}
    spec = spec.model_copy(update={"authenticators": kept})

    used = load_equipment(spec).names
    settings = spec.model_dump(mode="json", exclude_defaults=True)
    for table in ("attacks", "authenticators"):
        settings[table] = {
            name: each.model_dump(mode="json", exclude_defaults=True)
            for name, each in getattr(spec, table).items()
        }
    # A swept condition may name any device, so only the other verifiers' entries are dropped.
    others = {each.name for each in load_equipment(design.experiments[0][1]).scanners} - set(used)
    swept = repr(conditions)
    devices = settings.pop("devices", {})
    devices = {n: d for n, d in devices.items() if n in used or (n in swept and n not in others)}
    dropped = ("seed", *(f"devices.{name}" for name in others))
    sweep = {p: v for p, v in conditions.items() if ".".join(p.split(".")[:2]) not in dropped}
    # A smaller code learns from more codes, so swept counts are those that it was confirmed with.
    confirmed = [each.model_dump() for _, each in design.experiments]
    for path in filter(lambda path: path.endswith(COUNTS), list(sweep)):
        sweep[path] = list(dict.fromkeys(reduce(getitem, path.split("."), c) for c in confirmed))
    extras = {"design": settings.get("design", {}), "devices": devices, "sweep": sweep}
    return settings | {key: value for key, value in extras.items() if value or key == "design"}
