"""`cdplab calibrate`, from a folder to presets and a report, with every stage cut short."""

import random
import shutil
from unittest import mock

import numpy as np
import pytest
import yaml
from PIL import Image
from typer.testing import CliRunner

from brief_calibration import brief_calibration
from cdplab import Channel, Dataset, calibrate, load_dataset
from cdplab.calibration.fit import fit_channel
from cdplab.calibration.outputs import replacing_calibration
from cdplab.calibration.run import read_prints
from cdplab.calibration.statistics import Gauge
from cdplab.channel.simulate import print_and_scan
from cdplab.cli.main import app
from cdplab.config.preset_files import PRESET_FOLDER, load_printer, load_scanner, load_uncertainty
from cdplab.data.image_files import read_template
from cdplab.errors import CdplabError
from cdplab.seeds import Seed
from support import plan_of


def cdplab(*arguments, exit_code=0):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def scan(folder, kind, count, ppi):
    (folder / kind).mkdir()
    printer, scanner = load_printer("phaser6500"), load_scanner("v850-9600", resolution_ppi=ppi)
    for code, path in enumerate(sorted((folder / "templates").iterdir())[:count]):
        template = read_template(path, 100)[None]
        scans = print_and_scan(
            template, printer, scanner, [Seed(code)], scan=kind, dots_per_symbol=2
        )
        Image.fromarray(scans.pixels[0]).save(folder / kind / path.name)


@pytest.fixture(scope="module", autouse=True)
def _briefly():
    with brief_calibration():
        yield


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prints") / "my <b>prints \udcff"
    # So brief a fit may not move at all on some templates, so these are always the same.
    seeded = random.Random(0)
    with mock.patch.multiple("secrets", token_bytes=seeded.randbytes, choice=seeded.choice):
        design = ["--dpi", 300, "--symbols", 32, "--dots-per-symbol", 2]
        cdplab("sheet", "-o", folder, *design, "--count", 5)
    scan(folder, "originals", 4, 900)
    scan(folder, "repeats", 1, 900)
    scan(folder, "high_resolution", 1, 1800)
    return folder


@pytest.fixture(scope="module")
def output(folder):
    said = cdplab("calibrate", folder, "-o", folder.parent / "fitted")
    assert "Assumed" not in said
    assert "no partner" in said
    return folder.parent / "fitted"


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def test_the_presets_have_the_scale_of_the_sheet_and_of_the_scans(output):
    printer = load_printer(output / "printer.yaml")
    scanners = [
        load_scanner(output / f"{name}.yaml") for name in ("scanner", "high_resolution_scanner")
    ]
    assert printer.resolution_dpi == 300
    assert [each.px_per_symbol(printer.dot_pitch_um, 2) for each in scanners] == [3, 6]


def test_an_experiment_can_name_the_presets(output):
    plan = plan_of(
        "templates: {dots_per_symbol: 2}",
        printers=[str(output / "printer.yaml")],
        scanners=[str(output / "scanner.yaml")],
        attacker_scanner=str(output / "high_resolution_scanner.yaml"),
    )
    assert plan.of("write_report")


def test_the_printer_carries_its_uncertainty(output):
    path = output / "printer.yaml"
    uncertainty, printer = load_uncertainty(path), load_printer(path)
    assert not uncertainty.applies_to(load_scanner(output / "scanner.yaml"))
    assert not uncertainty.applies_to(load_scanner(output / "high_resolution_scanner.yaml"))
    assert uncertainty.applies_to(load_scanner("phone"))
    darker, paler = (
        load_printer(path, **uncertainty.alternatives[n]) for n in ("darker_ink", "paler_ink")
    )
    assert darker.ink_absorption > paler.ink_absorption
    assert f"paper_white: {printer.paper_white}  # assumed\n" in path.read_text()


def test_the_report_lists_every_pair_and_keeps_names_as_text(output):
    page = (output / "report.html").read_text(encoding="utf-8")
    assert "2 were fitted and 2 held out" in page
    assert page.count("<td>held out</td>") == 2
    assert "my &lt;b&gt;prints" in page
    assert "<b>" not in page
    assert "nan" not in page.split("<h2>")[1]


def test_the_library_gives_the_commands_presets_from_a_data_set(folder, output, tmp_path):
    data = load_dataset(folder)
    calibration = calibrate(data)
    assert "Otsu BER on held-out codes" in str(calibration)
    for name in calibration.save(str(tmp_path))[:-1]:
        assert (tmp_path / name).read_text() == (output / name).read_text()
    assert calibration.channel.printer == Channel(tmp_path).printer
    assert calibration.channel(data.templates, seed=0).shape == data.originals.shape
    with pytest.raises(CdplabError, match="already has printer"):
        calibration.save(tmp_path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dots_per_symbol": 0}, "whole number from 1 to 16"),
        ({"dots_per_symbol": 1.5}, "whole number from 1 to 16"),
        ({"printer_dpi": 0}, "72 to 4,800 dpi"),
        ({"seed": -1}, "whole number from 0"),
        ({"px_per_symbol": 2}, "for a folder"),
    ],
)
def test_the_library_refuses_bad_options(folder, options, message):
    with pytest.raises(CdplabError, match=message):
        calibrate(load_dataset(folder), **options)


