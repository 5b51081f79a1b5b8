import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from cdplab.cli.main import app
from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.images import enlarge
from support import files_limited_to, plan_of, run_in_process

WHITE = np.random.default_rng(0).random((30, 40)) < 0.5


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_template(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(WHITE).save("template.png")


def cdplab(*arguments, exit_code=0):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def simulate(*arguments, template="template.png"):
    cdplab("simulate", template, "-o", "scan.png", *arguments)
    return np.asarray(Image.open("scan.png"))


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.mark.parametrize(
    ("printer", "scanner", "px_per_symbol"),
    [
        ("indigo5500", "v850-2400", 3),
        ("indigo7600", "v850-6400", 8),
        ("phaser6500", "v850-9600", 16),
        ("indigo5500", "phone", 1),
        ("memoryless-gaussian", "phone", 1),
    ],
)
def test_simulate_writes_a_scan_of_the_template(printer, scanner, px_per_symbol):
    scan = simulate("--printer", printer, "--scanner", scanner)
    assert scan.shape == (30 * px_per_symbol, 40 * px_per_symbol)
    assert correlation(scan, enlarge(WHITE, px_per_symbol)) > 0.25


def test_a_seed_is_one_print():
    first = simulate("--seed", "1")
    np.testing.assert_array_equal(simulate("--seed", "1"), first)
    assert not np.array_equal(simulate("--seed", "2"), first)
    assert not np.array_equal(simulate("--seed", "1", "--rescan", "1"), first)


def test_simulate_takes_a_preset_file():
    text = (PRESET_FOLDER / "v850-2400.yaml").read_text().replace("bit_depth: 8\n", "")
    Path("v850-2400.yaml").write_text(text + "bit_depth: '16'\n")
    deep = simulate("--scanner", "v850-2400.yaml")
    assert deep.dtype == np.uint16
    np.testing.assert_allclose(deep / 257, simulate(), atol=0.51)


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(WHITE.astype(np.uint8)),
        Image.fromarray(WHITE * np.uint16(65535)),
        Image.fromarray(WHITE).convert("RGB").convert("P"),
        Image.fromarray(np.dstack([np.zeros_like(WHITE), ~WHITE]) * np.uint8(255)),
        Image.fromarray(enlarge(WHITE, 50)),
    ],
    ids=["0 and 1", "16 bits", "palette", "transparent paper", "enlarged"],
)
def test_templates_as_people_save_them(image):
    image.save("other.png")
    np.testing.assert_array_equal(simulate(template="other.png"), simulate())


def test_a_template_of_large_squares_can_be_printed_as_it_is():
    Image.fromarray(enlarge(WHITE, 2)).save("coarse.png")
    assert simulate("--template-px-per-symbol", "1", template="coarse.png").shape == (180, 240)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["absent.png", "-o", "s.png"], "absent.png"),
        (["smoothed.png", "-o", "s.png"], "grey levels"),
        (["huge.png", "-o", "s.png"], "at most 1024"),
        (["template.png", "-o", "s.jpg"], "losslessly"),
        (["template.png", "-o", "template.png"], "template itself"),
        (["template.png", "-o", "s.png", "--printer", "indigo"], "indigo5500"),
    ],
)
def test_simulate_names_what_is_wrong(arguments, expected):
    Image.fromarray(WHITE).convert("L").resize((100, 75)).save("smoothed.png")
    Image.new("1", (3000, 8)).save("huge.png")
    assert expected in cdplab("simulate", *arguments, exit_code=2)
    assert not list(Path().glob("s.*"))


def test_init_keeps_the_users_files():
    Path("config.yaml").write_text("seed: 9")
    cdplab("init")
    assert Path("config.yaml").read_text() == "seed: 9"
    assert Path("experiments/smoke.yaml").is_file()


def test_prune_deletes_only_what_earlier_settings_left(tmp_path):
    for seed in (1, 2):
        plan = plan_of("templates: {symbols: 8}", seed=seed)
        results = run_in_process(plan, tmp_path, until="draw_templates")
    (results / "templates" / "mine.h5").touch()
    cdplab("prune", str(results))
    kept = {results / job.output for job in plan.of("draw_templates")}
    assert set(results.glob("templates/*")) == kept | {results / "templates" / "mine.h5"}
    assert "plan.json" in cdplab("prune", ".", exit_code=2)


def test_help_imports_nothing_numerical():
    check = "import sys, cdplab.cli.main; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


@pytest.mark.parametrize("name", ["scan.tif", "scan.png"])
def test_a_disk_that_fills_at_the_last_byte_leaves_no_scan(name):
    cdplab("simulate", "template.png", "-o", name)
    size = Path(name).stat().st_size
    Path(name).unlink()
    with files_limited_to(size - 1):
        cdplab("simulate", "template.png", "-o", name, exit_code=2)
    assert list(Path().iterdir()) == [Path("template.png")]


def test_names_cannot_drive_the_terminal():
    assert r"é\x1b[2J\n\udcff.png" in cdplab(
        "simulate", "template.png", "-o", "é\x1b[2J\n\udcff.png"
    )
    assert r"\x1b[2J.png" in cdplab("simulate", "\x1b[2J.png", "-o", "scan.png", exit_code=2)


def test_the_version_is_shown_without_importing_numpy():
    command = [sys.executable, "-X", "importtime", "-c", "from cdplab.cli.main import app; app()"]
    done = subprocess.run([*command, "--version"], capture_output=True, text=True, check=True)
    assert done.stdout == f"cdplab {version('cdplab')}\n"
    assert "typer" in done.stderr
    assert "numpy" not in done.stderr
