"""The one training loop."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cdplab.config.training import TrainingSpec
from cdplab.errors import CdplabError
from cdplab.learning.devices import autocast
from cdplab.learning.training_state import TrainingState
from cdplab.learning.weights import device_of, snapshot
from cdplab.runtime import Runtime, progress
from cdplab.seeds import Seed
from cdplab.storage.models import Model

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
