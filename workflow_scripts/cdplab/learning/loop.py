"""The one training loop."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cdplab.config.training import TrainingSpec
from cdplab.errors import CdplabError
from cdplab.learning.devices import autocast
from cdplab.learning.weights import device_of, snapshot
from cdplab.runtime import progress
from cdplab.seeds import Seed
from cdplab.storage.models import Model

Batch = TypeVar("Batch")
SomeBatch = TypeVar("SomeBatch", covariant=True)

WARM_UP_SHARE = 0.15


class Samples(Protocol[SomeBatch]):
    """A set of samples that can be gathered into batches."""

    def __len__(self) -> int: ...

    def batch(self, indices: NDArray[np.int64], generator: np.random.Generator) -> SomeBatch: ...


@dataclass(frozen=True)
class Task(Generic[Batch]):
    """What a network learns from, and its mean loss over a batch."""

    training: Samples[Batch]
    validation: Samples[Batch]
    loss: Callable[[Batch], Tensor]


def train(network: nn.Module, task: Task[Batch], spec: TrainingSpec, seed: Seed) -> Model:
    """Trains `network`, and returns the weights of the epoch with the lowest validation loss."""
    steps_per_epoch = spec.steps_per_epoch or math.ceil(len(task.training) / spec.batch_size)
    total_steps = spec.epochs * steps_per_epoch
    optimiser = _optimiser(network, spec)
    batches = _endless_batches(task.training, spec.batch_size, seed.child("batches").generator())
    precision = autocast(device_of(network), spec.precision)

    history: list[dict[str, float]] = []
    losses: list[Tensor] = []
    best_epoch, best_loss, best_weights = 0, math.inf, {}
    started = time.perf_counter()
    network.train()
    for step in progress(range(1, total_steps + 1), total_steps, "training steps"):
        optimiser.param_groups[0]["lr"] = _learning_rate(spec, (step - 0.5) / total_steps)
        with precision:
            loss = task.loss(next(batches))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        losses.append(loss.detach())
        if step % steps_per_epoch:
            continue

        epoch = step // steps_per_epoch
        training_loss = float(torch.stack(losses).mean())
        losses.clear()
        validation_loss = _validate(network, task, spec, seed)
        if not math.isfinite(training_loss + validation_loss):
            raise CdplabError(f"Training diverged in epoch {epoch}. Lower learning_rate.")
        history.append(
            {
                "step": step,
                "training_loss": training_loss,
                "validation_loss": validation_loss,
                "elapsed_s": time.perf_counter() - started,
            }
        )
        if validation_loss < best_loss:
            best_epoch, best_loss, best_weights = epoch, validation_loss, snapshot(network)
        if spec.patience and epoch - best_epoch >= spec.patience:
            break
    samples = {"training": len(task.training), "validation": len(task.validation)}
    return Model(best_weights, history, samples)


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


def _endless_batches(
    samples: Samples[Batch], size: int, generator: np.random.Generator
) -> Iterator[Batch]:
    """Full batches from shuffled passes, since a short batch would upset batch norm."""
    queue = np.empty(0, dtype=np.int64)
    while True:
        while len(queue) < size:
            queue = np.concatenate([queue, generator.permutation(len(samples))])
        yield samples.batch(queue[:size], generator)
        queue = queue[size:]


def _validate(network: nn.Module, task: Task[Batch], spec: TrainingSpec, seed: Seed) -> float:
    # A fresh generator gives every epoch the same validation batches.
    generator, count = seed.child("validation").generator(), len(task.validation)
    network.eval()
    with torch.no_grad(), autocast(device_of(network), spec.precision):
        parts = np.array_split(np.arange(count), math.ceil(count / spec.batch_size))
        total = sum(task.loss(task.validation.batch(part, generator)) * len(part) for part in parts)
    network.train()
    return float(total) / count
