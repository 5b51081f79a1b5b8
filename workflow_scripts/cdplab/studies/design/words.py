"""An answer in plain sentences, and its evidence in tables.

A measured rate and an extrapolated one are never in the same sentence or column unmarked.
"""

from collections.abc import Iterator
from decimal import ROUND_FLOOR, Context
from itertools import groupby

import numpy as np
import pandas as pd

from cdplab.report.base import Table
from cdplab.scans.sheets.layout import MIN_SHEET_SYMBOLS
from cdplab.studies.design.answers import UNTRIED, Answer, weakness
from cdplab.studies.design.confirmation import BROKEN, CONFIRMED, DOUBTFUL, FAILED, Row

# An extrapolation this many times under its target says "far below", and no more.
FAR_BELOW = 1000
DRIFTS = {"dot_gain": "ink per dot", "focus": "blur", "noise": "sensor noise"}
_STATED = ("templates.symbols", "templates.ink_density", "templates.dots_per_symbol", "areas")

_REMEDIES = {
    "unique_code": "A unique code for each item",
    "enrolled_print": "An enrolled print (a factory scan of each item)",
    "better_scanner": "A better scanner",
    "larger_code": "A larger code",
}
_EXTRAPOLATED = "An extrapolated rate comes from the tail of the scores, and isn't a measurement."


def target_of(answer: Answer) -> str:
    threats = " or ".join(threat.replace("_", "-") for threat in answer.threats)
    return (
        f"The target is to reject at most {share(answer.p_miss)} of originals, and to accept at "
        f"most {share(answer.p_fa)} of the fakes of any {threats} attack that was run."
    )


def headline(answer: Answer) -> str:
    place = f"On {answer.printer}, verified with {answer.scanner},"
    if chosen := answer.chosen:
        sure = "" if chosen["outcome"] == CONFIRMED else " That is extrapolated, not measured."
        return (
            f"{place} use a code {code_of(chosen, answer.choices)}, judged by "
            f"{chosen['authenticator']}.{sure}"
        )
    return f"{place} no design was shown to meet the target."


def summary(answer: Answer, answers: list[Answer]) -> list[str]:
    return list(_recommendation(answer) if answer.chosen else _refusal(answer, answers))


def _recommendation(answer: Answer) -> Iterator[str]:
    originals, fakes = answer.worst_originals, answer.worst_fakes
    thresholds = [row["threshold"] for row in answer.evidence]
    # Rounded down, or the originals that tie with the threshold would be rejected.
    shown = Context(prec=6, rounding=ROUND_FLOOR).create_decimal(thresholds[0])
    sentence = f"Accept scores from {shown.normalize():f} up."
    if (count := len(set(thresholds))) > 1:
        sentence += (
            f" Each of {count} conditions has its own model and threshold, from "
            f"{min(thresholds):.4g} to {max(thresholds):.4g}, and the rates here are the worst."
        )
    yield sentence
    yield (
        f"On fresh codes it rejected {originals['errors']:,} of {originals['codes']:,} originals: "
        f"{measured(originals, 'rate')}."
    )
    if len(tied := dict.fromkeys(map(fakes_of, answer.closest_fakes))) > 1:
        closest = f"{len(tied)} kinds of fake come equally close. "
        closest += f"Of {fakes['codes']:,} {fakes_of(fakes)}"
    else:
        closest = (
            f"The attack that comes closest is {fakes['attack']}, reprinted on "
            f"{fakes['fake_printer']}. Of its {fakes['codes']:,} fakes"
        )
    yield f"{closest}, {fakes['errors']:,} got through: {measured(fakes, 'rate')}."
    if short := [row for row in answer.evidence if row["outcome"] != CONFIRMED]:
        row = max(short, key=lambda each: each["extrapolated_high"] / each["target"])
        what = "originals" if row["attack"] == "original" else fakes_of(row)
        yield (
            f"Measuring the target takes {row['codes_needed']:,} codes, more than "
            f"design.most_codes. The error rate on {what} is extrapolated: "
            f"{extrapolated(row, 'extrapolated', row['target'])}."
        )
    if answer.chosen and answer.chosen["symbols"] < MIN_SHEET_SYMBOLS:
        yield (
            f"`cdplab sheet` prints no code under {MIN_SHEET_SYMBOLS} symbols a side. To confirm "
            "one that it can print, leave the smaller ones out of areas."
        )
    yield from _drift(answer)
    yield from _averaging(answer)


