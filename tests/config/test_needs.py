"""What jobs ask of a scheduler."""

from dataclasses import replace

import pytest

from cdplab.config.training import TrainingSpec
from cdplab.errors import CdplabError
from cdplab.storage.image_sets import read_image_set
from cdplab.workflow import machine
from cdplab.workflow.extents import extent_of
from cdplab.workflow.jobs import OUTPUTS
from cdplab.workflow.needs import LONGEST_MINUTES, needs_of
from cdplab.workflow.plan import load_plan
from support import ROOT, plan_of, run_in_process

NETWORKS = "{attacks: {sae: }, authenticators: {resnet18: , correlation: }}"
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


def largest(plan, rule):
    needs = [needs_of(job) for job in plan.of(rule)]
    return max(each.mb for each in needs), max(each.seconds for each in needs)


def test_extents_are_those_of_the_files(tmp_path):
    plan = plan_of(TINY)
    folder = run_in_process(plan, tmp_path, until="print_fakes")
    made = [
        job for job in plan.jobs if job.output.endswith("h5") and (folder / job.output).exists()
    ]
    assert len({job.rule for job in made}) == 4
    for job in made:
        assert extent_of(job).mb == read_image_set(folder / job.output).images.nbytes / 1e6


@pytest.mark.parametrize("rule", [rule for rule in OUTPUTS if plan_of(NETWORKS).of(rule)])
def test_more_work_asks_for_more(rule):
    small = plan_of(NETWORKS, splits={"attacker": 6, "train": 6, "validation": 20, "test": 6})
    (small_mb, small_s), (mb, seconds) = largest(small, rule), largest(plan_of(NETWORKS), rule)
    assert mb > small_mb
    assert seconds > small_s


def test_a_network_needs_no_width():
    class Fixed(TrainingSpec):
        pass

    job = plan_of(NETWORKS).of("train_attack")[0]
    assert needs_of(replace(job, arguments=job.arguments | {"spec": Fixed()})).can_use_gpu


def test_only_the_channel_and_networks_can_use_a_gpu():
    jobs = plan_of(NETWORKS).jobs
    on_gpu = {job for job in jobs if needs_of(job).can_use_gpu}
    assert on_gpu == {job for job in jobs if job.is_network or job.rule.startswith("print")}


@pytest.mark.parametrize("name", ["arena", "pulfer2022-fast", "yadav2019"])
def test_shipped_experiments_ask_for_what_a_cluster_grants(name):
    for job in load_plan([ROOT / f"experiments/{name}.yaml"]).jobs:
        assert needs_of(job).memory_mb(on_gpu=False) <= 4000, job.name
        assert 10 <= needs_of(job).minutes(on_gpu=False, attempt=3) <= LONGEST_MINUTES


@pytest.mark.parametrize("rule", ["train_attack", "train_authenticator"])
def test_training_refuses_scans_that_outgrow_the_machine(rule, tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "memory_mb", lambda: 0)
    with pytest.raises(CdplabError, match="this machine has"):
        run_in_process(plan_of(TINY), tmp_path, until=rule)


def test_a_design_asks_for_at_least_what_the_jobs_that_it_repeats_do():
    heavy = {"authenticators": {"resnet18": {"crop_symbols": None, "batch_size": 128}}}
    plan = load_plan([ROOT / "experiments/design.yaml"], heavy)
    assert largest(plan, "answer_design")[0] >= largest(plan, "train_authenticator")[0] > 4000
