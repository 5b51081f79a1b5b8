"""What an enrolment decided and measured. None of it names or shows a code."""

from typing import Annotated, Literal

from pydantic import Field

from cdplab.config.authenticators import AuthenticatorSpec
from cdplab.config.spec import Fraction, Spec
from cdplab.verification.quality import Gate


class Rate(Spec):
    """A count out of a total, with the 95% interval of its share."""

    count: int
    total: int
    low: float
    high: float

    @property
    def share(self) -> float:
        return self.count / self.total


class Trial(Spec):
    """How many fakes of one kind passed."""

    kind: str
    simulated: bool
    passed: dict[str, Rate]
    """By score: the chosen one, and correlation."""


class Findings(Spec):
    codes: dict[str, int]
    """How many originals served for `training`, `validation` and the `threshold`."""
    pretrained: bool
    miss_rate_interval: tuple[float, float]
    """Where the miss rate of this very threshold lies, with 95% confidence."""
    refused: int
    """The held-out originals that the gate stopped."""
    worst_aucs: dict[str, float]
    """For each score, against the kind of fake that it told apart worst."""
    attacker_ber: float
    simulated_originals: Rate
    """Those that reach the threshold: a check of the simulator."""
    trials: list[Trial]
    notes: list[str]


class SamePrintRule(Spec):
    """The comparison with an item's enrolled scan."""

    threshold: float
    rescans: int
    """The real prints that were scanned twice to set it. With none, it is a rule of thumb."""
    missed: int
    """Those of them that fall short of it."""


class Record(Spec):
    symbols: tuple[int, int]
    """Rows and columns."""
    px_per_symbol: Annotated[int, Field(ge=1, le=16)]
    method: Literal["mismatch", "synthetic_reference", "codebook", "correlation"]
    threshold: float
    miss_rate: Fraction
    """The share of fresh originals that is expected not to be called genuine, at most."""
    gate: Gate
    same_print: SamePrintRule
    scores: dict[str, AuthenticatorSpec]
    """That of `method`, and the mismatch detector, which draws the maps."""
    findings: Findings
