"""What the scores that are kept under fresh/ survive, and when they aren't used."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from cdplab.errors import CdplabError
from cdplab.workflow.code_digest import PACKAGE_FOLDER
from cdplab.workflow.planning.fresh import Design
from cdplab.workflow.stages import workbench
from small_design import SMALL
from support import plan_of


def scores(folder, **changes):
    spec = plan_of(SMALL, **changes).spec
    [judge] = Design("indigo7600", "v850-2400", "correlation", [({}, spec)]).judges()
    bench = workbench.Workbench(folder, folder / "fresh", "cpu")
    tables = bench([judge.scores(attack, "attempt1", range(2)) for attack in ("original", "otsu")])
    bench.tidy()
    return pd.concat(tables)


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def test_a_kill_while_any_file_is_written_changes_no_score_and_leaves_no_litter(tmp_path):
    whole, killed, rename = tmp_path / "whole", [], Path.replace

    def as_if_killed(partial, target):
        killed.append(shutil.copytree(whole, tmp_path / f"killed{len(killed)}"))
        (killed[-1] / partial.relative_to(whole)).write_bytes(partial.read_bytes()[:100])
        return rename(partial, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", as_if_killed)
        expected = scores(whole)
    assert len(killed) > 5
    for folder in killed:
        pd.testing.assert_frame_equal(scores(folder), expected)
        assert files(folder) == files(whole)


def test_a_changed_device_gets_none_of_the_earlier_scores(tmp_path):
    noisier = {"devices": {"v850-2400": {"noise_sd": 0.1}}}
    before, after = scores(tmp_path / "used"), scores(tmp_path / "used", **noisier)
    assert not after["score"].isin(before["score"]).any()
    pd.testing.assert_frame_equal(after, scores(tmp_path / "new", **noisier))
    assert files(tmp_path / "used") == files(tmp_path / "new")


def test_code_that_is_edited_meanwhile_stores_nothing(tmp_path, monkeypatch):
    [judge] = Design("indigo7600", "v850-2400", "correlation", [({}, plan_of(SMALL).spec)]).judges()
    copy = shutil.copytree(PACKAGE_FOLDER, tmp_path / "code", ignore=lambda *_: ["__pycache__"])
    monkeypatch.setattr(workbench, "PACKAGE_FOLDER", copy)
    bench = workbench.Workbench(tmp_path, tmp_path / "fresh", "cpu")
    (copy / "authenticators/correlation.py").write_text("")
    with pytest.raises(CdplabError, match="code has changed"):
        bench([judge.scores("original", "attempt1", range(2))])
    assert files(tmp_path / "fresh") == set()