def test_the_library_refuses_bad_data_sets(folder):
    data = load_dataset(folder)
    with pytest.raises(CdplabError, match="no codes"):
        calibrate(data[:0])
    with pytest.raises(CdplabError, match="too small"):
        calibrate(Dataset(data.templates[:, :10], data.originals[:, :30]))
    with pytest.raises(CdplabError, match="copy of its original"):
        calibrate(Dataset(data.templates, data.originals, repeats=data.originals))
    with pytest.raises(CdplabError, match="a folder or a Dataset"):
        calibrate(data.originals)


def test_the_library_says_what_it_assumes(folder, caplog):
    data = load_dataset(folder)
    with pytest.raises(CdplabError, match="too small"):
        calibrate(Dataset(data.templates[:, :10], data.originals[:, :30]))
    assert "Assumed a printer of 600 dpi" in caplog.text
    assert "Assumed 1 printer dot" in caplog.text


def test_repeats_that_do_not_register_are_refused_unless_other_codes_are_chosen(copy):
    first, *others = sorted((copy / "repeats").iterdir())
    Image.new("L", (99, 99), 200).save(first)
    assert not read_prints(load_dataset(copy)[len(others) + 1 :]).data.repeats
    for path in others:
        path.unlink()
    with pytest.raises(CdplabError, match="No image shows"):
        read_prints(copy)


def test_earlier_presets_are_kept(folder, output):
    before = (output / "printer.yaml").read_bytes()
    assert "--force" in cdplab("calibrate", folder, "-o", output, exit_code=2)
    assert (output / "printer.yaml").read_bytes() == before


def test_a_failure_while_writing_keeps_the_earlier_calibration(tmp_path):
    def fill_the_disk():
        with replacing_calibration(tmp_path) as draft:
            (draft / "printer.yaml").write_text("new")
            raise OSError("No space left on device")

    (tmp_path / "printer.yaml").write_text("old")
    with pytest.raises(OSError, match="No space"):
        fill_the_disk()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_blank_middle_gives_no_presets(folder):
    pairs = load_dataset(folder).genuine.pairs(2)
    pairs.scans.pixels[:, 18:-18, 18:-18] = 200
    with pytest.raises(CdplabError, match="is blank"):
        fit_channel(pairs, 300, Seed(0))


def test_a_fit_that_diverges_gives_no_presets(folder, monkeypatch):
    monkeypatch.setattr(Gauge, "_edges", lambda _, image: [np.nan * image])
    with pytest.raises(CdplabError, match="diverged"):
        fit_channel(load_dataset(folder).genuine.pairs(2), 300, Seed(0))


def test_figures_of_the_users_own_are_kept(folder, tmp_path):
    (tmp_path / "figures").mkdir()
    assert "already has figures" in cdplab("calibrate", folder, "-o", tmp_path, exit_code=2)


def test_one_pair_and_no_sheet_replaces_a_calibration_when_forced(copy, output, tmp_path):
    for path in [*copy.glob("sheet-*"), *sorted((copy / "originals").iterdir())[1:]]:
        path.unlink()
    shutil.rmtree(copy / "high_resolution")
    again = shutil.copytree(output, tmp_path / "again")
    said = cdplab("calibrate", copy, "-o", again, "--force")
    assert "Assumed a printer of 600 dpi" in said
    assert "Assumed 1 printer dot" in said
    assert "printer.resolution_dpi" in load_uncertainty(again / "printer.yaml").assumed
    assert "lower part held out" in (again / "report.html").read_text(encoding="utf-8")
    assert not (again / "high_resolution_scanner.yaml").exists()


@pytest.mark.parametrize(
    ("kind", "message"), [("repeats", "copy of its original"), ("high_resolution", "Scan finer")]
)
def test_originals_passed_off_as_rescans_are_refused(copy, kind, message):
    shutil.copytree(copy / "originals", copy / kind, dirs_exist_ok=True)
    with pytest.raises(CdplabError, match=message):
        read_prints(copy)


def test_sheets_with_different_dots_are_refused(copy):
    earlier = set((copy / "templates").iterdir())
    cdplab("sheet", "-o", copy, "--symbols", 32, "--count", 1)
    [new] = set((copy / "templates").iterdir()) - earlier
    assert read_prints(copy).printer_dpi == 300  # while none of its codes is scanned
    shutil.copy(new, copy / "originals")
    with pytest.raises(CdplabError, match="300 dpi with 2 per symbol and 600 dpi"):
        read_prints(copy)


def test_a_folder_that_is_no_data_set_leaves_nothing_behind(tmp_path):
    assert "templates/" in cdplab("calibrate", tmp_path, "-o", tmp_path / "out", exit_code=2)
    assert not (tmp_path / "out").exists()


def test_other_presets_have_no_uncertainty():
    assert load_uncertainty("indigo5500") is None
    assert load_uncertainty(PRESET_FOLDER / "memoryless-gaussian.yaml") is None


def test_a_bad_alternative_is_named(output, tmp_path):
    settings = yaml.safe_load((output / "printer.yaml").read_text())
    settings["uncertainty"]["alternatives"]["paler_ink"]["threshold"] = 7
    (tmp_path / "edited.yaml").write_text(yaml.safe_dump(settings))
    with pytest.raises(CdplabError, match=r"alternatives\.paler_ink: threshold"):
        load_uncertainty(tmp_path / "edited.yaml")
