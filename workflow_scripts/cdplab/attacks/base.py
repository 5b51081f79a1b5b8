"""The classes that every attack derives from."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self

from pydantic import BeforeValidator, Field, SerializeAsAny

from cdplab.config.spec import Devices, Name
from cdplab.config.training import Count
from cdplab.deferred import images, np
from cdplab.errors import CdplabError
from cdplab.method import Method, NeuralMethod

if TYPE_CHECKING:
    from cdplab.images import Patterns, Pixels
    from cdplab.method_calls import Call


class Attack(Method):
    """Estimates templates from scans of their prints. Define `estimate` and, to learn, `fit`.

    `fit` may ask for `validation`: (templates, scans) of codes that it doesn't train on.
    """

    built_ins = "cdplab.attacks"
    offers: ClassVar = {"fit": ("templates", "scans", "validation"), "estimate": ("scans",)}
    keeps_the_grid: ClassVar[bool] = True
    """Whether each of its cells is a symbol, so that an estimate can stand in for a template."""

    fake_printers: Devices | None = None
    """The printers that reprint for this attack, if not the experiment's `fake_printers`."""
    scanner: str | None = None
    """The scanner that this attack uses, if not `attacker_scanner`."""
    prints: int = Field(default=1, ge=1, le=32)
    """Prints of each code whose scans it averages, in training too."""
    training_codes: Count | None = None
    """Pairs to learn from; `null` takes all of the `attacker` split that validation leaves."""
    training_printers: Devices | None = None
    """For an attacker without the defender's printer: it learns on the first of these that isn't
    that printer."""
    validation_codes: Count = 2
    """Pairs held back from the end of the `attacker` split, to choose the best epoch."""

    def fit(self, templates: Patterns, scans: Pixels, *args: Any, **kwargs: Any) -> Self:
        """Learns from the attacker's own templates and their scans, and notes `px_per_symbol`."""
        return self

    def estimate(self, scans: Pixels) -> Patterns:
        """(codes, rows, columns), True for ink: a cell for each symbol if it `keeps_the_grid`."""
        raise CdplabError(f"{type(self).__name__} has to define estimate(self, scans).")

    @property
    def can_swap_roles(self) -> bool:
        """Whether its estimate, made from one print, can stand in the place of a template."""
        return self.keeps_the_grid and self.prints == 1

    @classmethod
    def _idle_settings(cls) -> Collection[str]:
        idle = [] if cls.learns() else ["training_codes", "training_printers"]
        return idle if cls.needs("validation") else [*idle, "validation_codes"]

    def _checked_fit(
        self, fit: Call, templates: Any, scans: Any, validation: Any = None, **given: Any
    ) -> Self:
        pairs = images.paired(templates, scans)
        if validation is not None:
            if not isinstance(validation, tuple | list) or len(validation) != 2:
                raise CdplabError(f"{fit}: validation is a pair, (templates, scans).")
            validation = images.paired(*validation, like=pairs).arrays
        elif fit.asks_for("validation"):
            pairs, held_back = pairs.holding_back(self.validation_codes)
            validation = held_back.arrays
        return self._fit_with(fit, pairs, validation=validation, **given)

    def _checked_estimate(self, estimate: Call, scans: Any, **given: Any) -> Any:
        self._check_fitted()
        stack = images.as_scans(scans, self.px_per_symbol)
        self._check_unambiguous(stack.pixels.shape[1:])
        patterns, (rows, columns) = images.as_array(estimate(stack.pixels, **given)), stack.symbols
        is_finer = patterns.ndim == 3 and not self.keeps_the_grid
        cells = max(patterns.shape[-1] // columns, 1) if is_finer else 1
        shape = len(stack), rows * cells, columns * cells
        if patterns.dtype != np.bool_ or patterns.shape != shape:
            raise CdplabError(
                f"{estimate} has to return booleans, True for ink, of shape "
                f"{(len(stack), rows, columns)}. It returned {patterns.dtype} of shape "
                f"{patterns.shape}. For several cells to a symbol, set keeps_the_grid = False."
            )
        return patterns[0] if images.is_one(scans) else patterns

    def _check_unambiguous(self, size_px: tuple[int, ...]) -> None:
        """Scans alone don't tell codes of another size from the same codes on another scanner."""
        if not (symbols := self._status.symbols):
            return
        (rows, columns), own = symbols, self.px_per_symbol
        if (k := size_px[1] // columns) != own and size_px == (rows * k, columns * k):
            raise CdplabError(
                f"{type(self).__name__} is for scans of {own} px per symbol, and these look like "
                f"its codes of {columns} by {rows} symbols at {k}. If they are codes of another "
                f"size at {own}, say so with .using(px_per_symbol={own})."
            )


class Reprint(Attack):
    """Starts from another attack's estimate, and tunes how it is reprinted.

    `fit` may ask for `validation`; for `channel`, the printer of the fakes with the attacker's
    scanner; and for the fitted `estimator`. One that asks for `detector`, a copy of the `target`,
    or for `verifier`, that printer with the verifier's scanner, is an adaptive attack. It defines
    `estimate` to choose the dots itself, or else `printer_settings`.
    """

    offers: ClassVar = Attack.offers | {
        "fit": (*Attack.offers["fit"], "channel", "estimator", "detector", "verifier")
    }
    keeps_the_grid = False
    builds_on: ClassVar[type[Attack]] = Attack
    """The class that its estimator has to be of."""

    estimator: Name = "compact"
    """The attack that it builds on, whose scanner, prints and training pairs it shares."""
    target: Name = "correlation"
    """The authenticator that it has a copy of: a `correlation`, `synthetic_reference`, `mismatch`,
    `resnet18`, or any other with a `scorer`."""

    def printer_settings(self) -> dict[str, float]:
        """The settings of the reprinter that it has learnt to change."""
        return {}

    @classmethod
    def is_adaptive(cls) -> bool:
        return cls.needs("detector") or cls.needs("verifier")

    @classmethod
    def _idle_settings(cls) -> Collection[str]:
        shared = ["scanner", "prints", "training_codes", "training_printers", "validation_codes"]
        return shared if cls.is_adaptive() else [*shared, "target"]


class NeuralAttack(NeuralMethod, Attack):
    """An attack that trains a network on patches."""

    augment: bool = False
    """Mirrors and transposes patches at random. Turn it off for devices whose axes differ much."""


AnyAttack = Annotated[SerializeAsAny[Attack], BeforeValidator(lambda entry: Attack.named(entry))]
"""A field that takes an entry of a config's `attacks`."""
