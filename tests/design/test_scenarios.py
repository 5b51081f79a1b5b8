"""What fresh codes meet, what is kept of it under fresh/, and when that isn't used."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
import yaml
from scipy import stats

from cdplab.channel.noise import Noise
from cdplab.channel.printer import print_dots
from cdplab.config.preset_files import PRESET_FOLDER, load_printer
from cdplab.errors import CdplabError
from cdplab.seeds import Seed
from cdplab.storage.tables import read_scores
from cdplab.studies.design import fresh_codes
from cdplab.studies.design.fresh_codes import ORIGINALS, ProbeKind
from cdplab.studies.design.settings import Drift
from cdplab.workflow.stages import Context
from cdplab.workflow.stages.scenarios import FreshFolder, plan_scenarios
from small_design import SMALL
from support import plan_of, run_in_process

LDA = {"attacks": {"lda": {"training_codes": 2}}}
BRIEF = {"epochs": 1, "steps_per_epoch": 2, "width": 4, "batch_size": 2}


def scenarios(results, name="correlation", check=lambda: None, **changes):
    """Of whole codes, with the folder that they keep things in."""
    job = Context(results / "answers/answer.json", "cpu", results / "none", {}, check)
    folder, spec = FreshFolder(job, results / "fresh"), plan_of(SMALL, areas=None, **changes).spec
    planned = plan_scenarios({}, spec, "indigo7600", "v850-2400", name)
    return [each.fitted(folder) for each in planned], folder


def drawn(scenario, count=2):
    samples = scenario.draw("trial", dict.fromkeys(["original", *scenario.attacks], count))
    return {kind: sample.scores.tolist() for kind, sample in samples.items()}


def scores(results, **changes):
    [scenario], folder = scenarios(results, **LDA | changes)
    found = drawn(scenario)
    folder.tidy()
    return found


def files(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def test_fresh_codes_score_like_the_sweeps_and_reuse_its_models(tmp_path):
    changes = {
        "fake_printers": ["indigo7600", "indigo5500"],
        "splits": {"attacker": 8, "train": 4, "validation": 19, "test": 50},
        "codes_per_run": 1,
        "attacks": {
            "lda": {"prints": 3, "training_printers": "indigo5500", "scanner": "v850-2400"},
            "matched": {"estimator": "lda", "fake_printers": "indigo5500"},
            "otsu": {"fake_printers": "indigo7600"},
        },
    }
    plan = plan_of(SMALL, areas=None, **changes)
    results = run_in_process(plan, tmp_path, "score_probes")
    [scenario], _ = scenarios(results, **changes)
    assert not files(results / "fresh")
    fresh = drawn(scenario, 50)
    assert len(fresh) == 5
    for kind, own in fresh.items():
        swept = read_scores(results.glob(f"scores/*.{kind.attack}.test.*"))
        swept = swept[swept["fake_printer"] == kind.fake_printer]["score"]
        assert stats.ks_2samp(own, swept).pvalue > 0.01, kind


def test_adaptive_fakes_against_an_enrolled_print_score_like_the_sweeps(tmp_path):
    changes = {
        "splits": {"attacker": 8, "train": 4, "validation": 19, "test": 50},
        "codes_per_run": 1,
        "attacks": {"compact": BRIEF, "detector_aware": BRIEF, "copier": None},
        "authenticators": {"correlation": None, "enrolled_print": {"scanner": "v850-6400"}},
    }
    plan = plan_of(SMALL, areas=None, **changes)
    jobs = [job for job in plan.of("score_probes") if job.name.startswith("enrolled_print")]
    results = run_in_process(plan, tmp_path, jobs)
    [scenario], _ = scenarios(results, "enrolled_print", **changes)
    fresh = drawn(scenario, 50)
    assert len(fresh) == 4
    for kind, own in fresh.items():
        swept = read_scores(results.glob(f"scores/*.{kind.attack}.test.*"))["score"]
        assert stats.ks_2samp(own, swept).pvalue > 0.01, kind


def test_each_model_of_a_supervised_setup_is_a_scenario(tmp_path):
    svm = {"svm": {"method": "two_class_svm", "setup": "each_fake_printer"}}
    printers = ["indigo7600", "indigo5500"]
    found, _ = scenarios(tmp_path, "svm", authenticators=svm, fake_printers=printers)
    assert [each.conditions["trained_on"].split()[-1] for each in found] == printers
    assert drawn(found[0]).keys() == drawn(found[1]).keys()
    assert drawn(found[0]) != drawn(found[1])
    assert {path.parts[0] for path in files(tmp_path / "fresh")} == {"authenticators", "scores"}


def test_averaging_retrains_an_adaptive_attacker_and_not_the_authenticator(tmp_path):
    methods = {
        "attacks": {"compact": BRIEF, "detector_aware": BRIEF | {"target": "mismatch"}},
        "authenticators": {"mismatch": BRIEF},
        "design": {"threats": "adaptive"},
    }
    [scenario], _ = scenarios(tmp_path, "mismatch", **methods)
    averaged, kind = (
        scenario.averaging("detector_aware", 2),
        ProbeKind("detector_aware", "indigo7600"),
    )
    assert (scenario.forgers[kind].prints, averaged.forgers[kind].prints) == (1, 2)
    models = [path.name.split(".")[0] for path in files(tmp_path / "fresh")]
    assert sorted(models) == [*["compact"] * 2, *["detector_aware"] * 2, "mismatch"]
    assert drawn(averaged)[ORIGINALS] == drawn(scenario)[ORIGINALS]
    assert drawn(averaged)[kind] != drawn(scenario)[kind]


def test_drift_is_in_the_defenders_printer_and_the_verifiers_scanner_alone(tmp_path, monkeypatch):
    enrolled = {"enrolled_print": {"scanner": "v850-6400"}}
    [scenario], _ = scenarios(tmp_path, "enrolled_print", authenticators=enrolled)
    played, play = [], fresh_codes.play

    def recording(codes, channel, forgers, *others, **given):
        played.append((channel, given["factory"], *forgers.values()))
        return play(codes, channel, forgers, *others, **given)

    monkeypatch.setattr(fresh_codes, "play", recording)
    drawn(scenario), drawn(replace(scenario, drift=Drift(dot_gain=1.25, focus=2, noise=3)))
    (channel, factory, forger), (drifted, drifted_factory, drifted_forger) = played
    assert factory.scanner.resolution_ppi == 6400
    assert drifted.printer == drifted_factory.printer == drifted_forger.sees.printer
    assert drifted.printer != channel.printer == drifted_forger.reprints_on.printer
    assert drifted_forger.reprints_on.scanner == drifted.scanner
    assert drifted.scanner.blur_um == 2 * channel.scanner.blur_um
    assert drifted.scanner.noise_sd == 3 * channel.scanner.noise_sd
    assert drifted_factory.scanner == factory.scanner
    assert drifted_forger.sees.scanner == forger.sees.scanner


def test_drift_in_dot_gain_is_the_same_prints_with_more_ink():
    printer, dots = load_printer("indigo7600"), torch.eye(8)[None]
    drifted = printer.model_copy(update=Drift(dot_gain=1.3).of_printer(printer))
    noise = Noise([Seed(1)]), Noise([Seed(2)])
    more_ink = print_dots(1.3 * dots, printer, *noise).reflectance
    torch.testing.assert_close(print_dots(dots, drifted, *noise).reflectance, more_ink)


def test_a_score_depends_on_neither_the_chunks_nor_the_other_attacks(tmp_path):
    attacks = {"otsu": None, "many": {"method": "otsu", "prints": 2}, "copier": None} | LDA[
        "attacks"
    ]
    [scenario], _ = scenarios(tmp_path, attacks=attacks, fake_printers=["indigo7600", "indigo5500"])
    counts = {"original": 5, "otsu": 4, "many": 3, "lda": 5, "copier": 5}
    together = replace(scenario, chunk_size=2).draw("trial", counts)
    for kind, forger in scenario.forgers.items():
        alone = replace(scenario, forgers={kind: forger}, store={})
        expected = alone.draw("trial", {kind.attack: counts[kind.attack]})[kind]
        np.testing.assert_array_equal(together[kind].scores, expected.scores)


def test_a_kill_while_any_file_is_written_changes_no_score_and_leaves_no_litter(tmp_path):
    whole, killed, rename = tmp_path / "whole", [], Path.replace

    def as_if_killed(partial, target):
        killed.append(shutil.copytree(whole, tmp_path / f"killed{len(killed)}"))
        (killed[-1] / partial.relative_to(whole)).write_bytes(partial.read_bytes()[:100])
        return rename(partial, target)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", as_if_killed)
        expected = scores(whole)
    assert len(killed) >= 5
    for folder in killed:
        assert scores(folder) == expected
        assert files(folder) == files(whole)


def test_what_is_finished_is_neither_trained_nor_scored_again(tmp_path, monkeypatch):
    expected = scores(tmp_path)
    monkeypatch.setattr(Path, "replace", lambda *_: pytest.fail("it wrote a file"))
    assert scores(tmp_path, design={"p_fa": 0.2}) == expected


@pytest.mark.parametrize(
    "changes",
    [
        {"devices": {"v850-2400": {"noise_sd": 0.1}}},
        {"attacks": {"lda": {"training_codes": 1}}},
        {"seed": 1},
    ],
    ids=str,
)
def test_changed_settings_get_none_of_the_earlier_scores(tmp_path, changes):
    before, after = scores(tmp_path / "used"), scores(tmp_path / "used", **changes)
    assert before != after == scores(tmp_path / "new", **changes)
    assert files(tmp_path / "used") == files(tmp_path / "new")


@pytest.mark.parametrize("role", ["attacker_scanner", "fake_printers", "factory"])
def test_an_edited_preset_file_gets_none_of_the_earlier_scores(tmp_path, role):
    preset, edit = "v850-2400", {"noise_sd": 0.2}
    if role == "fake_printers":
        preset, edit = "indigo7600", {"threshold": 0.6}
    settings = yaml.safe_load((PRESET_FOLDER / f"{preset}.yaml").read_text())
    file = tmp_path / "mine.yaml"
    changes = {role: str(file)}
    if role == "factory":
        method = {"enrolled_print": {"scanner": str(file)}}
        changes = {"name": "enrolled_print", "authenticators": method}
    file.write_text(yaml.safe_dump(settings))
    before = scores(tmp_path / "used", **changes)
    file.write_text(yaml.safe_dump(settings | edit))
    assert before != scores(tmp_path / "used", **changes) == scores(tmp_path / "new", **changes)


def test_no_code_serves_two_purposes(tmp_path):
    [scenario], _ = scenarios(tmp_path, **LDA)
    purposes = "threshold1", "attempt1", "threshold2", "attempt2"
    found = [scenario.draw(each, {"original": 3})[ORIGINALS].scores for each in purposes]
    assert len(np.unique(found)) == 12


@pytest.mark.parametrize("attacks", [{"otsu": None}, LDA["attacks"]], ids=str)
def test_code_that_is_edited_meanwhile_stores_nothing(tmp_path, attacks):
    def edited():
        raise CdplabError("cdplab's code has changed")

    with pytest.raises(CdplabError, match="code has changed"):
        scores(tmp_path, check=edited, attacks=attacks)
    assert not files(tmp_path)


def test_a_method_of_the_users_is_fitted_and_is_scored_anew_after_an_edit(tmp_path):
    source = (
        "import cdplab as cdp\n"
        "class Grey(cdp.Authenticator):\n"
        "    def fit(self, templates, scans):\n"
        "        self.codes = len(scans)\n"
        "    def score(self, templates, scans):\n"
        "        return [self.codes + {}] * len(scans)\n"
    )
    (file := tmp_path / "mine.py").write_text(source.format(1))
    mine = {"name": "mine", "authenticators": {"mine": {"method": f"{file}:Grey"}}}
    assert scores(tmp_path / "results", **mine)[ORIGINALS] == [5, 5]
    file.write_text(source.format(10))
    assert scores(tmp_path / "results", **mine)[ORIGINALS] == [14, 14]
