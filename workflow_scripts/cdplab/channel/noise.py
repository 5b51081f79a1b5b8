"""The channel's random draws, kept apart from the equations that use them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cdplab.seeds import Seed


@dataclass(frozen=True)
class Noise:
    """Standard normal draws for a batch, with one seed for each code.

    A draw depends on its seed and purpose alone: not on the batch, on other draws, or on the
    device, since it is made on the CPU.
    """

    seeds: Sequence[Seed]

    def normal(self, purpose: str, like: Tensor, *shape: int) -> Tensor:
        """(codes, *shape) values, with the type and device of `like`."""
        values = np.empty((len(self.seeds), *shape), dtype=np.float32)
        for index, seed in enumerate(self.seeds):
            generator = seed.child(purpose).generator()
            generator.standard_normal(dtype=np.float32, out=values[index : index + 1])
        return torch.from_numpy(values).to(like)

    def factor(self, purpose: str, log_sd: float | Tensor, like: Tensor, *shape: int) -> Tensor:
        """Lognormal factors of median 1."""
        return torch.exp(log_sd * self.normal(purpose, like, *shape))
