"""Names and descriptions stay text in paths, pages and tables."""

import csv
import html
import shutil
from pathlib import Path

import pytest

from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.errors import CdplabError
from cdplab.workflow.plan import load_plan
from support import plan_of, run_in_process

PLACES = [
    lambda name: {"attacks": {name: {"method": "otsu"}}},
    lambda name: {"authenticators": {name: {"method": "ber"}}},
    lambda name: {"printers": [name], "devices": {name: {"preset": "indigo5500"}}},
    lambda name: {"sweep": {"seed": {name: 1}}},
    lambda name: {"sweep": {f"devices.{name}.gamma": [1]}},
    lambda name: {
        "theory": {"channels": {name: {"defender": {"family": "lognormal", "sigma": 9}}}}
    },
]
NO_NAMES = [
    "..",
    "../up",
    "/tmp/a",
    "a b",
    "a;b",
    "$(id)",
    "{stem}",
    "<b>",
    "=1+1",
    "-a",
    "a\n",
    "",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_name_that_a_shell_path_page_or_spreadsheet_would_read_is_refused(place):
    for name in NO_NAMES:
        with pytest.raises(CdplabError):
            plan_of("", **place(name))


@pytest.mark.parametrize("name", ["...yaml", "$(id).yaml", "{stem}.yaml", "=1.yaml", "a'b.yaml"])
def test_so_is_such_a_name_of_an_experiment_or_a_preset(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).write_text("seed: 1")
    with pytest.raises(CdplabError, match="file name becomes a folder"):
        load_plan([Path(name)])
    shutil.copy(PRESET_FOLDER / "phone.yaml", name)
    with pytest.raises(CdplabError, match="can't be a name"):
        plan_of("", scanners=[name])


def test_free_text_stays_text_to_the_end_of_a_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    description = "<script>alert(1)</script> {{ 7 * 7 }} $\\oops$ & more"
    preset = '=1+1,"<i>$\\oops$.yaml'
    shutil.copy(PRESET_FOLDER / "memoryless-gaussian.yaml", preset)
    plan = plan_of(
        """
        templates: {symbols: 8}
        splits: {attacker: 2, train: 2, validation: 9, test: 6}
        miss_rate: 0.1
        controls: false
        printers: ["null"]
        attacks: {"010": {method: otsu}}
        authenticators: {NaN: {method: correlation}}
        """,
        description=description,
        sweep={"devices.null.preset": [preset, "memoryless-lognormal"]},
    )
    results = run_in_process(plan, tmp_path)

    assert {path.name for path in tmp_path.iterdir()} == {preset, "results"}
    page = (results / "report.html").read_text()
    assert "<script>alert" not in page
    assert "<i>$" not in page
    assert description in html.unescape(page)
    for table in results.glob("*.csv"):
        cells = {cell for row in csv.reader(table.read_text().splitlines()) for cell in row}
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    [row, _] = csv.DictReader((results / "metrics.csv").read_text().splitlines())
    assert (row["printer"], row["attack"], row["authenticator"]) == ("null", "010", "NaN")
