"""`cdplab enroll` and `cdplab verify`: exit codes, JSON, folders and bad input."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from cdplab.data.image_files import read_scan
from cdplab.storage.models import Model
from cdplab.verification.verifier import FakeTrial, Rate, Verifier


@pytest.fixture
def files(cdplab, verifier, shop, fresh):
    """A model, and three codes whose originals it accepts."""
    verifier.save("model")
    good = [n for n in range(5) if verifier.verify(fresh[0][n], fresh[1][n]).verdict == "genuine"]
    templates, scans = (each[good[:3]] for each in fresh)
    shop.write("templates", templates)
    shop.write("scans", scans)
    shop.write("fakes", shop.fakes(templates))
    shop.write("blank", np.full_like(scans[:1], 255))
    shop.write("later", shop.scan(fresh[0][:5], "fresh", name="later")[good[:2]])


@pytest.mark.parametrize(
    ("folder_name", "verdict", "exit_code"),
    [("scans", "genuine", 0), ("fakes", "fake", 1), ("blank", "too_poor", 3)],
)
def test_exit_codes_and_json(cdplab, files, verifier, folder_name, verdict, exit_code):
    arguments = "templates/0.png", f"{folder_name}/0.png"
    before = set(Path().rglob("*"))
    said = json.loads(cdplab("verify", "model", *arguments, "--json", exit_code=exit_code).stdout)
    assert (said["verdict"], said["threshold"]) == (verdict, verifier.record.threshold)
    assert said["score"] == verifier.verify(*arguments).score
    assert set(Path().rglob("*")) == before


def test_a_folder_has_a_row_for_each_image_whatever_is_wrong_with_some(cdplab, files):
    assert len(cdplab("verify", "model", "templates", "scans").stdout.splitlines()) == 3
    shutil.copy("fakes/1.png", "scans/001.PNG")
    cdplab("verify", "model", "templates", "scans", exit_code=1)
    shutil.copy("scans/0.png", "scans/x\ngenuine.png")
    Path("scans/2.png").write_bytes(b"broken")
    Path("scans/Thumbs.db").touch()
    assert cdplab("verify", "model", "templates", "scans", exit_code=2).stdout.count("\n") == 5
    rows = json.loads(cdplab("verify", "model", "templates", "scans", "--json", exit_code=2).stdout)
    assert {Path(row["image"]).name: row["verdict"] for row in rows} == {
        "0.png": "genuine",
        "1.png": "genuine",
        "001.PNG": "fake",
        "2.png": "error",
        "x\ngenuine.png": "error",
    }


def test_a_folder_says_which_items_had_no_enrolled_scan(cdplab, files):
    arguments = "verify", "model", "templates", "scans", "--json", "--enrolled"
    rows = json.loads(cdplab(*arguments, "later").stdout)
    assert [row["enrolled_score"] is None for row in rows] == [False, False, True]
    assert "no enrolled scan" in rows[2]["reason"]
    assert "must be one too" in cdplab(*arguments, "later/0.png", exit_code=2).stderr


def test_a_model_that_let_fakes_pass_warns_whoever_uses_it(cdplab, files, verifier):
    findings, half = verifier.record.findings, Rate(count=5, total=10, low=0.2, high=0.8)
    trial = FakeTrial(kind="reprint", simulated=True, passed={verifier.record.method: half})
    weak = {"findings": findings.model_copy(update={"trials": [trial]})}
    Verifier(verifier.record.model_copy(update=weak), verifier.models).save("weak")
    arguments = "verify", "weak", "templates/0.png", "scans/0.png"
    assert "5 of 10 simulated fakes of the kind 'reprint' pass" in cdplab(*arguments).stderr
    assert not cdplab(*arguments, "--enrolled", "later/0.png").stderr


def test_maps_are_written_on_request_and_replace_nothing(cdplab, files):
    cdplab("verify", "model", "templates", "fakes", "--map", "maps", exit_code=1)
    assert [read_scan(path).shape for path in Path("maps").iterdir()] == [(144, 144)] * 3
    assert {path.stat().st_mode & 0o777 for path in Path("maps").iterdir()} == {0o600}
    arguments = "verify", "model", "templates/0.png", "scans/0.png", "--map"
    assert "exists already" in cdplab(*arguments, "scans/0.png", exit_code=2).stderr


def test_an_interrupted_run_with_maps_can_be_run_again(cdplab, files):
    arguments = "verify", "model", "templates", "fakes", "--map", "maps"
    rows = cdplab(*arguments, exit_code=1).stdout
    Path("maps/2.png.png").unlink()
    assert cdplab(*arguments, exit_code=1).stdout == rows
    assert Path("maps/2.png.png").exists()
    other = cdplab("verify", "model", "templates", "scans", "--map", "maps", exit_code=2)
    assert other.stdout.count("exists already") == 3


def test_a_folder_has_the_rows_of_its_images_one_by_one(cdplab, files):
    shutil.copytree("fakes", "scans/fakes")
    rows = cdplab("verify", "model", "templates", "scans", exit_code=1).stdout.splitlines(True)
    assert len(rows) == 6
    for row in rows:
        verdict, image, *_ = row.split()
        alone = cdplab("verify", "model", "templates", image, exit_code=int(verdict == "fake"))
        assert alone.stdout == row


def test_a_score_that_is_no_number_is_an_error_and_not_a_fake(cdplab, files, verifier):
    arrays = verifier.models["mismatch"].arrays
    broken = {k: -np.abs(v) - 1 if k.endswith("running_var") else v for k, v in arrays.items()}
    record = verifier.record.model_copy(update={"method": "mismatch"})
    Verifier(record, {**verifier.models, "mismatch": Model(broken)}).save("broken")
    said = cdplab("verify", "broken", "templates/0.png", "scans/0.png", exit_code=2)
    assert "isn't a number" in said.stderr
    assert not said.stdout


def test_bad_files_are_errors_and_not_fakes(cdplab, files):
    Path("empty").mkdir()
    for arguments, message in [
        (("model", "templates/0.png", "absent.png"), "absent.png doesn't exist"),
        (("scans/0.png", "templates/0.png", "scans/0.png"), "scans/0.png can't be read"),
        (("model", "scans/0.png", "templates/0.png"), "grey levels"),
        (("model", "templates", "empty"), "has no images"),
    ]:
        assert message in cdplab("verify", *arguments, exit_code=2).stderr


@pytest.mark.parametrize(
    ("change", "message"), [({"format_version": 3}, "Upgrade"), ({"record": {}}, "is damaged")]
)
def test_a_newer_or_damaged_model_is_refused(cdplab, files, change, message):
    with safe_open("model", "numpy") as file:
        header = json.loads(file.metadata()["cdplab"])
    save_file(load_file("model"), "changed", {"cdplab": json.dumps(header | change)})
    assert message in cdplab("verify", "changed", "templates", "scans", exit_code=2).stderr


def test_the_model_holds_no_template_and_no_path(cdplab, verifier, folder, shop):
    verifier.save("model")
    stored, template = Path("model").read_bytes(), shop.templates("enrolled", 1)[0]
    assert folder.name.encode() not in stored
    assert max(values.size for values in load_file("model").values()) <= 16 * 16 * 9
    assert not any(form.tobytes()[50:70] in stored for form in (template, np.packbits(template)))
    assert Verifier.load("model").record.findings == verifier.record.findings


def test_enroll_refuses_before_it_reads_an_image(cdplab, folder, verifier, monkeypatch):
    monkeypatch.delattr("cdplab.scans.loading.read_scan_and_peak")
    verifier.save("model")
    Path("notes.txt").write_text("mine")
    for arguments, message in [
        (("-o", "model"), "add --force"),
        (("-o", "notes.txt", "--force"), "replaces only an earlier model"),
        (("-o", "."), "is a folder"),
        (("-o", "notes.txt/model"), "can't be written"),
        (("-o", "new", "--miss-rate", "0.01"), "needs at least 104"),
        (("-o", "new", "--miss-rate", "5"), "miss_rate"),
        (("-o", "new", "--calibration", "absent"), "printer.yaml"),
        (("-o", "new", "--printer", "laser"), "laser"),
    ]:
        assert message in cdplab("enroll", folder, *arguments, exit_code=2).stderr
    assert Path("notes.txt").read_text() == "mine"
