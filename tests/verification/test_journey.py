"""From a sheet to a verdict, as docs/own-prints.md goes, with the simulator as the printer."""

import json
import random
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from captures import scan_sheet
from cdplab.attacks import copier
from cdplab.calibration.own_prints import run
from cdplab.channel.simulate import print_and_scan
from cdplab.config.attacks import CopierSpec
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.images import Scans
from cdplab.runtime import Runtime
from cdplab.scans.image_files import read_scan, write_scan
from cdplab.scans.sheets.manifest import read_sheets, read_templates
from cdplab.seeds import Seed
from cdplab.storage.models import Model

PRINTER, SCANNER = "indigo5500", "v850-2400"
SHEET = "--printer-dpi", 812.8, "--symbols", 40, "--paper", "100x100"


def print_and_scan_sheet(folder, path, degrees, seed):
    folder, [sheet] = read_sheets(Path(folder))
    templates = read_templates(folder, [sheet])
    write_scan(Path(path), scan_sheet(sheet, templates, PRINTER, SCANNER, degrees, seed=seed)[0])


def test_from_sheet_to_verdict(cdplab, monkeypatch):
    seeded = random.Random(0)
    repeatable = SimpleNamespace(token_bytes=seeded.randbytes, choice=seeded.choice)
    monkeypatch.setattr("cdplab.scans.sheets.writing.secrets", repeatable)
    monkeypatch.setattr(run, "calibrate", partial(run.calibrate, rough=True))

    cdplab("sheet", "-o", "codes", "--count", 30, *SHEET)
    print_and_scan_sheet("codes", "page.tif", degrees=1.5, seed=1)
    cdplab("register", "codes", "page.tif", "-o", "codes/originals")
    cdplab("calibrate", "codes", "-o", "devices")
    said = cdplab("enroll", "codes", "-o", "model", "--calibration", "devices", "--quick").stdout
    assert "19 held-out originals" in said
    assert "Assumed" not in said

    cdplab("sheet", "-o", "goods", "--count", 10, *SHEET)
    print_and_scan_sheet("goods", "later.tif", degrees=180.5, seed=2)
    cdplab("register", "goods", "later.tif", "-o", "captures")
    for number, path in enumerate(sorted(Path("captures").iterdir())[:4]):
        seen, seed = Scans(read_scan(path)[None], 3), Seed(number)
        dots = copier.estimate(CopierSpec(), Model(), seen, Runtime(seed))
        copy = print_and_scan(dots, load_printer(PRINTER), load_scanner(SCANNER), [seed])
        write_scan(Path("captures/copies") / path.name, copy.pixels[0])

    output = cdplab("verify", "model", "goods/templates", "captures", "--json", exit_code=1).stdout
    verdicts = {"captures": [], "copies": []}
    for row in json.loads(output):
        verdicts[Path(row["image"]).parent.name].append(row["verdict"])
    assert verdicts["captures"].count("genuine") >= 8
    assert verdicts["copies"] == ["fake"] * 4
