"""`verify` on a folder of one genuine capture, saved in many ways."""

import json
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image
from typer.testing import CliRunner

from cdplab.cli.main import app
from cdplab.data.image_files import read_scan
from cdplab.images import grey
from support import ROOT

STORED = ROOT / "tests/formats/v1"
SCAN = grey(read_scan(STORED / "verifier_original.png"))


def verdicts(folder):
    model, template = STORED / "verifier.safetensors", STORED / "verifier_template.png"
    arguments = ["verify", str(model), str(template), str(folder), "--json"]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    rows = json.loads(result.stdout)
    return {Path(row["image"]).name: row["verdict"] for row in rows}, result.exit_code


def test_every_capture_gets_a_row_and_one_that_is_not_read_an_error(tmp_path):
    image = Image.fromarray(np.rint(255 * SCAN).astype(np.uint8))
    image.save(tmp_path / "a.webp", lossless=True)
    image.save(tmp_path / "a.pdf", quality=100)
    pillow_heif.from_pillow(image).save(tmp_path / "a.HEIC", quality=-1)
    (tmp_path / "notes.txt").write_text("Scanned on Monday.")
    read = dict.fromkeys(["a.webp", "a.pdf", "a.HEIC"], "genuine")
    assert verdicts(tmp_path) == (read, 0)

    unread = {"a.dng": "TIFF", "a.tga": "TGA", "a.unheard-of": "PCX"}
    for name, kind in unread.items():
        image.save(tmp_path / name, kind)
    assert verdicts(tmp_path) == (read | dict.fromkeys(unread, "error"), 2)


def test_the_verdict_is_the_same_however_many_of_sixteen_bits_are_filled(tmp_path):
    depths = {f"{bits}.png": bits for bits in (8, 10, 12, 14, 16)}
    for name, bits in depths.items():
        Image.fromarray(np.rint(SCAN * (2**bits - 1)).astype(np.uint16)).save(tmp_path / name)
    assert verdicts(tmp_path) == (dict.fromkeys(depths, "genuine"), 0)
