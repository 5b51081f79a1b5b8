"""Classes of the user's own, named in a config."""

import sys
from pathlib import Path

import pytest

from cdplab.errors import CdplabError
from cdplab.storage.tables import read_table
from support import copy_checkout as checkout_in
from support import plan_of, run_in_process, snakemake

METHODS = """
from pathlib import Path

import numpy as np
from pydantic import Field

import cdplab as cdp


class Contrast(cdp.Authenticator):
    power: float = Field(1.0, gt=0)
    table: Path | None = None

    def score(self, templates, scans):
        from shades import contrast

        return contrast(templates, cdp.symbol_means(scans, self.px_per_symbol) ** self.power)


class Halfway(Contrast):
    def fit(self, templates, scans, fakes):
        plain = Contrast()
        self.middle = np.mean([plain.score(*each).mean() for each in [(templates, scans), *fakes]])

    def score(self, templates, scans):
        return super().score(templates, scans) - self.middle


class Level(cdp.Attack):
    def fit(self, templates, scans):
        self.level = np.quantile(cdp.symbol_means(scans, self.px_per_symbol), templates.mean())

    def estimate(self, scans):
        return cdp.symbol_means(scans, self.px_per_symbol) < self.level


class Paler(cdp.Reprint):
    def fit(self, templates, scans, channel):
        self.threshold = 1.5 * channel.printer.threshold

    def printer_settings(self):
        return {"threshold": self.threshold}


class Idle(cdp.Attack): ...
"""
SHADES = """
def contrast(ink, means):
    return means.mean((1, 2), where=~ink) - means.mean((1, 2), where=ink)
"""
EXPERIMENT = """
templates: {symbols: 24}
splits: {attacker: 4, train: 6, validation: 19, test: 20}
attacks:
  otsu:
  level: {method: "my methods/mine.py:Level", training_codes: 3}
  paler: {method: "my methods/mine.py:Paler", estimator: level}
authenticators:
  brightness:
  contrast: {method: "my methods/mine.py:Contrast", power: 2}
  halfway: {method: "my methods/mine.py:Halfway", attacks: [level], fixed_threshold: 0}
"""


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "shades", raising=False)
    (folder := Path("my methods")).mkdir()
    (folder / "mine.py").write_text(METHODS)
    (folder / "shades.py").write_text(SHADES)
    return folder


def test_they_reach_the_tables_controls_figures_and_report(lab):
    Path("own.yaml").write_text(EXPERIMENT)
    snakemake(checkout_in(Path.cwd()), "--cores", "2", "--configfile", "own.yaml")
    results = Path("results/own")
    errors = read_table(results / "estimation.csv").set_index("attack")
    assert errors.loc["level", "training_codes"] == 3
    assert errors.loc["level", "ber"] < 0.25
    auc = read_table(results / "metrics.csv").set_index(["authenticator", "attack"])["auc"]
    assert auc["contrast", "other_template"] == auc["halfway", "other_template"] == 1
    assert auc["brightness", "paler"] < 0.05 < auc["brightness", "level"]
    assert "my methods/mine.py:Contrast" in (results / "report.html").read_text()
    assert list(results.glob("figures/roc_*.png"))


def rerun_after(change, text=EXPERIMENT):
    """The methods whose jobs get another identity."""
    before = {job.identity for job in plan_of(text).jobs}
    change()
    jobs = [job for job in plan_of(text).jobs if job.identity not in before]
    return {job.arguments["spec"].method for job in jobs if "spec" in job.arguments}


def append(path, text="\n# edited\n"):
    return lambda: path.write_text(path.read_text() + text)


@pytest.mark.parametrize("file", ["mine.py", "shades.py"])
def test_an_edit_to_its_source_or_to_what_that_imports_reruns_it_alone(lab, file):
    text = "authenticators: {correlation: , mine: {method: 'my methods/mine.py:Contrast'}}"
    assert rerun_after(append(lab / file), text) == {"my methods/mine.py:Contrast"}
    (lab / "notes.py").write_text("")
    assert not rerun_after(append(lab / "notes.py"), text)


def test_so_does_an_edit_to_a_file_that_a_setting_names(lab):
    Path("table.csv").write_text("1")
    text = "authenticators: {mine: {method: 'my methods/mine.py:Contrast', table: table.csv}}"
    assert rerun_after(append(Path("table.csv")), text)


def test_a_class_in_a_package_is_found_and_its_package_is_watched(lab):
    (package := Path("lab_of_mine")).mkdir()
    (package / "__init__.py").write_text("from .scores import Contrast")
    (package / "scores.py").write_text(METHODS.replace("from shades", "from .shades"))
    (package / "shades.py").write_text(SHADES)
    text = "authenticators: {mine: {method: 'lab_of_mine:Contrast'}}"
    for file in package.glob("*.py"):
        assert rerun_after(append(file), text) == {"lab_of_mine:Contrast"}


def test_an_edit_after_planning_stops_the_job(lab):
    plan = plan_of(EXPERIMENT)
    append(lab / "shades.py")()
    with pytest.raises(CdplabError, match=r"shades\.py has changed"):
        run_in_process(plan, Path.cwd(), until="train_attack")


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{method: 'my methods/mine.py:Level', levl: 1}", r"attacks\.a\.levl: unknown setting"),
        ("{method: 'my methods/mine.py:Levl'}", "Did you mean 'Level'"),
        ("{method: 'my methods/mine.py:Contrast'}", "subclass of cdplab.Attack"),
        ("{method: 'my methods/mine.py:Idle'}", "has to define estimate"),
        ("{method: 'my methods/mine.py'}", "file.py:Class"),
        ("{method: 'gone.py:Level'}", "no file .*gone.py"),
        ("{method: 'gone.module:Level'}", "No module named 'gone'"),
        ("{method: 'broken.py:Level'}", "broken.py, line 2.*ZeroDivisionError"),
    ],
)
def test_a_mistake_is_named_before_any_job_starts(lab, entry, message):
    Path("broken.py").write_text("\n1 / 0")
    with pytest.raises(CdplabError, match=message):
        plan_of(f"attacks: {{a: {entry}}}")


def test_settings_are_read_checked_and_swept_as_ours_are(lab):
    sweep = {"authenticators.contrast.power": ["0.5", "2"]}
    scoring = plan_of(EXPERIMENT, sweep=sweep).of("score_probes")
    powers = {job.arguments["spec"].power for job in scoring if job.name.startswith("contrast")}
    assert powers == {0.5, 2}
    with pytest.raises(CdplabError, match=r"contrast\.power: -2 is out of range"):
        plan_of(EXPERIMENT.replace("power: 2", "power: -2"))
