"""What a user can ask of an enrolment, and how much work each part gets."""

from pathlib import Path

from pydantic import Field

from cdplab.config.spec import Spec
from cdplab.config.training import Count, Width


class Effort(Spec):
    detector_steps: Count = 1000
    reference_steps: Count = 500
    attacker_steps: Count = 600
    width: Width = 32
    """Channels of the defender's networks. The attacker always has its usual number."""
    practice_codes: Count = 32
    """Simulated prints that the attacker learns from, and as many for any pre-training."""
    choice_codes: Count = 20
    """Simulated originals, photocopies and reprints on which the score is chosen."""
    reprints: Count = 100
    photocopies: Count = 40
    """The fresh fakes that are reported. There are as many simulated originals as photocopies."""


QUICK = Effort(
    detector_steps=400,
    reference_steps=100,
    attacker_steps=200,
    width=16,
    practice_codes=16,
    choice_codes=8,
    reprints=20,
    photocopies=20,
)


class Settings(Spec):
    miss_rate: float = Field(default=0.05, ge=1e-4, le=0.5)
    """The share of fresh originals that may fail to be called genuine."""
    px_per_symbol: int | None = Field(default=None, ge=1, le=16)
    printer: str | None = None
    """Whose originals, in a data set with several printers."""
    calibration: Path | None = None
    """A folder that `cdplab calibrate` wrote. Without one, a rough calibration is made."""
    printer_dpi: float | None = Field(default=None, ge=72, le=4800)
    dots_per_symbol: int | None = Field(default=None, ge=1, le=16)
    seed: int = Field(default=0, ge=0)
    effort: Effort = Effort()
