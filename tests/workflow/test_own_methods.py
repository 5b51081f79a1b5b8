"""Classes of the user's own, named in a config."""

import json
import os
import py_compile
import sys
from pathlib import Path

import numpy as np
import pytest

from cdplab import Authenticator
from cdplab.config.yaml_files import read_yaml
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


SETTINGS = """
import enum
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

import cdplab as cdp


class Order(enum.Enum):
    FIRST = 1
    SECOND = 2


class Inner(BaseModel):
    size: int = 1
    table: Path | None = None


class Aliased(BaseModel):
    size: int = Field(1, alias="n")


class Many(cdp.Authenticator):
    flag: bool = False
    text: str = ""
    norm: Literal[1, 2] = 1
    order: Order = Order.FIRST
    shape: tuple[int, float] = (1, 1)
    gamma: float | str = "scale"
    limit: float | None = 1
    names: set[str] = set()
    options: dict[str, Any] = {}
    inner: Inner = Inner()
    penalty: float = Field(0, alias="lambda")
    tables: dict[str, tuple[Path, ...]] = {}
    default: Path = "default.csv"

    def score(self, templates, scans): ...


class OneWay(Many):
    aliased: Aliased = Aliased(n=2)
"""


@pytest.fixture
def many(lab):
    Path("many.py").write_text(SETTINGS)
    Path("default.csv").write_text("1")
    return "authenticators: {{mine: {{method: 'many.py:Many', {}}}}}".format


def test_settings_of_ordinary_types_reach_the_job_and_the_model_file(many):
    text = many(
        "flag: yes, text: 007, norm: 2, order: 2, shape: [3, 0.5], gamma: 0.5, limit: null, "
        "names: [e, d, c, b, a], options: {a: false, b: 1.0, c: 3, d: rbf}, inner: {size: 4}, "
        "lambda: 2"
    )
    planned = plan_of("", **read_yaml(text, "config")).of("score_probes")[0].arguments["spec"]
    written = json.loads(planned.model_dump_json())
    assert written["names"] == list("abcde")
    Authenticator.named(written).save("model")
    got = type(planned).load("model")
    assert (got.flag, got.text, got.norm, got.order.name) == (True, "007", 2, "SECOND")
    assert (got.shape, got.gamma, got.limit, got.penalty) == ((3, 0.5), 0.5, None, 2)
    assert repr(got.options) == repr({"a": False, "b": 1.0, "c": 3, "d": "rbf"})
    assert (got.inner.size, got.names) == (4, set("abcde"))


@pytest.mark.parametrize(
    ("key", "values"),
    [
        *[("flag", "[yes, no]"), ("text", "[007, 7]"), ("norm", "[1, 2]"), ("order", "[1, 2]")],
        *[("gamma", "[auto, 0.5]"), ("limit", "[null, 2]"), ("lambda", "[1, 2]")],
        *[("inner.size", "[2, 3]"), ("options.a", "[1, 2]"), ("default", "[many.py, default.csv]")],
        ("shape", "{wide: [1, 2], tall: [2, 1]}"),
    ],
)
def test_they_can_be_swept(many, key, values):
    text = f"{many('names: [a]')}\nsweep: {{authenticators.mine.{key}: {values}}}"
    plan = plan_of("", **read_yaml(text, "config"))
    assert len({job.arguments["spec"].model_dump_json() for job in plan.of("score_probes")}) == 2
    assert all(job.identity for job in plan.jobs)


def test_a_setting_that_a_job_would_read_otherwise_is_refused(many):
    with pytest.raises(CdplabError, match="aliased went from"):
        plan_of(many("").replace("Many", "OneWay"))


@pytest.mark.parametrize("setting", ["", "inner: {table: a.csv}", "tables: {a: [a.csv]}"])
def test_a_path_is_watched_wherever_it_lies_in_the_settings(many, setting):
    Path("a.csv").write_text("1")
    assert rerun_after(append(Path("a.csv" if setting else "default.csv")), many(setting))


def test_a_file_that_only_imports_the_class_is_watched(lab):
    (lab / "best.py").write_text(
        "from shades import *\nfrom cdplab.authenticators import BER as Best"
    )
    text = "authenticators: {mine: {method: 'my methods/best.py:Best'}}"
    assert rerun_after(append(lab / "shades.py"), text)
    assert rerun_after(append(lab / "best.py", "\nfrom cdplab.authenticators import SSIM"), text)


def test_a_module_that_is_imported_by_its_name_is_watched_and_has_to_parse(lab):
    (lab / "mine.py").write_text(
        METHODS.replace("from shades import contrast", "__import__('shades')")
    )
    text = "authenticators: {mine: {method: 'my methods/mine.py:Contrast'}}"
    assert rerun_after(append(lab / "shades.py"), text)
    append(lab / "mine.py")(), append(lab / "shades.py", "def")()
    with pytest.raises(CdplabError, match=r"shades\.py, line 6"):
        plan_of(text)


def test_two_helpers_of_one_name_are_refused(lab):
    (other := Path("second try")).mkdir()
    (other / "mine.py").write_text(METHODS)
    (other / "shades.py").write_text(SHADES.replace("-", "/"))
    with pytest.raises(CdplabError, match=r"Python would find .*my methods"):
        plan_of(EXPERIMENT + "  other: {method: 'second try/mine.py:Contrast'}")


def test_pythons_cache_never_stands_in_for_an_edited_helper(lab):
    (helper := lab / "shades.py").write_text("contrast = lambda *_: [1]")
    py_compile.compile(helper)
    before = helper.stat()
    helper.write_text("contrast = lambda *_: [2]")
    os.utime(helper, ns=(before.st_atime_ns, before.st_mtime_ns))
    method = Authenticator.named({"method": "my methods/mine.py:Contrast"})
    assert method.score(np.eye(8), np.eye(8, dtype=np.uint8)) == 2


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
