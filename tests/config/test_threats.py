"""What each threat model's jobs are given."""

import pytest

from cdplab.errors import CdplabError
from cdplab.workflow.resources import size_of
from support import plan_of

ARENA = """
printers: [indigo5500, indigo7600]
attacks:
  compact:
  averaged: {method: compact, prints: 3}
  outsider: {method: compact, training_printers: [indigo5500, phaser6500]}
  matched: {fake_printers: indigo7600}
  aware: {method: detector_aware, target: resnet18}
authenticators: {resnet18: , mismatch: , enrolled_print: {scanner: v850-6400}}
"""
PLAN = plan_of(ARENA)


def named(rule, start):
    return [job for job in PLAN.of(rule) if job.name.startswith(start)]


def ancestors(job):
    return {job}.union(*map(ancestors, job.inputs))


def test_no_attack_has_a_path_to_the_test_templates_but_through_a_scan():
    for job in PLAN.of("estimate_templates"):
        assert {source.rule for source in job.inputs} == {"print_originals", "train_attack"}
    for job in PLAN.of("train_attack"):
        assert not any("test" in each.name.split(".") for each in ancestors(job))


def test_averaging_sees_the_single_print_and_others_of_the_same_code():
    [single], [averaged] = (
        named("estimate_templates", f"{a}.indigo5500.test") for a in ("compact", "averaged")
    )
    prints = averaged.arguments["scans"]
    assert prints[0] is single.arguments["scans"][0]
    assert len({str(job.arguments["seed"]) for job in prints}) == 3
    assert len({job.arguments["patterns"] for job in prints}) == 1


def test_the_outsider_never_learns_on_the_defenders_printer():
    for defender, own in {"indigo5500": "phaser6500", "indigo7600": "indigo5500"}.items():
        [job] = named("train_attack", f"outsider.{defender}")
        [[scans]] = job.arguments["scans"]
        assert scans.name.startswith(own)
        assert size_of(scans).px_per_symbol == 8


def test_only_the_adaptive_attack_has_the_detector_and_no_detector_has_its_fakes():
    holders = {
        job.name.split(".")[0]
        for job in PLAN.of("train_attack")
        if any(source.rule == "train_authenticator" for source in job.inputs)
    }
    assert holders == {"aware"}
    learnt = {each.name for job in PLAN.of("train_authenticator") for each in job.inputs}
    assert not any(name.startswith("aware") for name in learnt)


def test_the_mismatch_detector_sees_no_fake():
    for job in named("train_authenticator", "mismatch"):
        assert {each.rule for each in ancestors(job) - {job}} == {
            "draw_templates",
            "print_originals",
        }


def test_the_enrolled_scan_is_another_scan_of_the_same_print():
    [job] = named("score_probes", "enrolled_print.v850-2400.original.test")
    for probes in job.arguments["probes"]:
        probe, enrolled = probes["scans"].arguments, probes["enrolled"].arguments
        assert (probe["seed"], probe["patterns"]) == (enrolled["seed"], enrolled["patterns"])
        assert probe["scan"] != enrolled["scan"]


def test_rows_are_marked_with_their_threat():
    [tables] = PLAN.of("write_tables")
    threats = {each["attack"]: each["threat"] for each in tables.arguments["trials"][0]["fakes"]}
    assert [threats[name] for name in ("compact", "averaged", "matched", "aware")] == [
        "single_print",
        "multi_print",
        "single_print",
        "adaptive",
    ]


def test_a_slow_network_can_sit_out_replicates():
    plan = plan_of(
        "{replicates: 3, replicated: authenticators,"
        " authenticators: {mismatch: , resnet18: {replicates: 1}}}"
    )
    trained = [job.name.split(".")[0] for job in plan.of("train_authenticator")]
    assert sorted(trained) == ["mismatch"] * 3 + ["resnet18"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("attacks: {matched: }", "attacks.matched.estimator"),
        ("attacks: {sae: , imitation: {estimator: sae}}", "compact attack"),
        ("attacks: {compact: , detector_aware: {target: ber_otsu}}", "differentiable"),
        ("attacks: {lda: {training_printers: indigo5500}}", "isn't indigo5500"),
        (
            "{attacks: {compact: , detector_aware: },"
            " authenticators: {correlation: , resnet18: {attacks: [detector_aware]}}}",
            "adapts to a finished detector",
        ),
        ("{printers: memoryless-gaussian, authenticators: {enrolled_print: }}", "scanned twice"),
    ],
)
def test_an_impossible_attack_is_explained(settings, message):
    with pytest.raises(CdplabError, match=message):
        plan_of(settings)
