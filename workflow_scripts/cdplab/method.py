"""What attacks and authenticators share: settings, what they need, and what they learn."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import ConfigDict, Field, PrivateAttr, model_serializer, model_validator
from pydantic.fields import FieldInfo

from cdplab.config.spec import Spec, explaining, unknown, validate
from cdplab.config.training import TrainingSpec, Width
from cdplab.deferred import devices, models, torch
from cdplab.errors import CdplabError
from cdplab.method_names import find_method, name_of
from cdplab.runtime import Runtime
from cdplab.seeds import Seed

if TYPE_CHECKING:
    from cdplab.storage.models import Model

# 4 GB for one layer of a network, and training holds many layers.
MAX_BATCH_VALUES = 2**30
OVERRIDABLE = {
    *("fit", "estimate", "score", "scorer", "suspect_map", "score_with_features"),
    *("printer_settings", "check_size", "check_count", "model_post_init"),
}


class Method(Spec):
    """Annotated class attributes are settings. What `fit` assigns to `self` is what it has learnt.

    A method asks for more than templates and scans by naming a further parameter, such as `fakes`.
    Its arguments are checked and made stacks before it sees them, and its results are checked too.
    """

    model_config = ConfigDict(serialize_by_alias=True)

    built_ins: ClassVar[str]
    """The package of the built-in methods of this kind."""
    offers: ClassVar[dict[str, tuple[str, ...]]]
    """The parameters that each of its functions may have. The first two, or one, it must have."""
    uses_torch: ClassVar[bool] = False
    """Whether its jobs get a GPU, as `self.device`, or else several threads."""

    seed: int = Field(default=0, ge=0)
    """Another seed gives it another random stream, on the same codes."""

    _name: str | None = PrivateAttr(None)
    _runtime: Runtime | None = PrivateAttr(None)
    _learnt: Any = PrivateAttr(None)
    _fitted: bool = PrivateAttr(False)
    _px_per_symbol: int | None = PrivateAttr(None)
    _dots_per_symbol: int = PrivateAttr(1)

    def using(
        self,
        runtime: Runtime | None = None,
        *,
        device: str | None = None,
        px_per_symbol: int | None = None,
        dots_per_symbol: int | None = None,
    ) -> Self:
        """A copy that computes on `device`, or that knows how its scans were printed and sampled.

        `runtime` is the random stream, device and checkpoint file of a job.
        """
        copy = self._copy()
        copy._runtime = runtime or self._runtime
        if device:
            copy._runtime = replace(copy._runtime or Runtime(Seed(0)), device=device)
        if px_per_symbol:
            copy._note_resolution(px_per_symbol)
        copy._dots_per_symbol = dots_per_symbol or self._dots_per_symbol
        return copy

    def with_settings(self, **changes: Any) -> Self:
        """A copy with these settings changed, which keeps what this has learnt."""
        kind = type(self)
        changed = validate(kind, self._settings() | changes, kind.__name__)
        return self._copy(**{name: getattr(changed, name) for name in kind.model_fields})

    def save(self, path: Path | str, provenance: Mapping[str, Any] | None = None) -> None:
        """Writes its settings and what it has learnt, as safetensors. Nothing is pickled."""
        self._check_fitted()
        described = {
            "settings": self.model_dump(mode="json"),
            "px_per_symbol": self._px_per_symbol,
            "dots_per_symbol": self._dots_per_symbol,
        }
        models.write_method(
            Path(path), described, self.learnt, self._state(), self._new(), provenance
        )

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """What `save` or an experiment wrote. A file never names code to run, so a method of your
        own is loaded through its own class."""
        settings = models.read_method_settings(Path(path))
        name = settings.pop("method")
        class_name = name.rpartition(":")[2]
        kind = cls if ":" in name else find_method(name, cls.built_ins)
        if not issubclass(kind, cls) or class_name not in (kind.__name__, name_of(kind)):
            raise CdplabError(f"{path} holds the method {name}, so {cls.__name__} can't load it.")
        return validate(kind, settings, str(path)).restored(path)

    def restored(self, model: Path | str | Model | None) -> Self:
        """A copy with these settings, and with what a model or its file holds, if there is one."""
        if model is None:
            return self
        copy, described = self._new().using(self._runtime), dict[str, Any]()
        copy._learnt, copy._fitted = model, True
        if isinstance(model, Path | str):
            described, copy._learnt, state = models.read_method(Path(model), copy)
            vars(copy).update(state)
        return copy.using(
            px_per_symbol=described.get("px_per_symbol") or self._px_per_symbol,
            dots_per_symbol=described.get("dots_per_symbol") or self._dots_per_symbol,
        )

    def generator(self, *purpose: str | int) -> Any:
        """A numpy generator at the start of this method's own random stream for `purpose`."""
        return self.runtime.seed.child(*purpose).generator()

    @property
    def runtime(self) -> Runtime:
        """Its random stream, the name of its device, and where training may keep a checkpoint."""
        runtime = self._runtime or Runtime(Seed(0))
        return replace(runtime, seed=runtime.seed.child(self.seed)) if self.seed else runtime

    @property
    def device(self) -> torch.device:
        """Where to compute: a job's own GPU, else any that torch can use, else the CPU."""
        return devices.choose_device(self.runtime.device)

    @property
    def px_per_symbol(self) -> int:
        """Of the scans that it was fitted to."""
        if self._px_per_symbol is None:
            name = type(self).__name__
            raise CdplabError(
                f"{name} can't tell the size of a symbol from scans alone. Call fit(templates, "
                f"scans) first, or give it, as in {name}().using(px_per_symbol=3)."
            )
        return self._px_per_symbol

    @px_per_symbol.setter
    def px_per_symbol(self, value: int) -> None:
        self._px_per_symbol = value

    @property
    def dots_per_symbol(self) -> int:
        """Printer dots along a symbol's side."""
        return self._dots_per_symbol

    @property
    def learnt(self) -> Model:
        """Where the built-in methods keep their arrays, and a network's training history."""
        return self._learnt or models.Model()

    @learnt.setter
    def learnt(self, model: Model) -> None:
        self._learnt = model

    # What the planner reads.

    @property
    def method(self) -> str:
        """As a config names it."""
        return self._name or name_of(type(self))

    @classmethod
    def named(cls, settings: Any, within: str = "", *, only_built_in: bool = False) -> Self:
        """The method that an entry of a config describes. `within` is its dotted path."""
        if isinstance(settings, cls):
            return settings
        place = f"{within}: " if within else ""
        if not isinstance(settings, dict):
            raise CdplabError(f"{place}expected 'key: value' settings, not {settings!r:.100}.")
        settings = dict(settings)
        name = settings.pop("method", None)
        try:
            kind = find_method(name, cls.built_ins, only_built_in)
        except CdplabError as error:
            raise CdplabError(f"{place}{error}") from None
        if not issubclass(kind, cls):
            raise CdplabError(f"{place}{name} has to be a subclass of cdplab.{cls.__name__}.")
        with explaining(kind, path=within):
            method = kind.model_validate(settings)
        method._name = name
        return method

    @classmethod
    def needs(cls, parameter: str) -> bool:
        """Whether one of its functions asks for this."""
        return any(parameter in _parameters(cls, function) for function in cls.offers)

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

    # How calls are checked.

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if not _takes_any(cls.__init__):
            raise CdplabError(
                f"{cls.__name__} needs no __init__. Declare each setting in the class, as in "
                "`power: float = 1.0`, and make anything else in fit or model_post_init(self, _)."
            )
        if "offers" not in vars(cls):  # as the base classes have it
            for name in filter(cls._is_reserved, [*vars(cls), *cls.model_fields]):
                raise CdplabError(f"{cls.__name__}.{name} hides one of cdplab's own. Rename it.")
        for name, offered in getattr(cls, "offers", {}).items():
            if not hasattr(function := getattr(cls, name), "is_checked"):
                _check_signature(cls, name, offered)
                setattr(cls, name, _checked(function, name))

    @classmethod
    def _is_reserved(cls, name: str) -> bool:
        """Whether the base classes have a function of this name, which isn't for overriding."""
        bases = [each for each in cls.__mro__ if "offers" in vars(each) or each is Method]
        kinds = FunctionType, classmethod, property
        is_theirs = any(isinstance(vars(each).get(name), kinds) for each in bases)
        return is_theirs and name not in OVERRIDABLE and not name.startswith("__")

    def _call(self, name: str, function: Callable[..., Any], /, *arrays: Any, **given: Any) -> Any:
        """Calls one of its own functions with as much of `given` as that asks for."""
        own, offered = inspect.signature(function).parameters, self.offers[name]
        asked = _parameters(type(self), name) if _takes_any(function) else own
        for key in offered[_required(offered) :]:
            if key not in asked:
                given.pop(key, None)
            elif given.get(key) is None:
                raise CdplabError(f"{type(self).__name__}.{name} needs {key}=... too.")
        return function(self, *arrays, **given)

    def _check_fitted(self) -> None:
        if self.learns() and not self._fitted:
            raise CdplabError(f"{type(self).__name__} has learnt nothing yet. Call fit first.")

    def _note_resolution(self, px_per_symbol: int) -> None:
        if self._fitted and self.learns() and self._px_per_symbol not in (None, px_per_symbol):
            raise CdplabError(
                f"{type(self).__name__} was fitted to scans of {self._px_per_symbol} px per "
                f"symbol, and these have {px_per_symbol}."
            )
        self._px_per_symbol = px_per_symbol

    def _fitting(self, fit: Callable[..., Any], pairs: Any, **given: Any) -> Self:
        # It counts as fitted meanwhile, so that `fit` can try it out.
        self._px_per_symbol, self._fitted = pairs.scans.px_per_symbol, True
        try:
            self._call("fit", fit, *pairs.arrays, **given)
        except BaseException:
            self._fitted = False
            raise
        return self

    # How pydantic treats it.

    if not TYPE_CHECKING:  # which would hide the typed settings

        def __init__(self, /, **settings):
            with explaining(type(self), type(self).__name__):
                super().__init__(**settings)

        __init__.__pydantic_base_init__ = True

    def __setattr__(self, name: str, value: Any) -> None:
        if name in Method.__private_attributes__:
            super().__setattr__(name, value)
        elif name in type(self).model_fields:
            raise CdplabError(
                f"{name} is a setting of {type(self).__name__}, and settings don't change. Keep "
                f"what fit learns under a name that the class doesn't declare, such as {name}_."
            )
        elif self._is_reserved(name) and name not in ("learnt", "px_per_symbol"):
            raise CdplabError(f"self.{name} is one of cdplab's own. Use another name.")
        else:
            object.__setattr__(self, name, value)

    def __eq__(self, other: object) -> bool:
        """By their settings, unless one has learnt something."""
        if self is other or type(self) is not type(other) or not isinstance(other, Method):
            return self is other
        return not (self._fitted or other._fitted) and self.model_dump() == other.model_dump()

    def __repr_args__(self) -> Any:
        return self._settings(exclude_defaults=True).items()

    def __str__(self) -> str:
        return repr(self)

    def _state(self) -> dict[str, Any]:
        """What it has assigned to itself."""
        kind = type(self)
        return {
            name: value
            for name, value in vars(self).items()
            if name not in kind.model_fields
            and not isinstance(getattr(kind, name, None), functools.cached_property)
        }

    def _copy(self, /, **fields: Any) -> Self:
        """Fitting the copy leaves this one as it is, even if that trains a network in place."""
        copy = self.model_copy(update=fields)
        for name in vars(self).keys() - type(self).model_fields.keys():
            del vars(copy)[name]
        vars(copy).update(deepcopy(self._state()))
        return copy

    def _new(self) -> Self:
        """As its constructor makes it."""
        new = type(self).model_validate(self._settings())
        new._name = self._name
        return new

    def _settings(self, **how: bool) -> dict[str, Any]:
        return {k: v for k, v in self.model_dump(**how).items() if k != "method"}  # type: ignore[arg-type]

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
        return {"method": self.method} | {k: v for k, v in dump(self).items() if k in known}


