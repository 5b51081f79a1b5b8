"""What the report says of tables whose answer is known."""

import numpy as np
import pandas as pd

from cdplab.evaluation.intervals import ScoreSample, measure
from cdplab.evaluation.summary import Roles, cost_curves, worst_attacks
from cdplab.report import checks, findings
from cdplab.report.base import Table
from cdplab.report.page import DataNotes, RunReport, result_tables
from cdplab.report.table_plots import heat_maps

NONE = Roles()


def estimation(**attacks):
    """Each attack is (recipe, training pairs, prints, BER)."""
    same = {"replicate": 0, "printer": "x", "attacker_ppi": 6400, "codes": 200, "ber_std": 0.02}
    columns = "recipe", "training_codes", "prints_used", "ber"
    return pd.DataFrame(
        same
        | {
            "attack": name,
            "training_printer": "x" if row[1] else None,
            "ber_guessing": 0.5,
            "ber_swapped": np.nan,
        }
        | dict(zip(columns, row, strict=True))
        for name, row in attacks.items()
    )


ESTIMATION = estimation(weak=("weak", 0, 1, 0.3), strong=("strong", 50, 1, 0.05))


def metrics(**gaps):
    """One defence, whose originals score each given gap above that attack's probes."""
    generator, rows = np.random.default_rng(0), []
    for attack, gap in gaps.items():
        originals, fakes = (
            ScoreSample(generator.normal(m, size=200), np.arange(200)) for m in (0, -gap)
        )
        names = dict.fromkeys(
            ["authenticator", "trained_on", "scanner", "printer", "fake_printer", "fake_scanner"],
            "x",
        )
        threat = "control" if attack.endswith("template") else "single_print"
        row = {"attack": attack, "threat": threat, "symbols": 8, "seen": False, "constant": False}
        row["withdrawn"] = False
        rows.append({"replicate": 0} | names | row | measure(originals, fakes, -1.64))
    return pd.DataFrame(rows)


def test_a_defence_is_headlined_by_its_worst_attack_and_never_by_a_control():
    table = metrics(weak=9, strong=1, true_template=0)
    assert worst_attacks(table)["attack"].tolist() == ["strong"]
    text = " ".join(findings.findings(ESTIMATION, table, NONE))
    assert "strong, gets 5.0%" in text
    assert "No defence" in text
    assert "makes few mistakes" in " ".join(
        findings.findings(ESTIMATION, metrics(weak=9, strong=9), NONE)
    )


def test_sound_controls_raise_no_warning():
    table = metrics(strong=1, true_template=0, other_template=9)
    assert checks.warnings(ESTIMATION, table, NONE) == []
    assert "controls pass" in checks.controls(table, NONE)[0]


def test_failed_controls_are_reported_unless_the_score_ignores_the_template():
    table = metrics(strong=1, true_template=1, other_template=2)
    leak, lenience = checks.warnings(ESTIMATION, table, NONE)
    assert "leaks" in leak
    assert "other templates" in lenience
    assert "do not all pass" in checks.controls(table, NONE)[0]
    assert checks.warnings(ESTIMATION, table, Roles(["x"])) == []


def test_a_threshold_that_lets_an_attack_through_is_in_the_headline():
    table = metrics(close=6, apart=9)
    table.loc[table["attack"] == "apart", "p_fa"] = 1.0
    text = " ".join(findings.findings(ESTIMATION, table, NONE))
    assert "makes few mistakes" not in text
    assert "100.0%" in text


def test_rejecting_true_reprints_is_a_finding_for_the_enrolled_print_and_no_leak():
    table, roles = metrics(strong=9, true_template=9, other_template=9), Roles([], ["x"])
    assert checks.warnings(ESTIMATION, table, roles) == []
    assert "knows the template exactly" in findings.findings(ESTIMATION, table, roles)[-1]


def test_a_better_informed_attack_that_does_worse_is_a_warning():
    table = estimation(
        otsu=("otsu", 0, 1, 0.2),
        net=("net", 50, 1, 0.05),
        net_starved=("net", 1, 1, 0.1),
        net_averaged=("net", 50, 2, 0.07),
        net_within_noise=("net", 50, 3, 0.052),
        broken=("broken", 50, 1, 0.25),
    )
    warned = checks.warnings(table, metrics(strong=1), NONE)
    assert [text.partition(",")[0] for text in warned] == [
        "net_averaged is better informed than net",
        "broken is better informed than otsu",
    ]
    curves = {cost: rows["attack"].tolist() for cost, rows in cost_curves(table).items()}
    assert curves == {
        "training_codes": ["net_starved", "net"],
        "prints_used": ["net", "net_averaged", "net_within_noise"],
    }


