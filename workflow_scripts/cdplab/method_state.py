"""What a method holds besides its settings: cdplab's notes on it, and its own attributes."""

from __future__ import annotations

import functools
import pickle
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from cdplab.runtime import Runtime
from cdplab.seeds import Seed

if TYPE_CHECKING:
    from cdplab.method import Method
    from cdplab.storage.models import Model

SomeMethod = TypeVar("SomeMethod", bound="Method")


@dataclass(frozen=True)
class Status:
    """All in one attribute, which leaves a subclass free to use names such as `_fitted`."""

    name: str | None = None
    """As a config gave it."""
    module: str | None = None
    """The one in that name, which may only import the class."""
    runtime: Runtime = Runtime(Seed(0))  # noqa: RUF009 - it is frozen
    px_per_symbol: int | None = None
    dots_per_symbol: int = 1
    symbols: tuple[int, ...] | None = None
    """Of the codes that `px_per_symbol` was read from, unless the caller has stated that since."""
    fitted: bool = False
    fitting: bool = False
    learnt: Model | None = None
    after_fit: frozenset[str] = frozenset()
    """The names of its attributes then."""


def attributes(method: Method) -> dict[str, Any]:
    """What it has assigned to itself, or may have changed in place.

    A cached property counts if `fit` used it, since that may be the network that it trained.
    """
    kind, after_fit = type(method), method._status.after_fit
    private = {
        name: value
        for name, value in (method.__pydantic_private__ or {}).items()
        if name != "_status" and value is not kind.__private_attributes__[name].default
    }
    return private | {
        name: value
        for name, value in vars(method).items()
        if name not in kind.model_fields
        and (
            name in after_fit
            or not isinstance(getattr(kind, name, None), functools.cached_property)
        )
    }


def copied(method: SomeMethod) -> SomeMethod:
    """Fitting the copy leaves this one as it is, even if that trains a network in place."""
    copy = method.model_copy()
    for name in vars(method).keys() - type(method).model_fields.keys():
        del vars(copy)[name]
    vars(copy).update(deepcopy(attributes(method)))
    return copy


def start_afresh(method: Method) -> None:
    """Or a second `fit` would go on training the network that the constructor made."""
    new = method._new()
    for name in vars(method).keys() - type(method).model_fields.keys():
        if isinstance(getattr(type(method), name, None), functools.cached_property):
            del vars(method)[name]
    vars(method).update(attributes(new))


def pass_on(method: Method, heir: Method) -> None:
    """Gives what it has learnt to a new method with other settings.

    What the constructor makes of the settings, and `fit` left alone, `heir` has made for itself.
    """
    new, has_learnt = method._new(), method.learns() and method._status.fitted
    for name, value in attributes(method).items():
        try:
            is_own = name not in vars(new) and not hasattr(new, name)
            # Pickles compare arrays and nested values alike. None is ever loaded.
            is_own |= has_learnt and pickle.dumps(value) != pickle.dumps(getattr(new, name, None))
        except Exception:  # either can't be had, so it can't be shown to be as it was made
            is_own = True
        if is_own:
            vars(heir)[name] = deepcopy(value)
    heir._note(**vars(method._status))
