"""Starting, saving and restoring a network's weights."""

from collections.abc import Callable
from typing import Any, TypeVar

import torch
from numpy.typing import NDArray
from torch import nn

from cdplab.learning.devices import choose_device
from cdplab.runtime import Runtime
from cdplab.storage.models import Model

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
