"""Print and scan as one channel that draws each symbol's grey level independently."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cdplab.config.spec import Spec

GAUSSIAN_SHAPE = 2.0

Level = Annotated[float, Field(ge=0, le=255)]
Sigma = Annotated[float, Field(ge=0.1, le=255)]


class ChannelFamily(Spec):
    """Memoryless channels that differ only in how noisy they are."""

    family: Literal["lognormal", "generalised_gaussian"]
    """The distribution of a symbol's grey, before it is rounded and clipped to 0..255."""
    ink_level: Level = 50.0
    """Mean grey of an inked symbol."""
    paper_level: Level = 150.0
    """Mean grey of a blank symbol."""
    shape: float = Field(default=GAUSSIAN_SHAPE, ge=0.5, le=20)
    """Exponent of the generalised Gaussian: 1 is Laplace, 2 Gaussian, and more is flatter."""

    @model_validator(mode="after")
    def _is_a_channel(self) -> Self:
        if self.ink_level >= self.paper_level:
            raise ValueError("ink_level must be darker (lower) than paper_level.")
        if self.family == "lognormal" and self.ink_level < 1:
            raise ValueError("a lognormal channel needs an ink_level of at least 1.")
        if self.family == "lognormal" and self.shape != GAUSSIAN_SHAPE:
            raise ValueError("shape is a setting of the generalised_gaussian family only.")
        return self


class MemorylessSpec(ChannelFamily):
    """Takes the place of a printer, and needs no scanner."""

    kind: Literal["printer"] = "printer"
    sigma: Sigma
    """Standard deviation of the grey of either colour, in levels, for both families."""
