"""Small design questions, answered on the simulated channel."""

import numpy as np
import pytest
import yaml
from scipy import stats

from cdplab.config.preset_files import PRESET_FOLDER, load_scanner
from cdplab.storage.formats import read_arrays
from cdplab.storage.tables import read_scores, read_table
from cdplab.studies.design import fresh_codes
from cdplab.studies.design.answers import read_answer
from cdplab.studies.design.words import headline, summary
from small_design import SMALL, answered
from support import plan_of, run_in_process


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("design")


@pytest.fixture(scope="module")
def first(folder):
    """The results folder, the answer, and the text of the recommended experiment."""
    results, [found] = answered(folder)
    return results, found, (results / "recommended/indigo7600_v850-2400.yaml").read_text()


def test_the_tables_hold_one_confirmed_design_within_its_target(first):
    results, found, _ = first
    design, rows = (read_table(results / f"{name}.csv") for name in ("design", "confirmation"))
    assert design["side_mm"].tolist() == [0.25, 0.375, 0.5]
    assert design.query("outcome == 'confirmed'")["symbols"].item() == found.chosen["symbols"] < 16
    last = rows[rows["attempt"] == rows["attempt"].max()]
    assert (last["rate_high"] <= last["target"]).all()
    assert (last["codes"] == last["codes_needed"]).all()


def test_confirmation_is_on_new_codes_and_leaves_no_images(first):
    results, found, _ = first
    [fresh] = (results / "fresh").iterdir()
    assert [path.name for path in fresh.iterdir()] == ["scores"]
    chose = read_scores(results.glob("scores/*"))["score"]
    set_threshold, confirmed = (
        np.concatenate([read_arrays(path, "scores")[1]["score"] for path in paths])
        for purpose in ("threshold", "attempt")
        for paths in [fresh.glob(f"scores/original.{purpose}{found.evidence[0]['attempt']}.*")]
    )
    assert not np.isin(confirmed, [*chose, *set_threshold]).any()
    originals = found.worst_originals
    assert originals["threshold"] in set_threshold
    assert originals["codes"] == len(confirmed)
    assert originals["errors"] == (confirmed < originals["threshold"]).sum()


def test_the_recommended_design_gives_consistent_rates_with_a_new_seed(first, tmp_path):
    _, found, recommended = first
    plan = plan_of(recommended, seed=1)
    assert plan.spec.templates.symbols == found.chosen["symbols"]
    [job] = plan.of("answer_design")
    again = read_answer(run_in_process(plan, tmp_path, "answer_design") / job.output)
    assert again.chosen["side_mm"] == found.chosen["side_mm"]
    assert again.evidence[0]["threshold"] != found.evidence[0]["threshold"]
    for old, new in zip(found.evidence, again.evidence, strict=True):
        table = [[row["errors"], row["codes"] - row["errors"]] for row in (old, new)]
        assert stats.fisher_exact(table).pvalue > 0.05


def test_the_ordinary_workflow_measures_the_rates_that_were_confirmed(first, tmp_path):
    _, found, recommended = first
    originals, fakes = found.worst_originals, found.worst_fakes
    changes = {"seed": 2, "design": None, "splits": {"test": 600}, "codes_per_run": 1}
    fixed = {"correlation": {"fixed_threshold": originals["threshold"]}}
    plan = plan_of(recommended, authenticators=fixed, **changes)
    [row] = read_table(run_in_process(plan, tmp_path, "write_tables") / "metrics.csv").itertuples()
    for confirmed, rate in (originals, row.p_miss), (fakes, row.p_fa):
        # Both are samples, so neither need lie within the other's interval.
        counts = (confirmed["errors"], confirmed["codes"]), (round(600 * rate), 600)
        assert stats.fisher_exact([[errors, of - errors] for errors, of in counts]).pvalue > 0.01


def test_adding_a_value_that_changes_no_answer_prints_no_fresh_code(first, folder, monkeypatch):
    plan = plan_of(SMALL, areas=[8, 12, 15, 16])
    run_in_process(plan, folder, "write_tables")
    monkeypatch.setattr(fresh_codes, "play", lambda *_, **__: pytest.fail("it printed"))
    _, [again] = answered(folder, areas=[8, 12, 15, 16])
    assert len(again.candidates) == 4
    assert again.confirmation == first[1].confirmation


def test_with_no_design_in_reach_the_answer_says_so_and_what_would_do(tmp_path):
    hard = {"attacker_scanner": "v850-6400", "attacks": {"lda": {"training_codes": 4}}}
    splits = {"attacker": 4, "validation": 19, "test": 50}
    results, [found] = answered(tmp_path, design={}, areas=None, splits=splits, **hard)
    assert headline(found).endswith("no design was shown to meet the target.")
    assert summary(found, [found])[1].startswith("An enrolled print")
    remedies = read_table(results / "remedies.csv").set_index("remedy")["promising"].to_dict()
    assert remedies == {"enrolled_print": True, "better_scanner": False, "larger_code": False}
    assert list((results / "recommended").iterdir()) == []


def test_a_calibrated_printer_has_to_hold_under_every_assumption(tmp_path):
    preset = yaml.safe_load((PRESET_FOLDER / "indigo7600.yaml").read_text())
    preset["uncertainty"] = {
        "scanner": load_scanner("v850-2400").model_dump(),
        "assumed": ["printer.dot_spread_um"],
        "alternatives": {"sharper": {"dot_spread_um": 12}},
    }
    (path := tmp_path / "mine.yaml").write_text(yaml.safe_dump(preset))
    design = {"p_miss": 0.3, "p_fa": 0.2, "robustness_codes": 50, "most_prints": 1}
    design["drift"] = dict.fromkeys(["dot_gain", "focus", "noise"], 0)
    _, [found] = answered(tmp_path, printers=[str(path)], areas=None, design=design)
    assert [row["outcome"] for row in found.candidates] == ["confirmed"]
    assert [row["assumption"] for row in found.evidence] == ["fitted"] * 2 + ["sharper"] * 2
    assert "Each of 2 conditions" in summary(found, [found])[0]
