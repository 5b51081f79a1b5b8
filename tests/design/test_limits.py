"""What a design question refuses, or leaves out, before its sweep runs."""

import pytest

from cdplab.errors import CdplabError
from cdplab.studies.design.words import summary
from small_design import SMALL, answered
from support import plan_of


def test_only_a_targeted_authenticator_can_be_confirmed_against_adaptive_attacks():
    methods = {
        "attacks": {"compact": None, "detector_aware": {"target": "correlation"}},
        "authenticators": {"correlation": None, "mismatch": None},
    }
    for threat, expected in {"adaptive": 1, "single_print": 2}.items():
        [job] = plan_of(SMALL, design={"threats": threat}, **methods).of("answer_design")
        assert len(job.arguments["points"][0]["scores"]) == expected


def test_a_drift_past_a_devices_range_is_refused():
    with pytest.raises(CdplabError, match="drift is too large for indigo7600"):
        plan_of(SMALL, design={"drift": {"dot_gain": 0.7}})


def test_a_confirmation_too_large_for_memory_is_refused():
    settings = "{design: {}, templates: {symbols: 128}, areas: [112, 128], attacks: {compact: }}"
    with pytest.raises(CdplabError, match="confirm a code of 112 symbols"):
        plan_of(settings, splits={"attacker": 1500})


def test_the_recommended_experiment_sweeps_the_counts_that_were_confirmed(tmp_path):
    sweep = {"attacks.lda.training_codes": [1, 2]}
    design = {"p_miss": 0.4, "p_fa": 0.5, "most_prints": 1, "robustness_codes": 50}
    design["drift"] = dict.fromkeys(["dot_gain", "focus", "noise"], 0)
    _, [found] = answered(tmp_path, attacks={"lda": None}, sweep=sweep, areas=[8], design=design)
    assert found.experiment["sweep"] == {"attacks.lda.training_codes": [4, 8]}


def test_a_remedy_past_a_limit_is_named_in_the_answer(tmp_path, monkeypatch):
    monkeypatch.setattr("cdplab.workflow.consistency.MAX_SCAN_PX", 16 * 3)
    attacks = {"lda": {"prints": 4, "training_codes": 4, "scanner": "v850-2400"}}
    design, splits = {"threats": "multi_print"}, {"attacker": 4, "validation": 19, "test": 50}
    _, [found] = answered(tmp_path, design=design, attacks=attacks, areas=[16], splits=splits)
    assert list(found.barred_remedies) == ["better_scanner", "larger_code"]
    assert "A larger code couldn't be tried" in " ".join(summary(found, [found]))
    unique, enrolled = found.remedies
    assert (unique["remedy"], enrolled["authenticator"]) == ("unique_code", "enrolled_print")
    assert unique["eer"] < found.closest["eer"]
