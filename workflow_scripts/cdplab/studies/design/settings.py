"""The design question: what a code has to achieve, and how much evidence to gather."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.config.spec import OneOrMore, Spec

# With no error in n codes, the rate is under about 3 / n at 95% confidence.
CODES_PER_RATE = 3
FURTHEST_EXTRAPOLATION = 1000

Threat = Literal["single_print", "multi_print", "adaptive"]
Threats = Annotated[list[Threat], OneOrMore, Field(min_length=1)]
Share = Annotated[float, Field(ge=0, le=0.9)]


class Drift(NamedTuple):
    """Factors by which conditions differ from those that a model was made under."""

    dot_gain: float = 1.0
    focus: float = 1.0
    noise: float = 1.0

    def of_printer(self, printer: PrinterSpec) -> dict[str, float]:
        """The settings that change."""
        # More ink in a dot is the same as a lower level at which ink covers the paper.
        return {name: getattr(printer, name) / self.dot_gain for name in ("threshold", "softness")}

    def of_scanner(self, scanner: ScannerSpec) -> dict[str, float]:
        return {"blur_um": scanner.blur_um * self.focus, "noise_sd": scanner.noise_sd * self.noise}


NO_DRIFT = Drift()


class DriftSpec(Spec):
    """How far each condition is pushed, either way, as a share of its value. 0 leaves it out."""

    dot_gain: Share = 0.1
    """The ink that the defender's printer puts in each dot."""
    focus: Share = 0.25
    """The blur of the verifier's optics."""
    noise: Share = 0.5
    """The noise of the verifier's sensor."""

    def drifts(self) -> dict[tuple[str, float], Drift]:
        """One at a time, by the condition and its signed share."""
        pushes = [(name, sign * share) for name, share in self if share for sign in (-1, 1)]
        return {(name, share): Drift(**{name: 1 + share}) for name, share in pushes}


class DesignSpec(Spec):
    """Asks for the smallest code of the experiment that meets a target, and confirms it."""

    p_miss: float = Field(default=0.01, gt=0, le=0.5)
    """The most originals that may be rejected, as a share."""
    p_fa: float = Field(default=0.001, gt=0, le=0.5)
    """The most fakes of any one kind that may be accepted, as a share."""
    threats: Threats | None = None
    """The threat models whose attacks count; `null` counts every attack."""
    attempts: int = Field(default=3, ge=1, le=20)
    """The most designs to try on fresh codes, for each printer and verifier."""
    most_codes: int = Field(default=100_000, ge=100, le=10_000_000)
    """The most fresh codes for one rate. A target that needs more is judged by extrapolation."""
    drift: DriftSpec = Field(default_factory=DriftSpec)
    """The changes that the chosen model and threshold are put through."""
    most_prints: int = Field(default=5, ge=1, le=32)
    """The most prints of one code that the attacker tries averaging."""
    robustness_codes: int = Field(default=1000, ge=50, le=1_000_000)
    """Fresh codes for each drift, and for each number of prints."""

    @field_validator("p_miss", "p_fa", mode="before")
    @classmethod
    def _can_be_shown(cls, rate: Any) -> Any:
        if rate in (0, "0", "0.0"):
            raise ValueError(
                "a target of 0 is impossible: no number of codes can show that an error never "
                "happens. Give the share that you can bear, such as 0.001 for 0.1%."
            )
        if isinstance(rate, str) and rate.endswith("%"):
            raise ValueError(f"give a share, such as 0.001 for 0.1%, not '{rate}'.")
        return rate

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        measurable = CODES_PER_RATE / self.most_codes
        for name, rate in {"p_miss": self.p_miss, "p_fa": self.p_fa}.items():
            if rate < measurable / FURTHEST_EXTRAPOLATION:
                raise ValueError(
                    f"a {name} of {rate:g} is impossible to show. It takes at least "
                    f"{CODES_PER_RATE / rate:.2g} codes, and most_codes is {self.most_codes:,}. "
                    f"Those can measure {measurable:.2g}, and no extrapolation is trusted below "
                    f"{measurable / FURTHEST_EXTRAPOLATION:.2g}. Raise the target or most_codes."
                )
        return self
