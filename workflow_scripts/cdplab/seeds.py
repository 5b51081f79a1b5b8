"""Random streams named by their purpose, so that none depends on what else is drawn."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Seed:
    """A root seed and a path of purposes, such as `Seed(7).child("print", "test-000012")`."""

    root: int
    path: tuple[str | int, ...] = ()

    def child(self, *purpose: str | int) -> "Seed":
        return Seed(self.root, (*self.path, *purpose))

    def generator(self) -> np.random.Generator:
        """A new generator at the start of this stream."""
        name = json.dumps([self.root, *self.path]).encode()
        return np.random.Generator(np.random.SFC64(int.from_bytes(hashlib.sha256(name).digest())))
