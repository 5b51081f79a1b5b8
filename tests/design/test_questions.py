"""What a design question plans, and what is refused before anything runs."""

import re
import subprocess
import sys

import pytest
import yaml

from cdplab.errors import CdplabError
from cdplab.workflow.plan import load_plan, overview
from cdplab.workflow.planning.design import resized
from cdplab.workflow.stages.answer_design import recommended
from small_design import SMALL
from support import ROOT, plan_of


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"design": {"p_fa": 0}}, "design.p_fa: a target of 0 is impossible"),
        ({"design": {"p_miss": "1%"}}, "give a share, such as 0.001"),
        ({"design": {"p_miss": 1}}, "design.p_miss: 1 is out of range"),
        ({"design": {"p_fa": 1e-12}}, "impossible to show. It takes at least 3e+12 codes"),
        ({"design": {"pfa": 0.1}}, "Did you mean 'p_fa'?"),
        ({"design": {"threats": "adaptive"}}, "no attack here is adaptive"),
        ({"data": "scans"}, "real data can't supply"),
        ({"printers": "memoryless-gaussian"}, "no size in millimetres"),
        ({"authenticators": {"brightness": None}}, "isn't a mere control"),
        ({"codes_per_run": 10}, "from 10 print runs. Allowed: at least 100"),
        ({"sweep": {"templates.ink_densty": [0.3]}}, "Did you mean 'ink_density'?"),
        ({"sweep": {"ink_density": [0.3]}}, "Did you mean 'templates.ink_density'?"),
        ({"sweep": {"devices.phone.blur_mm": [20]}}, "Did you mean 'blur_um'?"),
        ({"sweep": {"design.p_fa": [0.1]}}, "unknown setting to sweep 'design'"),
        ({"sweep": {"seed": list(range(30)), "splits.train": list(range(2, 32))}}, "900 comb"),
        ({"sweep": {"seed": list(range(400))}, "replicates": 99}, "over 20,000 jobs"),
    ],
)
def test_a_question_that_cannot_be_meant_is_refused(changes, message):
    with pytest.raises(CdplabError, match=re.escape(message)):
        plan_of(SMALL, **changes)


def test_each_printer_and_verifier_is_a_question_and_only_the_defender_chooses():
    sweep = {"templates.ink_density": [0.4, 0.5], "attacks.otsu.enhance": ["none", "sharpen"]}
    plan = plan_of(SMALL, sweep=sweep | {"scanners": ["phone", "v850-2400"]})
    phone, flatbed = plan.of("answer_design")
    assert (phone.name, flatbed.name) == ("indigo7600.phone", "indigo7600.v850-2400")
    assert all("phone" in job.name for job in phone.inputs)
    point = phone.arguments["points"][-1]
    assert point["choices"] == {"templates.ink_density": 0.5}
    assert point["conditions"] == {"attacks.otsu.enhance": "sharpen"}


def test_only_the_threats_that_count_are_looked_at():
    attacks = {"otsu": None, "many": {"method": "otsu", "prints": 3}}
    for threats, counted in ((None, True), ("single_print", False)):
        [job] = plan_of(SMALL, attacks=attacks, design={"threats": threats}).of("answer_design")
        assert any("many" in source.name for source in job.inputs) == counted


def test_a_new_target_reruns_nothing_of_the_sweep():
    known = {job.identity for job in plan_of(SMALL).jobs}
    new = {job.rule for job in plan_of(SMALL, design={}).jobs if job.identity not in known}
    assert new == {"answer_design", "write_design", "draw_figures", "write_report"}


def test_a_smaller_code_is_learnt_from_as_many_symbols():
    spec = resized(plan_of(SMALL, attacks={"lda": {"training_codes": 3}}).spec, 8)
    assert (spec.splits.attacker, spec.attacks["lda"].training_codes) == (16, 12)


def test_the_recommended_experiment_keeps_conditions_and_drops_other_verifiers():
    conditions = {"devices.indigo7600.jitter_um": [4, 6], "devices.v850-2400.gamma": [0.5, 0.6]}
    devices = {"v850-2400": {"noise_sd": 0.02}, "mine": {"preset": "phone"}}
    spec = plan_of(SMALL, scanners=["v850-2400", "mine"], devices=devices).spec
    settings = recommended([spec], "mine", "correlation", conditions)
    [job] = plan_of(yaml.safe_dump(settings)).of("answer_design")
    assert job.name == "indigo7600.mine"
    assert [list(point["conditions"].values()) for point in job.arguments["points"]] == [[4], [6]]


def test_the_overview_counts_the_scans_of_a_sweep():
    text = overview(plan_of(SMALL, sweep={"templates.ink_density": [0.4, 0.5]}))
    # At each point: validation originals, and test originals as two parties scan them, and fakes.
    assert f"{2 * (19 + 3 * 80)} simulated scans, and 0 networks" in text


def test_a_dry_run_shows_the_shipped_sweep_on_a_screen_or_two_and_starts_nothing(tmp_path):
    experiment = ROOT / "experiments/design.yaml"
    command = [sys.executable, "-c", "from cdplab.cli.main import app; app()", "run", "-n"]
    done = subprocess.run(
        [*command, "--configfile", experiment], cwd=tmp_path, capture_output=True, text=True
    )
    said = done.stderr + done.stdout
    assert done.returncode == 0, said
    assert "design: 6 points\n  templates.ink_density: 0.3, 0.4, 0.5\n" in said
    assert re.search(rf"all +{len(load_plan([experiment]).jobs)} +0 ", said)
    assert len(said.splitlines()) < 80
    assert not (tmp_path / "results").exists()


def test_an_answer_depends_on_the_code_of_every_job_that_it_runs_but_not_on_its_wording():
    plan = plan_of(SMALL, attacks={"lda": {"training_codes": 2}}, authenticators={"mismatch": None})
    [job] = plan.of("answer_design")
    for training in plan.of("train_attack", "train_authenticator"):
        for each in (training, *training.inputs):
            assert set(each.sources) <= set(job.sources)
    assert "studies/design/words.py" not in job.sources
