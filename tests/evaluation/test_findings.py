"""What the report says of tables whose answer is known."""

import numpy as np
import pandas as pd

from cdplab.evaluation.intervals import Sample
from cdplab.evaluation.measures import measure
from cdplab.evaluation.summary import worst_attacks
from cdplab.report import findings

ESTIMATION = pd.DataFrame({"attack": ["weak", "strong"], "ber": [0.3, 0.05]})


def metrics(**gaps):
    """One defence, whose originals score each given gap above that attack's probes."""
    generator, rows = np.random.default_rng(0), []
    for attack, gap in gaps.items():
        originals, fakes = (
            Sample(generator.normal(m, size=200), np.arange(200)) for m in (0, -gap)
        )
        names = dict.fromkeys(
            ["authenticator", "trained_on", "scanner", "printer", "fake_printer"], "x"
        )
        threat = "control" if attack.endswith("template") else "single_print"
        row = {"attack": attack, "threat": threat, "symbols": 8, "seen": False, "constant": False}
        rows.append({"replicate": 0} | names | row | measure(originals, fakes, -1.64))
    return pd.DataFrame(rows)


def test_a_defence_is_headlined_by_its_worst_attack_and_never_by_a_control():
    table = metrics(weak=9, strong=1, true_template=0)
    assert worst_attacks(table)["attack"].tolist() == ["strong"]
    text = " ".join(findings.findings(ESTIMATION, table))
    assert "strong, gets 5.0%" in text
    assert "No defence" in text
    assert "makes few mistakes" in " ".join(
        findings.findings(ESTIMATION, metrics(weak=9, strong=9))
    )


def test_sound_controls_raise_no_warning():
    table = metrics(strong=1, true_template=0, other_template=9)
    assert findings.warnings(table, []) == []
    assert "controls pass" in findings.controls(table, [])[0]


def test_failed_controls_are_reported_unless_the_score_ignores_the_template():
    table = metrics(strong=1, true_template=1, other_template=2)
    leak, lenience = findings.warnings(table, [])
    assert "leaks" in leak
    assert "other templates" in lenience
    assert "do not all pass" in findings.controls(table, [])[0]
    assert findings.warnings(table, ["x"]) == []


def test_a_threshold_that_lets_an_attack_through_is_in_the_headline():
    table = metrics(close=6, apart=9)
    table.loc[table["attack"] == "apart", "p_fa"] = 1.0
    text = " ".join(findings.findings(ESTIMATION, table))
    assert "makes few mistakes" not in text
    assert "100.0%" in text
