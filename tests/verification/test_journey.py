"""From a sheet to a verdict, as docs/own-prints.md goes, with the simulator as the printer."""

import json
import random
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from brief_calibration import brief_calibration
from captures import scan_sheet
from cdplab import Channel
from cdplab.attacks import Copier
from cdplab.calibration import checks, run
from cdplab.data.image_files import read_scan, write_scan
from cdplab.scans.sheets.layout import read_sheets, read_templates
from cdplab.storage.tables import read_table
from cdplab.verification import settings
from cdplab.workflow.plan import load_plan
from manual import blocks
from ordeals import BRIEF
from reader import Reader
from support import ROOT, run_in_process

PRINTER, SCANNER = "indigo5500", "v850-2400"
SHEET = ["--printer-dpi", "812.8", "--symbols", "40"]
TINY = {
    "templates": {"symbols": 16},
    "splits": {"attacker": 5, "train": 5, "validation": 19, "test": 10},
}


def print_and_scan_sheet(folder, path, degrees, seed):
    folder, [sheet] = read_sheets(Path(folder))
    templates = read_templates(folder, [sheet])
    write_scan(Path(path), scan_sheet(sheet, templates, PRINTER, SCANNER, degrees, seed=seed)[0])


def test_from_sheet_to_verdict(cdplab, monkeypatch):
    seeded = random.Random(0)
    repeatable = SimpleNamespace(token_bytes=seeded.randbytes, choice=seeded.choice)
    monkeypatch.setattr("cdplab.scans.sheets.writing.secrets", repeatable)
    monkeypatch.setattr(run, "fit_channel", partial(run.fit_channel, rough=True))
    monkeypatch.setattr(settings, "QUICK", BRIEF)
    steps = blocks(ROOT / "docs/own-prints.md")
    sheet, register, calibrate, mine, experiment, enroll, goods, verify, no_printer = steps
    reader = Reader()

    reader.options = {
        "sheet": [*SHEET, "--count", "30", "--paper", "100x100"],
        "enroll": ["--quick"],
    }
    reader.follow(sheet)
    print_and_scan_sheet("codes", "page1.tif", degrees=1.5, seed=1)
    reader.follow(register)
    with brief_calibration(), mock.patch.object(checks, "SIMULATED_PRINTS", 30):
        reader.follow(calibrate)

    Path("mine.yaml").write_text(mine.text, encoding="utf-8")
    reader.follow(experiment)
    results = run_in_process(load_plan([Path("mine.yaml")], TINY), Path(), "write_tables")
    assert read_table(results / "metrics.csv")["attacker_scanner"].nunique() == 2

    reader.follow(enroll)
    assert "19 held-out originals" in reader.said["enroll"]
    assert "Assumed" not in reader.said["enroll"]

    reader.options["sheet"] = [*SHEET, "--count", "10", "--paper", "80x80"]
    reader.follow(goods)
    print_and_scan_sheet("goods", "later.tif", degrees=180.5, seed=2)
    reader.placeholders["ID"] = min(Path("goods/templates").iterdir()).stem
    reader.follow(verify)

    for number, path in enumerate(sorted(Path("captures").iterdir())[:4]):
        dots = Copier(seed=number).using(px_per_symbol=3).estimate(read_scan(path))
        write_scan(Path("captures/copies") / path.name, Channel(PRINTER, SCANNER)(dots, number))

    folders = "goods/templates", "captures"
    output = cdplab("verify", "model.safetensors", *folders, "--json", exit_code=1).stdout
    verdicts = {"captures": [], "copies": []}
    for row in json.loads(output):
        verdicts[Path(row["image"]).parent.name].append(row["verdict"])
    assert verdicts["captures"].count("genuine") >= 8
    assert "genuine" not in verdicts["copies"]
    assert "fake" in verdicts["copies"]

    shutil.rmtree("codes/originals")
    reader.follow(no_printer)
    assert len(list(Path("codes/originals").iterdir())) == 30
