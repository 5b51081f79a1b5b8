"""The design of the codes."""

import math
from typing import Self

from pydantic import Field, model_validator

from cdplab.config.spec import Fraction, Spec

# A print is rendered whole, at 64 samples per dot. This side needs about 2 GB.
MAX_DOTS_PER_SIDE = 1024


class TemplateSpec(Spec):
    """Square codes of independent random symbols."""

    symbols: int = Field(default=64, ge=8, le=MAX_DOTS_PER_SIDE)
    """Symbols along a side."""
    ink_density: Fraction = 0.5
    """Probability that a symbol is inked."""
    density_tolerance: float | None = Field(default=None, ge=0, lt=1)
    """Holds each code's share of ink this close to `ink_density`: 0.02 gives 48 to 52%."""
    dots_per_symbol: int = Field(default=1, ge=1, le=16)
    """Printer dots along a symbol's side."""

    @property
    def inked_symbols(self) -> range:
        """The numbers of inked symbols that a code may have."""
        total = self.symbols**2
        slack = 1.0 if self.density_tolerance is None else self.density_tolerance
        # Rounded first, or 0.48 * 10000 would exclude 4800.
        fewest = math.ceil(round((self.ink_density - slack) * total, 6))
        most = math.floor(round((self.ink_density + slack) * total, 6))
        return range(max(fewest, 0), min(most, total) + 1)

    @model_validator(mode="after")
    def _can_be_made(self) -> Self:
        if self.symbols * self.dots_per_symbol > MAX_DOTS_PER_SIDE:
            raise ValueError(f"symbols times dots_per_symbol must be at most {MAX_DOTS_PER_SIDE}")
        if not self.inked_symbols:
            raise ValueError("no whole number of symbols is within density_tolerance: raise it")
        return self