def _drift(answer: Answer) -> Iterator[str]:
    drifts = [row for row in answer.robustness if row["change"] in DRIFTS]
    broken = [f"{change_of(r)} ({_excess(r, answer)})" for r in drifts if r["outcome"] == BROKEN]
    doubtful = [change_of(row) for row in drifts if row["outcome"] == DOUBTFUL]
    if broken:
        yield f"The threshold misses the target with {', or '.join(broken)}."
    if doubtful:
        yield f"It may {'also ' * bool(broken)}miss the target with {', or '.join(doubtful)}."
    if drifts and not (broken or doubtful):
        yield "It appears to hold through every drift that was tried."


def _excess(row: Row, answer: Answer) -> str:
    faults = [
        f"{share(row[rate])} of {what}"
        for rate, what in {"p_miss": "originals rejected", "p_fa": "fakes accepted"}.items()
        if row[f"{rate}_low"] > getattr(answer, rate)
    ]
    return " and ".join(faults)


def _averaging(answer: Answer) -> Iterator[str]:
    if not (rows := [row for row in answer.robustness if row["change"] == "prints"]):
        return
    last = rows[-1]
    if last["p_fa_low"] > answer.p_fa:
        yield (
            f"An attacker who averages {last['amount']:g} prints of one code breaks it, with "
            f"{measured(last, 'p_fa')} of fakes accepted. Give each item a code of its own."
        )
    else:
        yield (
            f"Averaging up to {last['amount']:g} prints of one code wasn't shown to break it: "
            f"{measured(last, 'p_fa')} of those fakes were accepted."
        )


def _refusal(answer: Answer, answers: list[Answer]) -> Iterator[str]:
    closest = answer.closest
    yield (
        f"Of {len(answer.candidates)} candidates, the closest is {code_of(closest, answer.choices)}"
        f", judged by {closest['authenticator']}. With a threshold that rejects a third of the "
        "originals allowed, to leave a margin, by extrapolation it accepts "
        f"{extrapolated(closest, 'p_fa_extrapolated', answer.p_fa)} of {fakes_of(closest)}."
    )
    if failed := sum(row["outcome"] == FAILED for row in answer.candidates):
        untried = any(row["outcome"] == UNTRIED for row in answer.candidates)
        yield (
            f"{failed} design{'s' * (failed > 1)} failed on fresh codes."
            + " Others look promising: raise design.attempts to try more sizes." * untried
        )
    for row in sorted(answer.remedies, key=weakness):
        if row["promising"]:
            verdict = "would likely meet it"
        elif row["p_fa_extrapolated"] <= answer.p_fa:
            verdict = "might just meet it"
        else:
            verdict = "is unlikely to be enough"
        rate = extrapolated(row, "p_fa_extrapolated", answer.p_fa)
        yield f"{remedy_of(row)} {verdict}: by extrapolation, {rate} of fakes are accepted."
    for remedy, limit in answer.barred_remedies.items():
        yield f"{_REMEDIES[remedy]} couldn't be tried, since it passes a limit. {limit}"
    for other in answers:
        if other.printer == answer.printer and (chosen := other.chosen):
            how = "" if chosen["outcome"] == CONFIRMED else ", by extrapolation"
            side = f"{chosen['side_mm']:.3g} mm"
            yield f"With {other.scanner} instead, a code of {side} meets it{how}."
    if "unique_code" not in {*answer.barred_remedies, *(row["remedy"] for row in answer.remedies)}:
        yield "These rates already assume a unique code for each item."


# The tables.


def design_tables(answer: Answer) -> Iterator[Table]:
    if answer.confirmation:
        yield _confirmation(answer)
    if answer.robustness:
        yield _robustness(answer)
    if answer.remedies:
        yield _remedies(answer)
    by_size = groupby(answer.candidates, lambda row: row["side_mm"])
    note = (
        "From the sweep's test codes, at the worst attack and condition, with a threshold that "
        f"rejects a third of the originals allowed. {_EXTRAPOLATED} design.csv has every candidate."
    )
    cells = pd.DataFrame(_candidate(next(rows), answer) for _, rows in by_size)
    yield Table("The best candidate of each size", note, cells, folded=True)


