"""What is said of one capture."""

from dataclasses import dataclass
from enum import StrEnum


class Verdict(StrEnum):
    GENUINE = "genuine"
    FAKE = "fake"
    ERROR = "error"
    """Only in a folder. For one image, an error is raised."""
    TOO_POOR = "too_poor"

    @property
    def exit_code(self) -> int:
        return list(Verdict).index(self)


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    score: float | None
    """Higher means more likely genuine. None if no code was found to score."""
    threshold: float
    method: str
    reason: str
    enrolled_score: float | None = None
    """How alike the capture and the item's enrolled scan are, if they were compared."""
    enrolled_threshold: float | None = None
    against: str = "one-print"
    """The fakes that the model was enrolled to stop: those made from one print, or `photocopy`."""