def _checked(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """Routes a call of `fit` through the base class's `_checked_fit`, and so on."""

    @functools.wraps(function)
    def checked(self: Method, *args: Any, **kwargs: Any) -> Any:
        return getattr(self, f"_checked_{name}")(function, *args, **kwargs)

    checked.is_checked = True  # type: ignore[attr-defined]
    return checked


def _check_signature(kind: type, name: str, offered: tuple[str, ...]) -> None:
    _, *parameters = inspect.signature(getattr(kind, name)).parameters.values()
    arrays = _required(offered)
    unmet = [
        each.name
        for each in parameters[arrays:]
        if each.name not in offered[arrays:]
        and each.default is each.empty
        and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if unmet or len(parameters) < arrays:
        optional = f", and any of {', '.join(offered[arrays:])}" * (len(offered) > arrays)
        raise CdplabError(
            f"{kind.__name__}.{name} takes self, {', '.join(offered[:arrays])}{optional}."
            + f" Nothing would give it {', '.join(unmet)}." * bool(unmet)
        )


def _required(offered: tuple[str, ...]) -> int:
    return offered.index("scans") + 1


def _takes_any(function: Callable[..., Any]) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values())


@functools.cache
def _parameters(kind: type, name: str) -> frozenset[str]:
    """Of a function, with those of the one that it overrides if it takes `**kwargs`."""
    found: set[str] = set()
    for function in (vars(each)[name] for each in kind.__mro__ if name in vars(each)):
        found |= inspect.signature(function).parameters.keys()
        if not _takes_any(function):
            break
    return frozenset(found)


class NeuralMethod(TrainingSpec, Method):
    """A method that `cdplab.learning.train` trains."""

    uses_torch = True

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
