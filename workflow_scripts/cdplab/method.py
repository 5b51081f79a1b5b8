"""What attacks and authenticators share: settings, what they need, and what they learn.

method_names finds the class that a config names, method_calls checks the calls of its functions,
and method_state keeps track of what it has learnt.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import ConfigDict, Field, PrivateAttr, model_serializer, model_validator
from pydantic.fields import FieldInfo

from cdplab.config.spec import Spec, explaining, unknown, validate
from cdplab.config.training import TrainingSpec, Width
from cdplab.deferred import devices, models
from cdplab.errors import CdplabError
from cdplab.method_calls import PLANNED, Call, check_subclass, is_reserved, parameters
from cdplab.method_names import check_survives, find_method, from_config, name_of
from cdplab.method_state import Status, attributes, copied, pass_on, start_afresh
from cdplab.runtime import Runtime

if TYPE_CHECKING:
    import numpy as np
    import torch

    from cdplab.images import Pairs
    from cdplab.storage.models import Model

# 4 GB for one layer of a network, and training holds many layers.
MAX_BATCH_VALUES = 2**30


class Method(Spec):
    """Annotated class attributes are settings. What `fit` assigns to `self` is what it has learnt.

    A method asks for more than templates and scans by naming a further parameter, such as `fakes`.
    Its arguments are checked and made stacks before it sees them, and its results are checked too.
    """

    model_config = ConfigDict(
        serialize_by_alias=True,
        validate_default=True,
        ignored_types=(int, float, str, tuple, type(None)),  # so a class may have plain constants
    )

    built_ins: ClassVar[str]
    """The package of the built-in methods of this kind."""
    offers: ClassVar[dict[str, tuple[str, ...]]] = {}
    """The parameters that each of its functions may have. Those up to `scans` it must have."""
    uses_torch: ClassVar[bool] = False
    """Whether its jobs get a GPU, as `self.device`, or else several threads."""

    seed: int = Field(default=0, ge=0)
    """Another seed gives it another random stream, on the same codes."""

    _status: Status = PrivateAttr(default_factory=Status)

    def using(
        self,
        runtime: Runtime | None = None,
        *,
        device: str | torch.device | None = None,
        px_per_symbol: int | None = None,
        dots_per_symbol: int | None = None,
        symbols: tuple[int, int] | None = None,
    ) -> Self:
        """A copy that computes on `device`, or that knows how its scans were printed and sampled.

        With the codes' rows and columns as `symbols`, an attack refuses their scans at another
        resolution. `runtime` is the random stream, device and checkpoint file of a job.
        """
        if not isinstance(runtime := runtime or self._status.runtime, Runtime):
            raise CdplabError("using takes keywords: device='cpu', or px_per_symbol=3.")
        for size in (px_per_symbol, dots_per_symbol):
            if size is not None and not (isinstance(size, Integral) and size > 0):
                raise CdplabError(f"A symbol has a whole number of px and of dots, not {size!r}.")
        copy = copied(self)
        copy._note(
            runtime=replace(runtime, device=str(device)) if device else runtime,
            dots_per_symbol=int(dots_per_symbol or self.dots_per_symbol),
        )
        if px_per_symbol:
            copy._note_resolution(int(px_per_symbol))
            copy._note(symbols=symbols)
        return copy

    def with_settings(self, **changes: Any) -> Self:
        """A copy with these settings changed, which keeps what this has learnt."""
        changed = validate(type(self), self._settings() | changes, type(self).__name__)
        pass_on(self, changed)
        return changed

    def save(self, path: Path | str, provenance: Mapping[str, Any] | None = None) -> None:
        """Writes its settings and what it has learnt, as safetensors. Nothing is pickled."""
        self._check_fitted()
        check_survives(self)
        described = {
            "settings": self.model_dump(mode="json"),
            "px_per_symbol": self._status.px_per_symbol,
            "dots_per_symbol": self.dots_per_symbol,
            "symbols": self._status.symbols,
        }
        models.write_method(
            Path(path), described, self.learnt, attributes(self), self._new(), provenance or {}
        )

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """What `save` or an experiment wrote. A file never names code to run, so a method of your
        own is loaded through its own class."""
        stored = models.StoredMethod(Path(path))
        name = (settings := stored.settings()).pop("method")
        kind = cls if ":" in name else find_method(name, cls.built_ins)[0]
        is_named = name.rpartition(":")[2].strip() in (kind.__name__, name_of(kind))
        if not (is_named and issubclass(kind, cls)):
            raise CdplabError(f"{path} holds the method {name}, so {cls.__name__} can't load it.")
        return validate(kind, settings, str(path))._with(stored)

    def restored(self, model: Path | str | Model | None) -> Self:
        """A copy with these settings, and with what a model or its file holds, if there is one."""
        if model is None:
            return self
        if isinstance(model, Path | str):
            return self._new()._with(models.StoredMethod(Path(model)))
        return self._new()._note(fitted=True, learnt=model)

    def generator(self, *purpose: str | int) -> np.random.Generator:
        """A numpy generator at the start of this method's own random stream for `purpose`."""
        return self.runtime.seed.child(*purpose).generator()

    @property
    def runtime(self) -> Runtime:
        """Its random stream, the name of its device, and where training may keep a checkpoint."""
        runtime = self._status.runtime
        return replace(runtime, seed=runtime.seed.child(self.seed)) if self.seed else runtime

    @property
    def device(self) -> torch.device:
        """Where to compute: a job's own GPU, else any that torch can use, else the CPU."""
        return devices.choose_device(self.runtime.device)

    @property
    def px_per_symbol(self) -> int:
        """Of the scans that it was fitted to."""
        if self._status.px_per_symbol is None:
            name = type(self).__name__
            raise CdplabError(
                f"{name} can't tell the size of a symbol from scans alone. Call fit(templates, "
                f"scans) first, or give it, as in {name}().using(px_per_symbol=3)."
            )
        return self._status.px_per_symbol

    @px_per_symbol.setter
    def px_per_symbol(self, value: int) -> None:
        self._note(px_per_symbol=int(value))

    @property
    def dots_per_symbol(self) -> int:
        """Printer dots along a symbol's side."""
        return self._status.dots_per_symbol

    @property
    def learnt(self) -> Model:
        """Where the built-in methods keep their arrays, and a network's training history."""
        if self._status.learnt is None:
            self._note(learnt=models.Model())
        return self._status.learnt  # type: ignore[return-value]

    @learnt.setter
    def learnt(self, model: Model) -> None:
        if not isinstance(model, models.Model):
            raise CdplabError("self.learnt is one of cdplab's own. Use another name.")
        self._note(learnt=model)

    # What the planner reads.

    @property
    def method(self) -> str:
        """As a config names it."""
        return self._status.name or name_of(type(self))

    @classmethod
    def named(cls, settings: Any, within: str = "", *, only_built_in: bool = False) -> Self:
        """The method that an entry of a config describes. `within` is its dotted path."""
        if isinstance(settings, cls):
            return settings
        return from_config(cls, settings, within, only_built_in)

    @classmethod
    def needs(cls, parameter: str) -> bool:
        """Whether one of its functions asks for this."""
        functions = [name for name in PLANNED if name in cls.offers]
        return any(parameter in parameters(cls, name, cls) for name in functions)

    @classmethod
    def learns(cls) -> bool:
        return cls.has("fit")

    @classmethod
    def has(cls, function: str) -> bool:
        """Whether it defines this function, which its base class only describes."""
        base = next(each for each in reversed(cls.__mro__) if function in vars(each))
        return inspect.unwrap(getattr(cls, function)) is not inspect.unwrap(vars(base)[function])

    @classmethod
    def settings(cls) -> dict[str, FieldInfo]:
        idle = cls._idle_settings()
        return {name: field for name, field in super().settings().items() if name not in idle}

    def check_size(self, symbols: int, px_per_symbol: int) -> None:
        """Refuses, before any job starts, codes that are too large for it."""

    def check_count(self, scans: int) -> None:
        """Refuses likewise to learn from too many scans."""

    # Its status.

    def _note(self, **changes: Any) -> Self:
        super().__setattr__("_status", replace(self._status, **changes))
        return self

    def _note_resolution(self, px_per_symbol: int) -> None:
        if px_per_symbol == (known := self._status.px_per_symbol):
            return
        if known and self._status.fitted and self.learns():
            raise CdplabError(
                f"{type(self).__name__} was fitted to scans of {known} px per symbol, and these "
                f"have {px_per_symbol}."
            )
        self._note(px_per_symbol=px_per_symbol)

    def _check_fitted(self) -> None:
        if not self._status.fitted and self.learns():
            raise CdplabError(f"{type(self).__name__} has learnt nothing yet. Call fit first.")

    def _fit_with(self, fit: Call, pairs: Pairs, **given: Any) -> Self:
        is_nested = self._status.fitting  # as a call of super().fit is
        if self._status.fitted and not is_nested:
            start_afresh(self)
        # It counts as fitted meanwhile, so that `fit` can try it out.
        self._note(fitted=True, fitting=True, px_per_symbol=pairs.scans.px_per_symbol, symbols=None)
        before = deepcopy(self._settings())
        try:
            fit(*pairs.arrays, **given)
            for name, value in self._settings().items():
                if value != before[name]:
                    raise self._setting_changed(name)
        except BaseException:
            self._note(fitted=False)
            raise
        finally:
            self._note(fitting=is_nested)
        return self._note(after_fit=frozenset(vars(self)), symbols=pairs.scans.symbols)

    def _new(self) -> Self:
        """With its settings and runtime, but as its constructor makes it."""
        new = validate(type(self), self._settings(), type(self).__name__)
        return new._note(**vars(self._status) | {"fitted": False, "fitting": False, "learnt": None})

    def _with(self, stored: models.StoredMethod) -> Self:
        self._note(fitted=True, learnt=stored.learnt, **stored.resolution)
        stored.give_attributes(self)
        return self._note(after_fit=frozenset(vars(self)))

    # What a subclass may not do.

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        check_subclass(cls)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in type(self).model_fields:
            raise self._setting_changed(name)
        if is_reserved(type(self), name) and name not in ("learnt", "px_per_symbol"):
            raise CdplabError(f"self.{name} is one of cdplab's own. Use another name.")
        object.__setattr__(self, name, value)

    def _setting_changed(self, name: str) -> CdplabError:
        return CdplabError(
            f"{name} is a setting of {type(self).__name__}, and settings don't change. Keep what "
            f"fit learns under a name that the class doesn't declare, such as {name}_."
        )

    # How pydantic treats it.

    if not TYPE_CHECKING:  # which would hide the typed settings

        def __init__(self, /, **settings):
            with explaining(type(self), type(self).__name__):
                super().__init__(**settings)

        __init__.__pydantic_base_init__ = True

    def __eq__(self, other: object) -> bool:
        """By their settings, unless one has learnt something."""
        if self is other or type(self) is not type(other) or not isinstance(other, Method):
            return self is other
        has_learnt = self._status.fitted or other._status.fitted
        return not has_learnt and self.model_dump() == other.model_dump()

    def __repr_args__(self) -> Any:
        return self._settings(exclude_defaults=True).items()

    def __str__(self) -> str:
        return repr(self)

    def _settings(self, **how: Any) -> dict[str, Any]:
        return {key: value for key, value in self.model_dump(**how).items() if key != "method"}

    @classmethod
    def _idle_settings(cls) -> Collection[str]:
        """Those of its base class that only other methods have a use for."""
        return ()

    @model_validator(mode="before")
    @classmethod
    def _refuse_idle_settings(cls, settings: Any) -> Any:
        for key in cls._idle_settings() if isinstance(settings, dict) else ():
            if key in settings:
                raise ValueError(unknown("setting", key, cls.settings()))
        return settings

    @model_serializer(mode="wrap")
    def _with_name(self, dump: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        known = self.settings()
        settings = {key: value for key, value in dump(self).items() if key in known}
        for key, value in settings.items():
            # A set's order differs from process to process, and so would a job's identity.
            if isinstance(value, list) and isinstance(vars(self).get(key), set | frozenset):
                value.sort(key=str)
        return {"method": self.method} | settings


class NeuralMethod(TrainingSpec, Method):
    """A method that `cdplab.learning.train` trains."""

    uses_torch = True
    stem_stride: ClassVar[int] = 1
    """Of its first layer. A job's memory and time are estimated from what that leaves."""

    width: Width = 32
    """Channels in each layer."""

    def sample_side(self, symbols: int, px_per_symbol: int) -> tuple[str, int]:
        """The setting that sizes a training sample, and the side of the network's widest layer."""
        return "crop_symbols", min(getattr(self, "crop_symbols", symbols), symbols)

    def check_size(self, symbols: int, px_per_symbol: int) -> None:
        setting, side = self.sample_side(symbols, px_per_symbol)
        if (values := self.batch_size * self.width * side**2) > MAX_BATCH_VALUES:
            raise CdplabError(
                f"a batch of {self.batch_size:,} at {side} x {side} and a width of "
                f"{self.width} has {values:,} values in one layer, and at most "
                f"{MAX_BATCH_VALUES:,} are allowed. Lower batch_size, width or {setting}."
            )
