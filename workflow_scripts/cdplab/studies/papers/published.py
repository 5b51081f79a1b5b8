"""Setting a run's figures beside a paper's.

A paper is a module with `PX_PER_SYMBOL` and a function `measure`, and a CSV of the same name that
holds its figures.
"""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdplab.evaluation.trials import Labels, Trial
from cdplab.storage.tables import read_scores, read_table
from cdplab.workflow.survey import ScanFormat, read_survey


@dataclass(frozen=True)
class Cast:
    """For one point and replicate, the method that plays each of the paper's parts."""

    labels: Labels
    attacks: dict[str, str]
    authenticators: dict[str, str]
    images_per_code: dict[str, int]
    scanner: str
    simulated_attacks: list[str]
    survey: Path | None
    """Of real scans, whose resolution then replaces the two below."""
    verifier_px: list[int]
    attacker_px: dict[str, list[int]]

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

    def px_per_symbol(self, attack: str | None = None) -> list[int]:
        """Of the verifier's scans, or of those that the part `attack` estimates from."""
        if not self.survey:
            return [*(self.attacker_px.get(attack, []) if attack else self.verifier_px)]
        found = self._formats["attacker" if attack else "verifier"]
        # Enlarging a scan adds no detail.
        return [min(found.px_per_symbol, found.native_px_per_symbol)]

    @cached_property
    def _formats(self) -> dict[str, ScanFormat]:
        assert self.survey
        return read_survey(self.survey).formats


@dataclass(frozen=True)
class Paper:
    name: str
    casts: list[Cast]


class Measured(NamedTuple):
    """A run's counterpart of a published figure, and what it rests on."""

    value: float = np.nan
    px_per_symbol: tuple[int, ...] = ()
    attacks: tuple[str, ...] = ()
    """Those whose fakes were scored."""


@dataclass(frozen=True)
class Tables:
    """The results of one point and replicate."""

    cast: Cast
    estimation: pd.DataFrame
    metrics: pd.DataFrame
    trials: list[Trial]
    _read: dict[tuple[str, str], "pd.Series[float]"] = field(default_factory=dict)

    def scores(self, authenticator: str, attack: str) -> "pd.Series[float]":
        """Of the test codes, at the largest area."""
        if (authenticator, attack) not in self._read:
            own = [trial for trial in self.trials if trial.labels["authenticator"] == authenticator]
            paths = [path for trial in own for path in trial.test_scores.get(attack, [])]
            rows = pd.DataFrame({"score": [], "symbols": []})
            standing = self.metrics[["authenticator", "attack"]] == [authenticator, attack]
            if paths and (attack == "original" or standing.all(axis=1).any()):
                rows = read_scores(paths, list(rows.columns))
            largest = rows[rows["symbols"] == rows["symbols"].max()]
            self._read[authenticator, attack] = largest["score"]
        return self._read[authenticator, attack]


def published_table(
    paper: Paper, estimation: pd.DataFrame, metrics: pd.DataFrame, trials: list[Trial]
) -> pd.DataFrame:
    """Every figure of the paper for each point and replicate, blank if its method wasn't run."""
    module = importlib.import_module(f"cdplab.studies.papers.{paper.name}")
    figures = read_table(Path(__file__).with_name(f"{paper.name}.csv"))
    return pd.DataFrame(
        _row(figure, module.PX_PER_SYMBOL, module.measure(figure, tables), tables.cast)
        for tables in _each_cast(paper, estimation, metrics, trials)
        for _, figure in figures.iterrows()
    )


def _row(figure: Any, published_px: int, found: Measured, cast: Cast) -> dict[str, Any]:
    real = cast.survey and not set(found.attacks) & set(cast.simulated_attacks)
    px = next((each for each in found.px_per_symbol if each != published_px), published_px)
    return (
        cast.labels
        | {key: figure[key] for key in ("table", "row", "metric", "published")}
        | {"simulated": np.nan if real else found.value, "fitted": figure["fitted"]}
        | {"real": found.value if real else np.nan}
        | {"px_per_symbol": px if pd.notna(found.value) else np.nan}
        | {"published_px_per_symbol": published_px}
    )


def _each_cast(
    paper: Paper, estimation: pd.DataFrame, metrics: pd.DataFrame, trials: list[Trial]
) -> Iterator[Tables]:
    for cast in paper.casts:
        labels = cast.labels | {"scanner": cast.scanner}
        own = [trial for trial in trials if labels.items() <= trial.labels.items()]
        if own:
            yield Tables(cast, cast.rows(estimation), cast.rows(metrics), own)
