"""What jobs ask of a scheduler, against what they really take."""

import re
import subprocess
import sys

import pytest

from cdplab.errors import CdplabError
from cdplab.storage.image_sets import read_image_set
from cdplab.workflow import launch
from cdplab.workflow.jobs import JOB_FILE
from cdplab.workflow.plan import load_plan
from cdplab.workflow.resources import NETWORK_MB, can_use_gpu, memory_mb, minutes, size_of
from support import ROOT, plan_of, run_in_process

TINY = """
templates: {symbols: 8, dots_per_symbol: 2}
splits: {attacker: 3, train: 3, validation: 4, test: 5}
codes_per_run: 2
codes_per_shard: 3
miss_rate: 0.2
devices: {v850-2400: {bit_depth: 16}}
attacks: {lda: {training_codes: 3}}
authenticators: {codebook: }
"""
FEW = """
splits: {attacker: 3, train: 2, validation: 2, test: 2}
codes_per_run: 1
miss_rate: 0.4
attacker_scanner: v850-2400
attacks: {otsu: }
"""
ONE_STEP = {"epochs": 1, "steps_per_epoch": 2, "precision": "float32"}
# The largest peak in MB among each rule's logs, from a whole run of config.yaml on a CPU.
DEFAULT_PEAKS = {
    "draw_templates": 63,
    "print_originals": 386,
    "train_attack": 513,
    "estimate_templates": 425,
    "print_fakes": 296,
    "train_authenticator": 1218,
    "score_probes": 753,
    "write_tables": 142,
    "draw_figures": 496,
    "write_report": 161,
}


@pytest.mark.parametrize(
    ("rule", "changes"),
    [
        ("print_originals", {"templates": {"symbols": 900}}),
        ("train_attack", {"attacks": {"sae": ONE_STEP | {"batch_size": 40, "patch_px": 128}}}),
        (
            "train_authenticator",
            {"authenticators": {"resnet18": ONE_STEP | {"batch_size": 24, "crop_symbols": 64}}},
        ),
    ],
)
def test_a_large_job_asks_for_what_it_takes_and_not_far_more(rule, changes, tmp_path):
    plan = plan_of(FEW, device="cpu", **changes)
    job = plan.of(rule)[0]
    run_in_process(plan, tmp_path, until=job.inputs)
    command = [sys.executable, "-P", launch.__file__, plan.folder / job.file(JOB_FILE)]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    peak_mb = int(re.findall(r"with (\d+) MB", log)[0])
    assert peak_mb > NETWORK_MB  # or the flat allowance alone would pass
    assert peak_mb < memory_mb(job) < 4 * peak_mb


def test_the_default_experiment_has_room_above_its_measured_peaks():
    plan = load_plan([ROOT / "config.yaml"])
    for rule, peak_mb in DEFAULT_PEAKS.items():
        assert max(map(memory_mb, plan.of(rule))) > 1.5 * peak_mb, rule


@pytest.mark.parametrize("name", ["../config", "pulfer2022-cpu", "yadav2019-cpu"])
def test_two_jobs_fit_on_a_laptop_of_8_gb(name):
    assert max(map(memory_mb, load_plan([ROOT / f"experiments/{name}.yaml"]).jobs)) <= 4000


def test_planned_sizes_are_those_of_the_files(tmp_path):
    plan = plan_of(TINY)
    folder = run_in_process(plan, tmp_path, until="print_fakes")
    made = [job for job in plan.jobs if size_of(job) and (folder / job.output).exists()]
    assert len({job.rule for job in made}) == 4
    for job in made:
        images, size = read_image_set(folder / job.output).images, size_of(job)
        side = size.symbols * size.px_per_symbol
        assert (images.shape, images.itemsize) == ((size.codes, side, side), size.bytes_per_px)


def test_a_retry_asks_for_twice_as_much_but_no_more_than_a_day():
    [job, *_] = plan_of(TINY).of("train_attack")
    assert [memory_mb(job, attempt=n) / memory_mb(job) for n in (2, 3)] == [2, 4]
    assert [minutes(job, attempt=n) / minutes(job) for n in (2, 3)] == [2, 4]
    assert minutes(job, attempt=9) == 24 * 60


def test_small_experiments_fit_short_partitions_and_long_training_gets_its_day():
    def longest(name, on_gpu=False):
        return max(minutes(job, on_gpu) for job in load_plan([ROOT / f"{name}.yaml"]).jobs)

    assert max(map(minutes, plan_of(TINY).jobs)) <= 20
    assert longest("config", on_gpu=True) <= 30 < longest("config") <= 120
    assert longest("experiments/pulfer2022") == 24 * 60


def test_a_method_of_unknown_speed_gets_hours(tmp_path):
    source = "import cdplab\nclass Slow(cdplab.Attack):\n    def estimate(self, scans): ..."
    (tmp_path / "slow.py").write_text(source)
    plan = plan_of(TINY, attacks={"slow": {"method": f"{tmp_path}/slow.py:Slow"}})
    assert min(map(minutes, plan.of("estimate_templates"))) >= 4 * 60


def test_the_published_resnet_fits_a_node_of_32_gb():
    assert max(map(memory_mb, load_plan([ROOT / "experiments/pulfer2022.yaml"]).jobs)) < 30_000


def test_only_the_channel_and_networks_can_use_a_gpu():
    plan = plan_of("{attacks: {sae: , otsu: }, authenticators: {resnet18: , correlation: }}")
    for job in plan.jobs:
        uses_torch = job.rule.startswith("print") or job.name.startswith(("sae.", "resnet18."))
        assert can_use_gpu(job) == uses_torch, job.name


@pytest.mark.parametrize("rule", ["train_attack", "train_authenticator"])
def test_training_refuses_scans_that_outgrow_the_machine(rule, tmp_path, monkeypatch):
    monkeypatch.setattr("cdplab.workflow.stages.installed_memory_mb", lambda: 0)
    with pytest.raises(CdplabError, match="this machine has"):
        run_in_process(plan_of(TINY), tmp_path, until=rule)


def test_a_design_asks_for_at_least_what_the_jobs_that_it_repeats_do():
    heavy = {"authenticators": {"resnet18": {"crop_symbols": None, "batch_size": 128}}}
    plan = load_plan([ROOT / "experiments/design.yaml"], heavy)
    answering, training = (plan.of(rule) for rule in ("answer_design", "train_authenticator"))
    assert max(map(memory_mb, answering)) >= max(map(memory_mb, training)) > 4000
