"""One small model, enrolled on simulated prints that stand for real ones."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from cdplab import Channel, enroll
from cdplab.channel.simulate import one_thread
from cdplab.cli.main import app
from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.data.image_files import write_scan
from cdplab.seeds import Seed
from ordeals import BRIEF

SIDE, ENROLLED, RESCANNED, FAKED = 48, 40, 6, 6


@dataclass(frozen=True)
class Shop:
    def templates(self, purpose, count):
        return Seed(3).child(purpose).generator().random((count, SIDE, SIDE)) < 0.5

    def scan(self, patterns, purpose, scanner="v850-2400", name=""):
        prints = [Seed(3).child(purpose, number) for number in range(len(patterns))]
        return Channel("indigo5500", scanner, device="cpu")(patterns, prints, scan=name)

    def fakes(self, templates, wrong=0.08):
        flips = Seed(3).child("flips").generator().random(templates.shape) < wrong
        return self.scan(templates ^ flips, "fakes")

    def write(self, folder, images):
        for number, image in enumerate(images):
            pixels = ~image * np.uint8(255) if image.dtype == bool else image
            write_scan(Path(folder) / f"{number}.png", pixels)


@pytest.fixture(scope="session")
def shop():
    return Shop()


@pytest.fixture(scope="session")
def folder(shop, tmp_path_factory):
    folder, templates = tmp_path_factory.mktemp("prints"), shop.templates("enrolled", ENROLLED)
    shop.write(folder / "templates", templates)
    shop.write(folder / "originals", shop.scan(templates, "enrolled"))
    shop.write(folder / "repeats", shop.scan(templates[:RESCANNED], "enrolled", name="2"))
    shop.write(folder / "fakes/copy shop", shop.fakes(templates[:FAKED]))
    shutil.copy(PRESET_FOLDER / "indigo5500.yaml", folder / "printer.yaml")
    shutil.copy(PRESET_FOLDER / "v850-2400.yaml", folder / "scanner.yaml")
    return folder


@pytest.fixture(scope="session")
def verifier(folder):
    with one_thread():
        return enroll(folder, calibration=folder, effort=BRIEF)


@pytest.fixture(scope="session")
def fresh(shop):
    """Templates that the model has never seen, and a scan of an original of each."""
    templates = shop.templates("fresh", 40)
    return templates, shop.scan(templates, "fresh")


@pytest.fixture
def cdplab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, exit_code=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == exit_code, result.output
        return result

    with one_thread():
        yield run
