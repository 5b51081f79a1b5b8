"""All that training needs to go on exactly as if it hadn't been interrupted."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from cdplab.learning.weights import load_weights, snapshot
from cdplab.runtime import log
from cdplab.storage.models import Model, read_model, write_model


@dataclass
class TrainingState:
    network: nn.Module
    optimiser: torch.optim.Optimizer
    generator: np.random.Generator
    queue: NDArray[np.int64] = field(default_factory=lambda: np.empty(0, np.int64))
    history: list[dict[str, float]] = field(default_factory=list)
    best: dict[str, NDArray[Any]] = field(default_factory=dict)
    best_epoch: int = 0
    best_loss: float = math.inf

    def next_indices(self, samples: int, size: int) -> NDArray[np.int64]:
        """Full batches from shuffled passes, since a short batch would upset batch norm."""
        while len(self.queue) < size:
            self.queue = np.concatenate([self.queue, self.generator.permutation(samples)])
        indices, self.queue = self.queue[:size], self.queue[size:]
        return indices

    def save(self, path: Path) -> None:
        plain = [self.generator.bit_generator.state, self.best_epoch, self.best_loss]
        text = json.dumps(plain, default=np.ndarray.tolist)
        parts = {"network": snapshot(self.network), "best": self.best}
        for number, moments in self.optimiser.state_dict()["state"].items():
            parts[f"optimiser{number}"] = {name: m.cpu().numpy() for name, m in moments.items()}
        parts["loop"] = {"queue": self.queue, "plain": np.frombuffer(text.encode(), np.uint8)}
        arrays = {f"{part}/{name}": a for part, named in parts.items() for name, a in named.items()}
        write_model(path, Model(arrays, self.history), {})

    def restore(self, path: Path) -> None:
        saved = read_model(path)
        parts: dict[str, dict[str, NDArray[Any]]] = {}
        for key, values in saved.arrays.items():
            part, _, name = key.partition("/")
            parts.setdefault(part, {})[name] = values
        load_weights(self.network, parts["network"])
        # Fused optimisers expect each moment to lie in memory as its parameter does.
        moments = {
            number: {
                name: torch.empty_like(like).copy_(torch.tensor(a)) if a.ndim else torch.tensor(a)
                for name, a in parts.get(f"optimiser{number}", {}).items()
            }
            for number, like in enumerate(self.network.parameters())
        }
        self.optimiser.load_state_dict(self.optimiser.state_dict() | {"state": moments})
        random, self.best_epoch, self.best_loss = json.loads(parts["loop"]["plain"].tobytes())
        self.generator.bit_generator.state = random
        self.queue, self.best, self.history = parts["loop"]["queue"], parts["best"], saved.history
        log.info("going on from the checkpoint of epoch %d", len(self.history))
