"""Files of every released format version keep opening. Never rewrite the files beside this."""

from pathlib import Path

import numpy as np

from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.storage.image_sets import read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.tables import read_scores

V1 = Path(__file__).with_name("v1")


def test_image_set():
    images = read_image_set(V1 / "image_set.h5")
    np.testing.assert_array_equal(images.patterns, np.eye(8, dtype=bool)[None])
    assert (images.codes.tolist(), images.dots_per_symbol) == (["test-000000"], 2)


def test_model():
    model = read_model(V1 / "model.safetensors")
    assert model.arrays["weights"].tolist() == [0, 1, 2]
    assert (model.history[0]["validation_loss"], model.samples["training"]) == (0.75, 4)


def test_scores():
    assert read_scores([V1 / "scores.h5"]).set_index("code").loc["test-000000", "score"] == 0.25


def test_presets():
    assert load_printer(V1 / "printer.yaml").jitter_um == 6.51
    assert load_scanner(V1 / "scanner.yaml").offset_um == 7.63
