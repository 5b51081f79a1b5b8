"""The one training loop, with the weights and the checkpoints that it keeps."""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cdplab.config.training import TrainingSpec
from cdplab.errors import CdplabError
from cdplab.learning.devices import autocast, choose_device
from cdplab.runtime import Runtime, log, progress
from cdplab.seeds import Seed
from cdplab.storage.models import Model, read_model, write_model

Network = TypeVar("Network", bound=nn.Module)


def build(make: Callable[[], Network], runtime: Runtime, model: Model | None = None) -> Network:
    """A network on the job's device, with `model`'s weights or fresh ones from the job's seed."""
    # Layers initialise themselves from torch's global stream, which is put back afterwards.
    with torch.random.fork_rng(devices=[]):
        seed = int(runtime.seed.child("weights").generator().integers(2**32))
        torch.default_generator.manual_seed(seed)
        network = make()
    if model is not None:
        load_weights(network, model.arrays)
    network.to(choose_device(runtime.device), memory_format=torch.channels_last)  # type: ignore[call-overload]
    return network.eval()


def load_weights(network: nn.Module, arrays: dict[str, NDArray[Any]]) -> None:
    network.load_state_dict({name: torch.tensor(values) for name, values in arrays.items()})


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def snapshot(network: nn.Module) -> dict[str, NDArray[Any]]:
    return {name: value.cpu().numpy().copy() for name, value in network.state_dict().items()}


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


Batch = TypeVar("Batch")
SomeBatch = TypeVar("SomeBatch", covariant=True)

WARM_UP_SHARE = 0.15
CHECKPOINT_INTERVAL_S = 30


class Samples(Protocol[SomeBatch]):
    """A set of samples that can be gathered into batches."""

    def __len__(self) -> int: ...

    def batch(self, indices: NDArray[np.int64], generator: np.random.Generator) -> SomeBatch: ...


@dataclass(frozen=True)
class Task(Generic[Batch]):
    """What a network learns from, and its mean loss over a batch."""

    training: Samples[Batch]
    validation: Samples[Batch]
    loss: Callable[[Batch, np.random.Generator], Tensor]
    """Draws whatever is random in it from the generator."""


def train(
    network: nn.Module, task: Task[Batch], spec: TrainingSpec, runtime: Runtime, tuned: bool = False
) -> Model:
    """Trains `network`, and returns the weights of the epoch with the lowest validation loss.

    If the network is `tuned` already, its starting weights compete too.
    """
    steps_per_epoch = spec.steps_per_epoch or math.ceil(len(task.training) / spec.batch_size)
    total_steps, seed = spec.epochs * steps_per_epoch, runtime.seed
    state = TrainingState(network, _optimiser(network, spec), seed.child("batches").generator())
    if runtime.checkpoint and runtime.checkpoint.exists():
        state.restore(runtime.checkpoint)
    elif tuned:
        state.best_loss, state.best = _validate(network, task, spec, seed), snapshot(network)
    precision = autocast(device_of(network), spec.precision)

    losses: list[Tensor] = []
    saved = time.perf_counter()
    started = saved - (state.history[-1]["elapsed_s"] if state.history else 0)
    steps = range(len(state.history) * steps_per_epoch + 1, total_steps + 1)
    network.train()
    for step in progress(steps, len(steps), "training steps"):
        state.optimiser.param_groups[0]["lr"] = _learning_rate(spec, (step - 0.5) / total_steps)
        indices = state.next_indices(len(task.training), spec.batch_size)
        with precision:
            loss = task.loss(task.training.batch(indices, state.generator), state.generator)
        state.optimiser.zero_grad()
        loss.backward()
        state.optimiser.step()
        losses.append(loss.detach())
        if step % steps_per_epoch:
            continue

        epoch = step // steps_per_epoch
        training_loss = float(torch.stack(losses).mean())
        losses.clear()
        validation_loss = _validate(network, task, spec, seed)
        if not math.isfinite(training_loss + validation_loss):
            raise CdplabError(f"Training diverged in epoch {epoch}. Lower learning_rate.")
        state.history.append(
            {
                "step": step,
                "training_loss": training_loss,
                "validation_loss": validation_loss,
                "elapsed_s": time.perf_counter() - started,
            }
        )
        if validation_loss < state.best_loss:
            state.best_epoch, state.best_loss = epoch, validation_loss
            state.best = snapshot(network)
        if spec.patience and epoch - state.best_epoch >= spec.patience:
            break
        if runtime.checkpoint and time.perf_counter() - saved >= CHECKPOINT_INTERVAL_S:
            state.save(runtime.checkpoint)
            saved = time.perf_counter()
    samples = {"training": len(task.training), "validation": len(task.validation)}
    return Model(state.best, state.history, samples)


def _optimiser(network: nn.Module, spec: TrainingSpec) -> torch.optim.Optimizer:
    if spec.optimiser == "sgd":
        return torch.optim.SGD(network.parameters(), momentum=0.9)
    decay = 0.01 if spec.optimiser == "adamw" else 0
    return torch.optim.AdamW(network.parameters(), weight_decay=decay, fused=True)


def _learning_rate(spec: TrainingSpec, share_done: float) -> float:
    """One cycle is a linear rise and a linear fall."""
    if spec.schedule == "constant":
        return spec.learning_rate
    rise, fall = share_done / WARM_UP_SHARE, (1 - share_done) / (1 - WARM_UP_SHARE)
    return spec.learning_rate * min(rise, fall)


def _validate(network: nn.Module, task: Task[Batch], spec: TrainingSpec, seed: Seed) -> float:
    # A fresh generator gives every epoch the same validation batches.
    generator, count = seed.child("validation").generator(), len(task.validation)
    network.eval()
    with torch.no_grad(), autocast(device_of(network), spec.precision):
        parts = np.array_split(np.arange(count), math.ceil(count / spec.batch_size))
        total = sum(
            task.loss(task.validation.batch(part, generator), generator) * len(part)
            for part in parts
        )
    network.train()
    return float(total) / count
