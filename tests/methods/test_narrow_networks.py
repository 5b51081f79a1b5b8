"""Networks of a few channels, where oneDNN's kernels for each kind of CPU have had faults."""

import copy
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from cdplab.learning.devices import autocast
from cdplab.learning.loop import build
from cdplab.learning.networks import (
    GridNet,
    PixelUNet,
    ResidualClassifier,
    SelectionalAutoEncoder,
    SymbolNet,
)
from cdplab.runtime import Runtime
from cdplab.seeds import Seed

# Each with its input's channels and side.
NETWORKS = {
    "resnet": (ResidualClassifier, 2, 96),
    "sae": (SelectionalAutoEncoder, 1, 64),
    "unet": (PixelUNet, 1, 32),
    "compact": (lambda width: SymbolNet(2, width, conditioned=True), 1, 24),
    "grid": (lambda width: GridNet(2, 4, width), 2, 13),
}
HELD_TO_AVX2 = os.getenv("ONEDNN_MAX_CPU_ISA") == "AVX2"


def gradients(network, pixels):
    pixels = pixels.clone().requires_grad_()
    network(pixels).sin().sum().backward()
    return torch.cat([each.grad.flatten() for each in [pixels, *network.parameters()]])


@pytest.mark.parametrize("width", [1, 2, 3, 4, 8])
@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_in_float32_are_those_of_torchs_own_kernels(name, width):
    make, channels, side = NETWORKS[name]
    network = build(lambda: make(width), Runtime(Seed(1), "cpu"))
    generator = torch.Generator().manual_seed(0)
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):  # so that no branch starts dead
            torch.nn.init.ones_(layer.weight)
            torch.nn.init.constant_(layer.bias, 0.5)
    pixels = torch.randn(4, channels, side, side, generator=generator)
    exact = gradients(copy.deepcopy(network).double(), pixels.double())  # oneDNN has no float64
    assert (gradients(network, pixels) - exact).norm() < 0.02 * exact.norm()


@pytest.mark.skipif(not HELD_TO_AVX2, reason="run by the test below")
def test_bfloat16_is_not_chosen_under_avx2():
    with autocast(torch.device("cpu"), "auto"):
        assert (torch.ones(2, 2) @ torch.ones(2, 2)).dtype == torch.float32


@pytest.mark.skipif(HELD_TO_AVX2, reason="has just been shown")
def test_the_same_holds_on_a_cpu_with_avx2_alone():
    """oneDNN reads its limit once, so this takes a process of its own."""
    files = __file__, Path(__file__).with_name("test_learning.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files],
        env=os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, (done.stdout + done.stderr)[:3000]
