"""The evidence for an answer, with measured and extrapolated rates in columns of their own."""

from collections.abc import Iterator
from itertools import groupby

import pandas as pd

from cdplab.report.base import Table
from cdplab.studies.design import words as words
from cdplab.studies.design.answers import FAILED, Answer, Row, weakness

_EXTRAPOLATED = "An extrapolated rate comes from the tail of the scores, and isn't a measurement."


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
                "Errors on": "originals" if genuine else words.fakes_of(row),
                "Measured": words.measured(row, "rate"),
                "Errors": f"{row['errors']:,} of {row['codes']:,}",
                "Allowed": f"{row['errors_allowed']:,} of {row['codes_needed']:,}",
                "Outcome": row["outcome"],
                "Extrapolated": words.extrapolated(row, "extrapolated", row["target"]),
            }
        )
    note = (
        "Codes of the design's own size, each from a print run of its own, that played no part in "
        "choosing it or in setting its threshold. Intervals are exact."
    )
    if chosen := answer.chosen:
        forecast = words.extrapolated(chosen, "p_fa_extrapolated", answer.p_fa)
        note += f" From the sweep, the extrapolation for the chosen design was {forecast} of fakes."
    if any(row["outcome"] == FAILED for row in answer.confirmation):
        note += " An attempt stops once it has too many errors, so a failed rate may read high."
    return Table("Confirmation on fresh codes", f"{note} {_EXTRAPOLATED}", pd.DataFrame(rows))


def _robustness(answer: Answer) -> Table:
    cells = pd.DataFrame(
        {
            "Change": words.change_of(row),
            "Target": row["outcome"].replace("_", " "),
            "Originals rejected": words.measured(row, "p_miss"),
            "Fakes accepted": words.measured(row, "p_fa"),
            "Fakes accepted, extrapolated": words.extrapolated(
                row, "p_fa_extrapolated", answer.p_fa
            ),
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
        {"With": words.remedy_of(row), "Side (mm)": f"{row['side_mm']:.3g}"} | _rates(row, answer)
        for row in answer.remedies
    )
    note = (
        "Each is one change to the closest design at its largest size, tried on "
        f"{answer.remedies[0]['codes']:,} fresh codes and not confirmed. {_EXTRAPOLATED}"
    )
    return Table("What might meet the target", note, cells)


def _candidate(row: Row, answer: Answer) -> Row:
    names = {"Code": words.code_of(row, answer.choices), "Authenticator": row["authenticator"]}
    return names | _rates(row, answer) | {"Outcome": row["outcome"].replace("_", " ")}


def _rates(row: Row, answer: Answer) -> Row:
    return {
        "Closest attack": row["attack"] if any(weakness(row)) else "none comes near",
        "Equal error rate, measured": words.measured(row, "eer"),
        "Fakes accepted, extrapolated": words.extrapolated(row, "p_fa_extrapolated", answer.p_fa),
    }