def _confirmation(answer: Answer) -> Table:
    first = list(answer.confirmation[0])
    conditions = first[first.index("dots_per_symbol") + 1 : first.index("attack")]
    several = answer.confirmation[-1]["attempt"] > 1
    rows = []
    for row in answer.confirmation:
        genuine = row["attack"] == "original"
        cells = {"Design": f"{row['side_mm']:.3g} mm, {row['authenticator']}"} if several else {}
        rows.append(
            cells
            | {key: row.get(key, "") for key in conditions}
            | {
                "Errors on": "originals" if genuine else fakes_of(row),
                "Measured": measured(row, "rate"),
                "Errors": f"{row['errors']:,} of {row['codes']:,}",
                "Allowed": f"{row['errors_allowed']:,} of {row['codes_needed']:,}",
                "Outcome": row["outcome"],
                "Extrapolated": extrapolated(row, "extrapolated", row["target"]),
            }
        )
    note = (
        "Codes of the design's own size, each from a print run of its own, that played no part in "
        "choosing it or in setting its threshold. Intervals are exact."
    )
    if chosen := answer.chosen:
        forecast = extrapolated(chosen, "p_fa_extrapolated", answer.p_fa)
        note += f" From the sweep, the extrapolation for the chosen design was {forecast} of fakes."
    if any(row["outcome"] == FAILED for row in answer.confirmation):
        note += " An attempt stops once it has too many errors, so a failed rate may read high."
    return Table("Confirmation on fresh codes", f"{note} {_EXTRAPOLATED}", pd.DataFrame(rows))


def _robustness(answer: Answer) -> Table:
    cells = pd.DataFrame(
        {
            "Change": change_of(row),
            "Target": row["outcome"].replace("_", " "),
            "Originals rejected": measured(row, "p_miss"),
            "Fakes accepted": measured(row, "p_fa"),
            "Fakes accepted, extrapolated": extrapolated(row, "p_fa_extrapolated", answer.p_fa),
        }
        for row in answer.robustness
    )
    first = answer.robustness[0]
    note = (
        f"The model and the threshold stay as they are. Each row has the same {first['codes']:,} "
        f"fresh codes, and {first['attack']} fakes of them. The target is broken where a measured "
        "interval lies above it, and doubtful where a measured or extrapolated rate reaches it."
    )
    return Table("Robustness", note, cells)


def _remedies(answer: Answer) -> Table:
    cells = pd.DataFrame(
        {"With": remedy_of(row), "Side (mm)": f"{row['side_mm']:.3g}"} | _rates(row, answer)
        for row in answer.remedies
    )
    note = (
        "Each is one change to the closest design at its largest size, tried on "
        f"{answer.remedies[0]['codes']:,} fresh codes and not confirmed. {_EXTRAPOLATED}"
    )
    return Table("What might meet the target", note, cells)


def _candidate(row: Row, answer: Answer) -> Row:
    names = {"Code": code_of(row, answer.choices), "Authenticator": row["authenticator"]}
    return names | _rates(row, answer) | {"Outcome": row["outcome"].replace("_", " ")}


def _rates(row: Row, answer: Answer) -> Row:
    return {
        "Closest attack": row["attack"] if any(weakness(row)) else "none comes near",
        "Equal error rate, measured": measured(row, "eer"),
        "Fakes accepted, extrapolated": extrapolated(row, "p_fa_extrapolated", answer.p_fa),
    }


# Phrases.


def share(rate: float) -> str:
    """As a percentage with two significant digits, since targets are small."""
    return np.format_float_positional(100 * rate, 2, fractional=False, trim="-") + "%"


def measured(row: Row, name: str) -> str:
    low, high = (share(row[f"{name}_{end}"]).rstrip("%") for end in ("low", "high"))
    return f"{share(row[name])} ({low} to {high})"


def extrapolated(row: Row, name: str, target: float) -> str:
    floor = target / FAR_BELOW
    rate, low, high = (row[name + end] for end in ("", "_low", "_high"))
    if high < floor:
        return f"under {share(floor)}"
    if rate < floor:
        return f"under {share(floor)} (up to {share(high).rstrip('%')})"
    return measured(row | {f"{name}_low": low * (low >= floor)}, name)


def code_of(row: Row, choices: list[str]) -> str:
    dots, side = row["dots_per_symbol"], row["symbols"]
    others = "".join(f", {key} = {row[key]}" for key in choices if key not in _STATED)
    return (
        f"{row['side_mm']:.3g} mm square: {side} by {side} symbols of {dots} "
        f"dot{'s' * (dots > 1)}, at {100 * row['ink_density']:g}% ink{others}"
    )


def fakes_of(row: Row) -> str:
    return f"{row['attack']} fakes reprinted on {row['fake_printer']}"


def change_of(row: Row) -> str:
    if row["change"] in DRIFTS:
        amount = f"{abs(row['amount']):.0%} {'more' if row['amount'] > 0 else 'less'}"
        return f"{amount} {DRIFTS[row['change']]}"
    return "no change" if row["change"] == "none" else f"{row['amount']:g} prints averaged"


def remedy_of(row: Row) -> str:
    details = {
        "better_scanner": f" ({row['verifier']})",
        "larger_code": f" ({row['side_mm']:.3g} mm)",
    }
    return _REMEDIES[row["remedy"]] + details.get(row["remedy"], "")
