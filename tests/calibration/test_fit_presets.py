"""The command from end to end, on samples far too small for a good fit."""

from dataclasses import replace

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from cdplab.calibration import least_squares
from cdplab.cli.fit_presets import fit_presets
from cdplab.config.preset_files import PRESET_FOLDER, load_printer, load_scanner
from cdplab.runtime import log
from cdplab.studies.presets import fitting, indigo, phaser
from cdplab.studies.presets.fitting import Sample

PRINTERS = ["indigo5500", "indigo7600", "phaser6500"]
SCANNERS = ["phone", "v850-2400", "v850-6400", "v850-9600"]


@pytest.fixture
def run(monkeypatch):
    for module in (indigo, phaser):
        monkeypatch.setattr(module, "solve", lambda whole: fitting.solve(replace(whole, rounds=1)))
        monkeypatch.setattr(module, "Sample", lambda seed, codes, symbols: Sample(seed, 2, 24))
    for name in ("LEARN", "ADAPT"):
        tiny = getattr(fitting, name).model_copy(update={"steps_per_epoch": 1, "width": 2})
        monkeypatch.setattr(fitting, name, tiny)
    monkeypatch.setattr(least_squares, "STEPS_PER_DESCENT", 1)

    app, level = typer.Typer(), log.level
    app.command()(fit_presets)
    yield lambda *arguments: CliRunner().invoke(app, [str(argument) for argument in arguments])
    log.setLevel(level)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.yaml")}


def test_it_writes_every_preset_repeatably_and_leaves_the_installed_ones(run, tmp_path):
    installed = contents(PRESET_FOLDER)
    assert run("-o", tmp_path / "all").exit_code == 0
    assert contents(PRESET_FOLDER) == installed

    written = contents(tmp_path / "all")
    assert sorted(written) == sorted(f"{name}.yaml" for name in PRINTERS + SCANNERS)
    for name in PRINTERS:
        fitted = load_printer(tmp_path / "all" / f"{name}.yaml")
        assert fitted.resolution_dpi == load_printer(name).resolution_dpi
    for name in SCANNERS:
        fitted = load_scanner(tmp_path / "all" / f"{name}.yaml")
        assert fitted.resolution_ppi == load_scanner(name).resolution_ppi

    figures, settings = (
        pd.read_csv(tmp_path / "all" / f"{n}.csv") for n in ("figures", "settings")
    )
    assert len(figures) == len([*indigo.TARGETS, *indigo.PHONE_TARGETS, *phaser.TARGETS])
    assert figures["fitted"].notna().all()
    assert settings["width_left"].between(0, 1).all()

    assert run("-o", tmp_path / "part", "--only", "phaser").exit_code == 0
    part = ("phaser6500.yaml", "v850-9600.yaml")
    assert contents(tmp_path / "part") == {name: written[name] for name in part}


def test_a_file_is_refused_as_the_output_folder(run, tmp_path):
    (tmp_path / "file").write_text("keep")
    assert run("-o", tmp_path / "file").exit_code == 2
    assert (tmp_path / "file").read_text() == "keep"
