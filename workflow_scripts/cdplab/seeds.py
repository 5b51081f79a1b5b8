"""Random streams named by their purpose, so that none depends on what else is drawn."""

from __future__ import annotations

import hashlib
import json
import operator
from collections.abc import Sequence, Sized
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from cdplab.deferred import np
from cdplab.errors import CdplabError


@dataclass(frozen=True)
class Seed:
    """A root seed and a path of purposes, such as `Seed(7).child("print", "test-000012")`."""

    root: int
    path: tuple[str | int, ...] = ()

    def child(self, *purpose: str | int) -> Seed:
        return Seed(self.root, (*self.path, *purpose))

    def generator(self) -> np.random.Generator:
        """A new generator at the start of this stream."""
        name = json.dumps([self.root, *self.path], default=operator.index).encode()
        return np.random.Generator(np.random.SFC64(int.from_bytes(hashlib.sha256(name).digest())))


Seeds = int | Seed | Sequence[int] | Sequence[Seed]
"""One seed for a stack of codes, or one for each code."""


def as_seed(seed: Any) -> Seed:
    if isinstance(seed, Seed):
        return seed
    if not isinstance(seed, Integral) or isinstance(seed, bool) or int(seed) < 0:
        raise CdplabError(f"A seed is a whole number from 0 up, not {seed!r:.60}.")
    return Seed(int(seed))


def is_one_seed(seed: Any) -> bool:
    return not isinstance(seed, Sized) or isinstance(seed, str)


def for_each(seed: Any, count: int, purpose: str = "print") -> list[Seed]:
    """A stream for each of `count` codes. One that has a number to itself is first in its stack."""
    if is_one_seed(seed):
        return [as_seed(seed).child(purpose, code) for code in range(count)]
    if len(seed) != count:
        raise CdplabError(f"There are {count} codes, and {len(seed)} seeds.")
    return [each if isinstance(each, Seed) else as_seed(each).child(purpose, 0) for each in seed]
