"""The networks, their batches, and the training loop."""

import math

import numpy as np
import pytest
import torch

from cdplab.attacks import SAE, Compact
from cdplab.authenticators import ResNet18, resnet18
from cdplab.config.training import TrainingSpec
from cdplab.errors import CdplabError
from cdplab.images import Pairs, Scans, enlarge
from cdplab.learning import loop, tensors
from cdplab.learning.devices import choose_device
from cdplab.learning.loop import Task, build, train
from cdplab.learning.networks import ResidualClassifier, SelectionalAutoEncoder, SymbolNet
from cdplab.learning.patches import Patches, Symmetries, TupleBatches, cut, grid_places
from cdplab.learning.tensors import cells_as_channels, network_input, to_device
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from support import printed_pairs

CPU, RUNTIME = torch.device("cpu"), Runtime(Seed(1), "cpu")


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


def perfect_pairs(count, symbols, px_per_symbol, ink=0, paper=255):
    templates = np.random.default_rng(0).random((count, symbols, symbols)) < 0.5
    pixels = np.where(enlarge(templates, px_per_symbol), np.uint8(ink), np.uint8(paper))
    return Pairs(templates, Scans(pixels, px_per_symbol))


def test_networks_have_their_published_sizes():
    assert round(parameters(SelectionalAutoEncoder()), -3) == 927_000
    # The standard ResNet18 has 11,176,512 weights before its head, on three channels.
    assert parameters(ResidualClassifier().backbone) == 11_176_512 - 64 * 7 * 7
    assert parameters(ResidualClassifier().head) == 513 * 512 + 513


