"""A file of any format that is cut short, or comes from a later cdplab, is refused by name."""

import json
import shutil
from pathlib import Path

import h5py
import pytest

from cdplab.attacks.base import Attack
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.config.yaml_files import FIRST_LINE, with_end_mark
from cdplab.errors import CdplabError
from cdplab.scans.sheets.layout import read_sheet
from cdplab.storage.image_sets import read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.tables import read_scores
from cdplab.verification.verifier import Verifier

V1 = Path(__file__).with_name("v1")
READERS = {
    "image_set.h5": read_image_set,
    "scores.h5": lambda path: read_scores([path]),
    "model.safetensors": read_model,
    "lda.safetensors": Attack.load,
    "verifier.safetensors": Verifier.load,
    "sheet-rxntnnqd.json": read_sheet,
    "printer.yaml": load_printer,
    "scanner.yaml": load_scanner,
}
# Images have no version of ours.
STORED = [path for path in sorted(V1.rglob("*.*")) if path.suffix not in (".png", ".tif")]


@pytest.fixture(params=STORED, ids=lambda path: path.name)
def stored(request, tmp_path):
    return Path(shutil.copy(request.param, tmp_path))


def test_a_file_that_is_cut_short_is_refused(stored):
    whole = stored.read_bytes()
    if stored.suffix == ".yaml":  # whose last line can be lost unseen, unless its end is marked
        whole = whole[: whole.rstrip().rindex(b"\n")].rpartition(b":")[0] + b":_"
    end = len(whole.rstrip(b"\n"))
    for length in {0, 1, 8, 100, *range(0, end, end // 20), end - 1}:
        stored.write_bytes(whole[:length])
        with pytest.raises(CdplabError, match=stored.name):
            READERS[stored.name](stored)


def test_a_newer_version_is_refused(stored):
    if stored.suffix == ".h5":
        with h5py.File(stored, "r+") as file:
            header = json.loads(file.attrs["cdplab"])
            file.attrs["cdplab"] = json.dumps(header | {"format_version": 9})
    else:
        before, key, after = stored.read_bytes().partition(b"format_version")
        stored.write_bytes(before + key + after.replace(b"1", b"9", 1))
    with pytest.raises(CdplabError, match=f"{stored.name} has format version 9.* Upgrade"):
        READERS[stored.name](stored)


def test_a_preset_with_an_end_mark_is_refused_wherever_it_is_cut(tmp_path):
    path, text = tmp_path / "cut.yaml", with_end_mark((V1 / "scanner.yaml").read_text())
    path.write_text(text)
    assert load_scanner(path) == load_scanner(V1 / "scanner.yaml")
    for length in range(len(FIRST_LINE), len(text) - 1):
        path.write_text(text[:length])
        with pytest.raises(CdplabError, match=r"cut\.yaml is cut short"):
            load_scanner(path)
