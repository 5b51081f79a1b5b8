"""Setting a run's figures beside a paper's: published.csv, and what the report makes of it."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdplab.evaluation.summary import StandingRows, swept_columns
from cdplab.evaluation.trials import Labels
from cdplab.storage.tables import read_table

_HEADINGS = {
    "row": "Row",
    "ber": "BER (%)",
    "ber_std": "Between codes (%)",
    "ber_best": "Best (%)",
    "ber_worst": "Worst (%)",
    "training_images": "Training images",
    "training_samples": "Training patches",
    "validation_samples": "Validation patches",
    "accepted": "Accepted (%)",
    "p_miss": "P_miss (%)",
    "p_fa": "P_fa (%)",
    "auc": "AUC",
}


@dataclass(frozen=True)
class Cast:
    """For one point and replicate, the method that plays each of the paper's parts."""

    labels: Labels
    attacks: dict[str, str]
    authenticators: dict[str, str]
    images_per_code: dict[str, int]
    scanner: str
    simulated_attacks: list[str]
    verifier_px: list[int]
    """Per symbol, for each printer."""
    attacker_px: dict[str, list[int]]
    """The same for the scans that each part estimates from."""
    real: bool = False

    def on_real_scans(self, verifier_px: int, attacker_px: int) -> "Cast":
        parts = {part: [attacker_px] for part in self.attacks}
        return replace(self, real=True, verifier_px=[verifier_px], attacker_px=parts)

    def rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """This point's, with the columns `attack_part` and `authenticator_part`."""
        for key, value in (self.labels | {"scanner": self.scanner}).items():
            if key in table:  # where a name such as "5" may have been read as a number
                table = table[(table[key] == value) | (table[key].astype(str) == str(value))]
        players = {"attack": self.attacks, "authenticator": self.authenticators}
        return table.assign(
            **{
                f"{column}_part": table[column].map({name: part for part, name in cast.items()})
                for column, cast in players.items()
                if column in table
            }
        )


@dataclass(frozen=True)
class Reproduction:
    """An experiment that repeats the paper of this name."""

    name: str
    casts: list[Cast]

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"cdplab.studies.papers.{self.name}")


class CastResults(NamedTuple):
    """The tables of one point and replicate. Of `metrics`, only the rows that stand."""

    cast: Cast
    estimation: pd.DataFrame
    metrics: pd.DataFrame
    scores: pd.DataFrame
    """A row for each detector, attack and group of test probes, whose `scores` is an array."""


class Measured(NamedTuple):
    """A run's counterpart of a published figure, and what it rests on."""

    value: float = np.nan
    px_per_symbol: tuple[int, ...] = ()
    attacks: tuple[str, ...] = ()
    """Those whose fakes were scored."""


def published_table(
    paper: Reproduction, estimation: pd.DataFrame, metrics: pd.DataFrame, scores: pd.DataFrame
) -> pd.DataFrame:
    """Every figure of the paper for each point and replicate, blank if its method wasn't run."""
    figures = read_table(Path(__file__).with_name(f"{paper.name}.csv"))
    tables = estimation, StandingRows.of(metrics).printed, scores
    points = [CastResults(cast, *map(cast.rows, tables)) for cast in paper.casts]
    return pd.DataFrame(
        _row(figure, paper.module.PX_PER_SYMBOL, paper.module.measure(figure, point), point.cast)
        for point in points
        if not point.scores.empty
        for _, figure in figures.iterrows()
    )


def _row(figure: Any, published_px: int, found: Measured, cast: Cast) -> dict[str, Any]:
    real = cast.real and not set(found.attacks) & set(cast.simulated_attacks)
    px = next((each for each in found.px_per_symbol if each != published_px), published_px)
    return (
        cast.labels
        | {key: figure[key] for key in ("table", "row", "metric", "published")}
        | {"simulated": np.nan if real else found.value, "fitted": figure["fitted"]}
        | {"real": found.value if real else np.nan}
        | {"px_per_symbol": px if pd.notna(found.value) else np.nan}
        | {"published_px_per_symbol": published_px}
    )


def comparable(published: pd.DataFrame) -> pd.DataFrame:
    """The figures of scans at the paper's resolution, each as its mean over the replicates.

    `measured` holds the figure, and `origin` says whether it is `real` or `simulated`.
    """
    rows = published[published["px_per_symbol"] == published["published_px_per_symbol"]]
    rows = rows.assign(
        measured=rows["real"].fillna(rows["simulated"]),
        origin=rows["real"].notna().map({True: "real", False: "simulated"}),
        fitted=rows["fitted"] & rows["real"].isna(),
    )
    keys = [*swept_columns(published), "table", "row", "metric", "published", "fitted", "origin"]
    return rows.groupby(keys, sort=False)["measured"].mean().reset_index()


def paper_findings(
    paper: Reproduction, published: pd.DataFrame, metrics: pd.DataFrame
) -> list[str]:
    played = pd.concat(cast.rows(StandingRows.of(metrics).printed) for cast in paper.casts)
    return [*_left_uncompared(published), *paper.module.findings(published, played)]


def _left_uncompared(published: pd.DataFrame) -> Iterator[str]:
    theirs, ours = published["published_px_per_symbol"].iloc[0], published["px_per_symbol"].dropna()
    if ours.empty:
        yield "No method or printer of this run is one of the paper's, so nothing is compared."
    elif len(unlike := ours[ours != theirs]):
        resolutions = " or ".join(f"{px:g}" for px in sorted(set(unlike)))
        yield (
            f"The paper's figures are for scans at {theirs} px per symbol, so those from scans at "
            f"{resolutions} aren't compared with them."
        )


def published_tables(published: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The title, note and cells of each of the paper's tables, with both figures in each cell."""
    rows = comparable(published)
    rows = rows[rows["metric"] != "rejected"]  # which is just the rest of "accepted"
    rows = rows.assign(cell=[_side_by_side(row) for _, row in rows.iterrows()])
    notes = {
        "simulated": "Published → simulated. A star marks figures that the channel was fitted to.",
        "real": "Published → measured on these real scans.",
    }
    for (name, origin), table in rows.groupby(["table", "origin"], sort=False):
        note = notes[str(origin)]
        keys = [*swept_columns(published), "row"]
        cells = table.pivot_table("cell", keys, "metric", aggfunc="first", sort=False).reset_index()
        yield f"The paper's {name}", note, cells.rename(columns=_HEADINGS)


def _side_by_side(row: Any) -> str:
    figures = row[["published", "measured"]]
    if row["metric"].startswith(("training", "validation")):
        shown = [f"{count:,.0f}" for count in figures]
    elif row["metric"] == "auc":
        shown = [f"{row['published']:.2f}", f"{row['measured']:.3f}"]
    else:
        shown = [f"{100 * rate:.{2 if 'ber' in row['metric'] else 1}f}" for rate in figures]
    return " → ".join(shown) + (" *" if row["fitted"] else "")