def test_patch_counts_are_those_of_yadav_table_2():
    pairs = perfect_pairs(5, 100, 1)
    assert len(grid_places(pairs.templates, 256 // 16)) == 245
    assert len(grid_places(pairs.templates, 256 // 16, thirteen_fold=True)) == 1205


@pytest.mark.parametrize("on_grid", [False, True])
def test_patches_stay_aligned_with_their_templates(on_grid):
    pairs = perfect_pairs(3, 21, 3)
    patches = Patches(pairs, 8, CPU, grid_places(pairs.templates, 8, True) if on_grid else None)
    scans, templates = patches.batch(np.arange(len(patches)), np.random.default_rng(0))
    np.testing.assert_array_equal(scans < 0, enlarge(templates.numpy() > 0, 3))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_patches_are_cut_and_turned_as_numpy_would(dtype):
    white = np.iinfo(dtype).max
    pixels = np.random.default_rng(0).integers(white, size=(2, 12, 15), dtype=dtype, endpoint=True)
    places = np.array([(1, 1, 2, turns) for turns in range(4)])
    expected = [np.rot90(pixels[1, 3:9, 6:12], turns) / white * 2 - 1 for turns in range(4)]
    patches = network_input(cut(to_device(pixels, CPU), places, 2, 3))
    np.testing.assert_allclose(patches[:, 0], expected, atol=1e-6)
    assert torch.equal(cells_as_channels(patches, 3), torch.pixel_unshuffle(patches, 3))


def test_a_mirrored_patch_keeps_the_offset_of_real_ones():
    pairs = perfect_pairs(4, 24, 8)
    pairs = Pairs(pairs.templates, Scans(np.roll(pairs.scans.pixels, (-2, 1), (1, 2)), 8))
    symmetries = Symmetries.of(pairs)
    assert symmetries.offsets_px == pytest.approx((2, -1), abs=0.2)
    patches = Patches(pairs, 24, CPU, symmetries=symmetries)
    scans, ink = patches.batch(np.zeros(100, int), np.random.default_rng(0))
    assert len(ink.unique(dim=0)) == 8
    np.testing.assert_array_equal(scans.roll((2, -1), (2, 3)) < 0, enlarge(ink.numpy() > 0, 8))


def test_a_tuple_is_augmented_as_one():
    pairs = perfect_pairs(1, 8, 3, ink=30, paper=160)
    batches = TupleBatches(*pairs.arrays, [pairs.arrays] * 2, 8, CPU, turn=True, gamma=True)
    batch = batches.batch(np.zeros(200, int), np.random.default_rng(0))
    assert torch.equal(batch[0], batch[1])
    assert torch.equal(batch[0], batch[2])
    templates, probes = batch[0, :, 0], batch[0, :, 1]
    assert torch.equal(templates > 0, probes > probes.mean(dim=(1, 2), keepdim=True))
    assert len(templates.unique(dim=0)) == 8
    gammas = torch.log((probes.amax(dim=(1, 2)) + 1) / 2) / math.log(160 / 255)
    assert (gammas.min(), gammas.max()) == pytest.approx((0.4, 1.3), abs=0.03)


def test_the_loss_weighs_the_classes_equally():
    originals, fakes = torch.tensor([[1.0]]), torch.tensor([[2.0]])
    expected = -math.log(1 / (1 + math.exp(-1))) - math.log(1 - 1 / (1 + math.exp(-2)))
    assert resnet18.balanced_loss(originals, fakes.repeat(4, 1)).item() == pytest.approx(expected)


def test_resnet_trains_on_whole_codes_too():
    pairs = perfect_pairs(4, 20, 3)
    fakes = perfect_pairs(4, 20, 3, ink=90).scans.pixels
    spec = ResNet18(width=4, crop_symbols=None, epochs=8, steps_per_epoch=5, learning_rate=0.01)
    history = spec.fit(*pairs.arrays, fakes).learnt.history
    assert history[-1]["training_loss"] < history[0]["training_loss"] / 2


def test_tiles_decide_as_the_whole_image_would(monkeypatch):
    scans, network = printed_pairs("wide", 1, 70).scans, build(lambda: SymbolNet(8), RUNTIME)
    median = network(network_input(to_device(scans.pixels, CPU))).median()
    whole = tensors.decide_symbols(lambda x: network(x) > median, scans.pixels, 8, CPU, "float32")
    monkeypatch.setattr(tensors, "TILE_PX", 160)
    tiled = tensors.decide_symbols(lambda x: network(x) > median, scans.pixels, 8, CPU, "float32")
    assert np.mean(whole != tiled) < 0.001


class Constant:
    def __init__(self, value):
        self.value = value

    def __len__(self):
        return 4

    def batch(self, indices, generator):
        return self.value


def train_bias(tuned=False, **settings):
    """Training pulls a bias from 0 to 10, past the 1 that validation wants."""
    network = torch.nn.Linear(1, 1)
    torch.nn.init.zeros_(network.bias)
    task = Task(Constant(10.0), Constant(1.0), lambda target, _: (network.bias[0] - target) ** 2)
    return train(network, task, TrainingSpec(schedule="constant", **settings), RUNTIME, tuned)


def test_training_stops_early_and_keeps_the_best_epoch():
    model = train_bias(
        optimiser="adam", learning_rate=0.1, epochs=50, steps_per_epoch=2, patience=3
    )
    assert len(model.history) == 5 + 3
    assert model.arrays["bias"] == pytest.approx([1], abs=0.02)


def test_a_tuned_network_is_never_made_worse():
    model = train_bias(tuned=True, optimiser="adam", learning_rate=3, epochs=2, steps_per_epoch=2)
    assert model.arrays["bias"] == 0


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_interrupted_training_goes_on_to_the_same_weights(optimiser, tmp_path, monkeypatch):
    pairs = printed_pairs("attacker", 8)
    spec = Compact(width=8, epochs=4, steps_per_epoch=5, batch_size=5, optimiser=optimiser)
    undisturbed = spec.using(RUNTIME).fit(*pairs.arrays).learnt

    runtime, steps = Runtime(Seed(1), "cpu", tmp_path / "checkpoint"), []

    def counted(items, *_):
        for step in items:
            steps.append(step)
            if len(steps) == 13:
                raise KeyboardInterrupt
            yield step

    monkeypatch.setattr(loop, "CHECKPOINT_INTERVAL_S", 0)
    monkeypatch.setattr(loop, "progress", counted)
    with pytest.raises(KeyboardInterrupt):
        spec.using(runtime).fit(*pairs.arrays)
    resumed = spec.using(runtime).fit(*pairs.arrays).learnt
    assert steps[13:] == list(range(11, 21))
    np.testing.assert_equal(resumed.arrays, undisturbed.arrays)


def test_divergence_is_an_error():
    with pytest.raises(CdplabError, match="diverged"):
        train_bias(optimiser="sgd", learning_rate=10)


def test_building_a_network_leaves_the_global_stream_alone():
    state = torch.get_rng_state()
    first, again, other = (build(lambda: SymbolNet(2), Runtime(Seed(n), "cpu")) for n in (1, 1, 2))
    assert torch.equal(state, torch.get_rng_state())
    assert torch.equal(first.head.weight, again.head.weight)
    assert not torch.equal(first.head.weight, other.head.weight)


def test_the_sae_starts_from_a_weights_file(tmp_path):
    pairs, path = printed_pairs("attacker", 8), str(tmp_path / "sae.safetensors")
    brief = {"width": 4, "patch_px": 64, "epochs": 1, "loss": "f_measure"}

    def fit(**settings):
        return SAE(**brief | settings).using(RUNTIME).fit(*pairs.arrays)

    fit(steps_per_epoch=60).save(path)
    cold, warm = (fit(steps_per_epoch=1, initial_weights=start).learnt for start in (None, path))
    assert warm.history[0]["training_loss"] < 0.7 * cold.history[0]["training_loss"]
    with pytest.raises(CdplabError, match="width 8"):
        fit(width=8, initial_weights=path)


def test_a_missing_gpu_is_named():
    with pytest.raises(CdplabError, match="cuda:99"):
        choose_device("cuda:99")