def test_an_adaptive_attack_is_set_beside_the_estimate_that_it_starts_from():
    roles = Roles(adaptive=[("aware", "strong", "x")])
    gaining, losing = metrics(strong=2, aware=0.5), metrics(strong=1, aware=4)
    for table in (gaining, losing):
        table.loc[table["attack"] == "aware", "threat"] = "adaptive"
    assert "a gain beyond" in findings.findings(ESTIMATION, gaining, roles)[-1]
    assert checks.warnings(ESTIMATION, gaining, roles) == []
    assert "no gain beyond" in findings.findings(ESTIMATION, losing, roles)[-1]
    assert "passes x less often" in checks.warnings(ESTIMATION, losing, roles)[0]


def test_each_verifier_gets_findings_of_its_own():
    table = pd.concat(
        [
            metrics(strong=9).assign(scanner="flatbed", fake_scanner="flatbed"),
            metrics(strong=1).assign(scanner="phone", fake_scanner="phone"),
        ],
        ignore_index=True,
    )
    text = " ".join(findings.findings(ESTIMATION, table, NONE))
    assert "With flatbed: x makes few mistakes" in text
    assert "With phone: No defence" in text


def test_a_defence_holds_against_the_adaptive_only_if_it_was_targeted_and_holds_against_the_rest():
    def verdict(target, **gaps):
        table = metrics(**gaps)
        table.loc[table["attack"] == "aware", "threat"] = "adaptive"
        roles = Roles(adaptive=[("aware", "strong", target)])
        return " ".join(findings.findings(ESTIMATION, table, roles))

    assert "stays under 5% for x" in verdict("x", strong=9, aware=9)
    assert "stays under" not in verdict("x", strong=1, aware=9)
    assert "stays under" not in verdict("another", strong=9, aware=9)


def headline_cells(table):
    return next(each for each in result_tables(ESTIMATION[:0], table, table) if each.leading).cells


def test_of_attacks_that_tie_none_is_named_the_worst():
    table = metrics(first=20, second=30, third=40)
    assert headline_cells(table)["Attack"].item() == "3 attacks alike"

    table.loc[1, "eer_high"] = 0.06
    assert worst_attacks(table)["eer_high"].item() == 0.06

    table[["eer", "eer_high"]] = 0.2
    table.loc[2, "threat"] = "multi_print"
    text = " ".join(findings.findings(ESTIMATION[:0], table, NONE))
    assert "worst against the fakes of 2 attacks alike" in text
    assert not {"first", "second", "third"} & set(text.replace(".", "").split())

    table.loc[1, "p_fa"] = 0.3
    assert headline_cells(table)["Attack"].item() == "second"


def test_constant_scores_get_no_rate_on_the_page():
    table = metrics(strong=0).assign(constant=True)
    assert set(headline_cells(table).iloc[0][-4:]) == {"constant scores"}
    assert "%" not in " ".join(findings.findings(ESTIMATION[:0], table, NONE))
    assert "one and the same score" in checks.warnings(ESTIMATION, table, NONE)[0]
    [plot] = heat_maps(table)
    assert plot.figure.axes[0].texts[0].get_text().endswith("†")


def test_fakes_that_are_missing_or_single_are_warned_of():
    roles = Roles(fakes=[("strong", "x", "x"), ("real", "x", "copier")])
    missing, single = checks.warnings(ESTIMATION, metrics(strong=1).assign(fakes=1), roles)
    assert missing.startswith("No real fakes of x codes reprinted on copier were scored")
    assert "a single code" in single


def test_a_network_that_learnt_nothing_is_warned_of():
    blank = estimation(net=("net", 50, 1, 0.3))
    sparse = blank.assign(ber_guessing=0.3)
    assert "learnt nothing" in checks.warnings(sparse, metrics(strong=1), NONE)[0]
    assert checks.warnings(blank, metrics(strong=1), NONE) == []

    for gap, warned in {0: True, 2: False}.items():
        table = metrics(taught=gap, other=3).assign(seen=[True, False])
        assert bool(checks.warnings(ESTIMATION, table, NONE)) == warned


def test_a_poorly_measured_attack_keeps_a_defence_from_being_called_sure():
    rows = metrics(strong=9, weak=9)
    assert "makes few mistakes" in findings.findings(ESTIMATION[:0], rows, NONE)[0]
    rows.loc[rows["attack"] == "strong", "p_fa"] = 0.005
    rows.loc[rows["attack"] == "weak", "eer_high"] = 0.52
    text = " ".join(findings.findings(ESTIMATION[:0], rows, NONE))
    assert "makes few mistakes" not in text
    assert "0.0% (0.0 to 52.0)" in text


def test_a_users_text_is_no_markup(tmp_path):
    text = "<b>{{ 6 * 7 }}\udcff"  # which ends as a file name that isn't UTF-8 does
    report = RunReport(
        text,
        {"description": text, "areas": None},
        "0",
        ESTIMATION[:0],
        metrics(strong=1),
        data=DataNotes((8, 8), 3, [], [text], {text: text}, {}),
        study_findings=[text],
        study_tables=[Table(text, text, pd.DataFrame({text: [text]}))],
    )
    report.write(tmp_path / "report.html")
    written = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in written
    assert written.count("&lt;b&gt;{{ 6 * 7 }}") == 12
