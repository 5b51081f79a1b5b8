"""The `theory` section of an experiment: error rates and games on memoryless channels."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cdplab.config.devices import ChannelFamily, MemorylessSpec, Sigma
from cdplab.config.spec import Name, Spec

SymbolCount = Annotated[int, Field(ge=2, le=1_000_000)]
MissRate = Annotated[float, Field(ge=1e-30, le=0.25)]
Ratio = Annotated[float, Field(ge=0.01, le=10)]
Levels = Literal["grey", "binary"]

# Each pair of choices in a binary game is solved exactly, in time that grows with the symbols.
MAX_BINARY_GAME_SYMBOLS = 10**9


class Grid(Spec):
    """Evenly spaced values, with both ends."""

    low: float
    high: float
    points: int = Field(ge=2, le=101)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.low >= self.high:
            raise ValueError("low must be less than high.")
        return self


class SigmaGrid(Grid):
    low: Sigma
    high: Sigma


class RatioGrid(Grid):
    low: Ratio
    high: Ratio


class CaseSpec(Spec):
    """A pair of channels whose error rates are tabulated."""

    defender: MemorylessSpec
    """The channel of originals, through which the opponent also reads them."""
    opponent: MemorylessSpec | None = None
    """The channel that fakes are reprinted on; `null` is the defender's."""
    symbols: SymbolCount | None = None
    """Replaces the section's `symbols`."""
    miss_rate: MissRate | None = None
    """Replaces the section's `miss_rate`."""


class GameSpec(ChannelFamily):
    """The defender picks a sigma in this family; the opponent sees it, and picks one too."""

    levels: Levels = "grey"
    """Whether the defender tests grey levels or the binarised code."""
    defender_sigma: SigmaGrid = SigmaGrid(low=20, high=100, points=41)
    """The defender's choices."""
    sigma_ratio: RatioGrid = RatioGrid(low=0.5, high=1.3, points=41)
    """The opponent's choices, as multiples of the defender's sigma."""


class TheorySpec(Spec):
    """What the best possible test achieves on memoryless channels."""

    symbols: SymbolCount = 2000
    """Symbols in a whole code (not along its side)."""
    ink_share: float = Field(default=0.5, ge=0.01, le=0.99)
    """Share of them that is inked."""
    miss_rate: MissRate = 1e-6
    """Share of originals that each test rejects."""
    importance_samples: int = Field(default=20_000, ge=100, le=1_000_000)
    """Codes drawn for each estimate by importance sampling."""
    monte_carlo_samples: int = Field(default=100_000, ge=100, le=5_000_000)
    """Originals, and as many fakes, drawn where that is enough to count both kinds of error."""
    channels: dict[Name, CaseSpec] = Field(min_length=1, max_length=32)
    """The cases of `theory.csv`, by name."""
    games: dict[Name, GameSpec] = Field(default_factory=dict, max_length=8)
    """The games of `minimax.csv`, by name."""

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        binary = [game for game in self.games.values() if game.levels == "binary"]
        pairs = sum(game.defender_sigma.points * game.sigma_ratio.points for game in binary)
        if pairs * self.symbols > MAX_BINARY_GAME_SYMBOLS:
            raise ValueError(
                f"binary games have {pairs:,} pairs of choices, and {self.symbols:,} symbols allow "
                f"at most {MAX_BINARY_GAME_SYMBOLS // self.symbols:,}. Lower their points."
            )
        return self
