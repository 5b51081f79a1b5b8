"""The answer to the design question, for one printer and one verifier."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cdplab.storage.formats import read_header

Row = dict[str, Any]

# What became of a candidate. The first two recommend it.
CONFIRMED, EXTRAPOLATED, FAILED = "confirmed", "extrapolated", "failed"
UNTRIED, TOO_WEAK = "untried", "too_weak"
# What a change of conditions does to the chosen design.
HOLDS, DOUBTFUL, BROKEN = "likely_holds", "doubtful", "broken"


@dataclass
class Answer:
    """Each list holds the rows of a table that docs/design.md describes."""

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
    def closest(self) -> Row:
        return min(self.candidates, key=weakness)

    @property
    def evidence(self) -> list[Row]:
        """The rows of the last attempt at confirmation."""
        last = max((row["attempt"] for row in self.confirmation), default=0)
        return [row for row in self.confirmation if row["attempt"] == last]

    @property
    def worst_originals(self) -> Row:
        return max((row for row in self.evidence if row["attack"] == "original"), key=_severity)

    @property
    def worst_fakes(self) -> Row:
        return self.closest_fakes[0]

    @property
    def closest_fakes(self) -> list[Row]:
        """More than one if they tie."""
        fakes = [row for row in self.evidence if row["attack"] != "original"]
        worst = max(map(_severity, fakes))
        return [row for row in fakes if _severity(row) == worst]


def weakness(candidate: Row) -> tuple[float, float]:
    return candidate["p_fa_extrapolated"], candidate["eer"]


def read_answer(path: Path) -> Answer:
    return Answer(**read_header(path.read_text(), "results", path)["answer"])


def _severity(row: Row) -> tuple[float, float]:
    return row["rate"], row["extrapolated"]
