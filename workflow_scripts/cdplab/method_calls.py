"""How a method's functions are called: each is checked, and given just what it names.

Defining `fit` in a subclass wraps it, so that a call goes to the base class's `_checked_fit` with
a `Call` of the function as it was written. The same goes for each function in `offers`.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from types import FunctionType
from typing import TYPE_CHECKING, Any

from cdplab.errors import CdplabError

if TYPE_CHECKING:
    from cdplab.method import Method

# What these ask for, the planner makes and a caller has to give.
PLANNED = ("fit", "estimate", "score")
OVERRIDABLE = {
    *("fit", "estimate", "score", "scorer", "suspect_map", "score_with_features"),
    *("printer_settings", "check_size", "check_count", "model_post_init"),
}


@dataclass(frozen=True)
class Call:
    """One of a method's functions, as the class `owner` wrote it."""

    method: Method
    owner: type[Method]
    name: str
    function: Callable[..., Any]

    def asks_for(self, parameter: str) -> bool:
        return parameter in parameters(type(self.method), self.name, self.owner)

    def __call__(self, *stacks: Any, **given: Any) -> Any:
        offered = self.owner.offers[self.name][len(stacks) :]
        others = {key: value for key, value in given.items() if key not in offered}
        asked = {key: given.get(key) for key in offered if self.asks_for(key)}
        for key, value in asked.items():
            if value is None and self.name in PLANNED:
                raise CdplabError(f"{self} needs {key}=... too.")
        if not str(self.function.__module__).startswith("cdplab."):
            # It may change them in place, and the same ones serve other methods and other areas.
            stacks, asked = deepcopy((stacks, asked))
        return self.function(self.method, *stacks, **asked, **others)

    def __str__(self) -> str:
        return f"{type(self.method).__name__}.{self.name}"


@functools.cache
def parameters(kind: type, name: str, owner: type) -> frozenset[str]:
    """Of `owner`'s function, with those of the one that it overrides if it takes `**kwargs`."""
    found: set[str] = set()
    for each in kind.__mro__[kind.__mro__.index(owner) :]:
        if name in vars(each):
            found |= inspect.signature(vars(each)[name]).parameters.keys()
            if not _takes_any(vars(each)[name]):
                break
    return frozenset(found)


def _takes_any(function: Callable[..., Any]) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in inspect.signature(function).parameters.values())


def is_reserved(kind: type, name: str) -> bool:
    """Whether the base classes use this name for something that isn't for overriding."""
    uses = [vars(each).get(name) for each in kind.__mro__ if "offers" in vars(each)]
    is_function = any(isinstance(each, FunctionType | classmethod | property) for each in uses)
    return name == "_status" or (is_function and name not in OVERRIDABLE and name[:2] != "__")


def check_subclass(kind: type[Method]) -> None:
    """Refuses a new class that couldn't work, and wraps the functions that it brings."""
    if not _takes_any(kind.__init__):
        raise CdplabError(
            f"{kind.__name__} needs no __init__. Declare each setting in the class, as in "
            "`power: float = 1.0`, and make anything else in fit or model_post_init(self, _)."
        )
    if hasattr(kind, "state_dict"):
        raise CdplabError(f"{kind.__name__} can't be a torch module too. Keep one as an attribute.")
    is_base = "offers" in vars(kind)
    for name in [*vars(kind), *kind.model_fields]:
        if not is_base and is_reserved(kind, name):
            raise CdplabError(f"{kind.__name__}.{name} hides one of cdplab's own. Rename it.")
    for name in kind.offers:
        if not hasattr(function := getattr(kind, name), "is_checked"):
            setattr(kind, name, _checked(kind, name, function))


def _checked(owner: type[Method], name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    offered = owner.offers[name]
    count = offered.index("scans") + 1
    stacks, optional = offered[:count], offered[count:]
    usage = f"{owner.__name__}.{name} takes self, {', '.join(stacks)}"
    usage += f", and any of {', '.join(optional)}." if optional else "."

    _, *own = inspect.signature(function).parameters.values()
    further = [p for p in own[count:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    if unmet := [p.name for p in further if p.name not in optional and p.default is p.empty]:
        raise CdplabError(f"{usage} Nothing would give it {', '.join(unmet)}.")
    misplaced = any(p.name in stacks and p.name != at for p, at in zip(own, stacks, strict=False))
    if len(own) < count or misplaced:
        raise CdplabError(usage)
    in_place = [p.name for p in further if p.kind is not p.KEYWORD_ONLY]
    order = list(dict.fromkeys([*stacks, *in_place, *optional]))

    @functools.wraps(function)
    def checked(self: Method, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(self, owner):
            raise CdplabError(f"Make one first, as in {owner.__name__}().{name}(...).")
        given = dict(zip(order, args, strict=False)) | kwargs
        if len(given) < len(args) + len(kwargs) or not given.keys() >= set(stacks):
            raise CdplabError(usage)
        return getattr(self, f"_checked_{name}")(Call(self, owner, name, function), **given)

    checked.is_checked = True  # type: ignore[attr-defined]
    return checked
