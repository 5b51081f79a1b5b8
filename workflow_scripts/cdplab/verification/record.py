"""What an enrolment decided and measured. None of it names or shows a code."""

from typing import Annotated, Literal

from pydantic import Field

from cdplab.config.authenticators import AuthenticatorSpec
from cdplab.config.spec import Fraction, Spec
from cdplab.verification.quality import Gate
from cdplab.verification.settings import Protection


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
    """By score: the model's, and correlation."""
    with_enrolled: Rate | None = None
    """Those that also pass for the enrolled print, where that was tried."""


class Findings(Spec):
    codes: dict[str, int]
    """How many originals served for `training`, `validation` and the `threshold`."""
    pretrained: bool
    miss_rate_interval: tuple[float, float]
    """Where the miss rate of this very threshold lies, with 95% confidence."""
    refused: int
    """The held-out originals that the gate stopped."""
    outliers: int = 0
    """The originals that were left out as damaged or unlike the others."""
    worst_aucs: dict[str, float] = Field(default={}, exclude=True)
    """Only in version 1, which chose among several scores."""
    attacker_ber: float
    simulated_originals: Rate
    """Those that reach the threshold: a check of the simulator."""
    trials: list[Trial]
    notes: list[str]


class SamePrintRule(Spec):
    """The comparison with an item's enrolled scan."""

    threshold: float
    rescans: int
    """The real prints that were scanned twice to set it."""
    missed: int
    """Those of them that fall short of it."""
    fake_below: float | None = None
    """From here to the threshold, an imitation can't be told from a poor capture of the print."""


class Doubts(Spec):
    """When a capture that isn't shown to be genuine isn't shown to be a fake either."""

    usual: Gate
    """The originals' own range, without the drift that the record's gate allows."""
    fake_below: float
    """Damage or an unusual capture can bring an original's score down this far."""
    least_legibility: float
    least_in_solid_areas: tuple[float, float] | None = None
    """The lowest score of an original within solid paper, and within solid ink."""

    def is_speckled(self, in_solid_areas: tuple[float, float]) -> bool:
        limits = self.least_in_solid_areas or in_solid_areas
        return any(score < least for score, least in zip(in_solid_areas, limits, strict=True))


class Record(Spec):
    symbols: tuple[int, int]
    """Rows and columns."""
    px_per_symbol: Annotated[int, Field(ge=1, le=16)]
    method: Literal["mismatch", "synthetic_reference", "codebook", "correlation"]
    """Any but the first is from version 1."""
    threshold: float
    miss_rate: Fraction
    """The share of fresh originals that is expected not to be called genuine, at most."""
    gate: Gate
    same_print: SamePrintRule
    scores: dict[str, AuthenticatorSpec]
    """That of `method`, and the mismatch detector, which draws the maps."""
    findings: Findings
    doubts: Doubts | None = None
    """None in version 1."""
    against: Protection = "one-print"
    needs_enrolled: bool = False
    """Whether fakes pass unless they are compared with the item's enrolled scan."""
