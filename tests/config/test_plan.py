"""Which jobs a change touches, and what each job can see."""

import shutil
import subprocess
import sys

import yaml

from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.method_names import built_in_names
from stand_ins import write_stand_in
from support import ROOT, plan_of

BASE = """
printers: [indigo5500, indigo7600]
attacks: {otsu: , lda: , sae: }
authenticators: {correlation: , resnet18: {attacks: [sae], setup: same_printer}}
"""
SUMMARIES = {"write_tables", "draw_figures", "write_report"}


def new_jobs(before, after):
    known = {job.identity for job in before.jobs}
    return [job for job in after.jobs if job.identity not in known and job.rule not in SUMMARIES]


def changed(section, **entries):
    return plan_of(BASE, **{section: yaml.safe_load(BASE)[section] | entries})


def ancestors(job):
    return {job}.union(*map(ancestors, job.inputs))


def test_an_attacks_setting_touches_only_that_attack():
    jobs = new_jobs(plan_of(BASE), changed("attacks", lda={"features": "f1"}))
    rules = {"train_attack", "estimate_templates", "print_fakes", "score_probes"}
    assert {job.rule for job in jobs} == rules
    assert all("lda" in job.name.split(".") for job in jobs)


def test_an_authenticator_retrains_when_its_fakes_change():
    jobs = new_jobs(plan_of(BASE), changed("attacks", sae={"width": 8}))
    assert sum(job.rule == "train_authenticator" for job in jobs) == 2


def test_adding_a_method_keeps_every_other_job():
    for larger in (changed("attacks", compact=None), changed("authenticators", ber=None)):
        assert new_jobs(larger, plan_of(BASE)) == []
        assert new_jobs(plan_of(BASE), larger)


def test_thresholds_and_the_compute_device_retrain_nothing():
    assert new_jobs(plan_of(BASE), plan_of(BASE, miss_rate=0.01, device="cpu")) == []


def test_more_test_codes_retrain_nothing():
    jobs = new_jobs(plan_of(BASE), plan_of(BASE, splits={"test": 300}))
    assert jobs
    assert not any(job.rule.startswith("train") for job in jobs)


def test_points_of_a_sweep_share_their_common_jobs():
    two = plan_of(BASE, sweep={"attacks.lda.features": ["f3", "f1"]})
    single = new_jobs(plan_of(BASE), changed("attacks", lda={"features": "f1"}))
    assert len(two.jobs) == len(plan_of(BASE).jobs) + len(single)
    assert new_jobs(plan_of(BASE, sweep={"attacks.lda.features": ["f1", "f2", "f3"]}), two) == []


def test_a_sweep_reaches_device_settings_singly_or_in_named_groups():
    sweep = {
        "devices.v850-2400.gamma": [0.5, 0.7],
        "devices.indigo7600": {"same": {"preset": "indigo5500"}, "dark": {"threshold": 0.2}},
    }
    plan = plan_of(BASE, sweep=sweep)
    prints = [job for job in plan.of("print_originals") if "7600.verifier" in job.name]
    devices = [job.arguments["devices"] for job in prints]
    assert len({(each["scanner"].gamma, each["printer"].threshold) for each in devices}) == 4


def test_a_device_that_only_one_point_uses_is_allowed():
    plan = plan_of("{devices: {worn: {preset: indigo5500}}, sweep: {printers: [indigo5500, worn]}}")
    assert {job.name.split(".")[0] for job in plan.of("print_originals")} == {"indigo5500", "worn"}


def test_replicates_repeat_everything_or_only_authenticators():
    once = plan_of(BASE)
    assert len(new_jobs(once, plan_of(BASE, replicates=2))) == len(once.jobs) - len(SUMMARIES)
    jobs = new_jobs(once, plan_of(BASE, replicates=2, replicated="authenticators"))
    assert {job.rule for job in jobs} == {"train_authenticator", "score_probes"}


def test_every_fake_printer_reprints_the_estimates_from_every_printer():
    fakes = {
        job.name.split(".")[1] for job in plan_of(BASE).of("print_fakes") if "otsu" in job.name
    }
    printers = ["indigo5500", "indigo7600"]
    assert fakes == {f"{a}-from-{d}" for a in printers for d in printers}


def test_nothing_learns_from_test_templates_and_attacks_only_from_their_own():
    plan = plan_of(BASE)

    def splits(job):
        return {each.arguments["split"] for each in ancestors(job) if each.rule == "draw_templates"}

    assert all(splits(job) == {"attacker"} for job in plan.of("train_attack"))
    assert all("test" not in splits(job) for job in plan.of("train_authenticator"))
    inputs = {source.rule for job in plan.of("estimate_templates") for source in job.inputs}
    assert inputs == {"print_originals", "train_attack"}


def test_the_contents_of_the_users_files_count(tmp_path):
    preset, weights = tmp_path / "mine.yaml", tmp_path / "weights.safetensors"
    shutil.copy(PRESET_FOLDER / "indigo5500.yaml", preset)
    weights.write_text("one")
    settings = {"printers": [str(preset)], "attacks": {"sae": {"initial_weights": str(weights)}}}
    before = plan_of("", **settings)
    weights.write_text("two")
    after = plan_of("", **settings)
    assert new_jobs(before, after)[0].rule == "train_attack"
    shutil.copy(PRESET_FOLDER / "indigo7600.yaml", preset)
    assert new_jobs(after, plan_of("", **settings))[0].rule == "print_originals"


# Snakemake's own environment has only pydantic and PyYAML.
PLANNING_WITHOUT_LIBRARIES = """
import sys
from pathlib import Path

for name in "numpy torch scipy pandas sklearn skimage cv2 h5py PIL matplotlib filelock".split():
    sys.modules[name] = None  # so that importing it fails

from cdplab.workflow.folder import start_run
from cdplab.workflow.plan import load_plan, overview
from cdplab.workflow.resources import memory_mb

for file in map(Path, sys.argv[2:]):
    plan = load_plan([file], {"data": sys.argv[1]} if file.stem == "real-scans" else {})
    overview(plan), max(map(memory_mb, plan.jobs))
start_run(plan)
for job in plan.of("score_probes", "train_attack", "estimate_templates"):
    print(job.arguments["spec"].method)
"""


def test_planning_needs_no_numerical_library(tmp_path):
    methods = {
        section: dict.fromkeys(built_in_names(f"cdplab.{section}"))
        for section in ("attacks", "authenticators")
    }
    (every := tmp_path / "every.yaml").write_text(yaml.safe_dump(methods))
    data = write_stand_in("csgc", tmp_path / "data", codes=24, symbols=16).folder
    files = [ROOT / "config.yaml", *ROOT.glob("experiments/*.yaml"), every]
    command = [sys.executable, "-c", PLANNING_WITHOUT_LIBRARIES, data, *files]
    planned = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert set(planned.split()) == {*methods["attacks"], *methods["authenticators"]}
