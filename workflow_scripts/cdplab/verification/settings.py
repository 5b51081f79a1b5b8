"""What a user can ask of an enrolment, and how much work each part gets."""

import math
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from cdplab.config.spec import Spec
from cdplab.config.training import Count, Width

Protection = Literal["one-print", "photocopy"]

# The kinds of simulated fake, as records name them. Real ones are named by their folders.
PHOTOCOPY, REPRINT, BETTER_PRESS = "photocopy", "estimated reprint", "reprint on a better press"
IMITATION = "imitation of the print"
EPOCHS = 5


class Effort(Spec):
    detector_steps: Count = 1500
    finder_steps: Count = 1000
    attacker_steps: Count = 600
    width: Width = 32
    """Channels of the mismatch detector. The attacker always has its usual number."""
    practice_codes: Count = 32
    """Simulated prints that the attacker learns from, and as many for any pre-training."""
    choice_codes: Count = 20
    """Simulated originals, and fakes of each kind, between which the threshold is set."""
    reprints: Count = 100
    photocopies: Count = 40
    """The fresh fakes that are reported. Originals and the better press get as many as these."""
    imitations: Count = 10
    """Of an enrolled print: this many for its threshold, and as many fresh ones."""


QUICK = Effort(
    detector_steps=500,
    finder_steps=300,
    attacker_steps=200,
    width=16,
    practice_codes=16,
    choice_codes=8,
    reprints=20,
    photocopies=20,
    imitations=4,
)


class Settings(Spec):
    miss_rate: float = Field(default=0.05, ge=1e-4, le=0.5)
    """The share of fresh originals that may fail to be called genuine."""
    against: Protection = "one-print"
    """The fakes that must be stopped, or no model is made."""
    px_per_symbol: int | None = Field(default=None, ge=1, le=16)
    printer: str | None = None
    """Whose originals, in a data set with several printers."""
    calibration: Path | None = None
    """A folder that `cdplab calibrate` wrote. Without one, a rough calibration is made."""
    printer_dpi: float | None = Field(default=None, ge=72, le=4800)
    dots_per_symbol: int | None = Field(default=None, ge=1, le=16)
    seed: int = Field(default=0, ge=0)
    effort: Effort = Effort()


def must_stop(kind: str, against: Protection) -> bool:
    """By the template alone. Only an enrolled scan is asked to stop an imitation of its print."""
    return kind == PHOTOCOPY if against == "photocopy" else kind != IMITATION


def schedule(steps: int) -> dict[str, Any]:
    """The settings that make a network train for so many steps."""
    return {"epochs": EPOCHS, "steps_per_epoch": math.ceil(steps / EPOCHS)}
