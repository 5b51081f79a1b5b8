"""`open_run`, against a run's own tables and by calling the methods that it gives."""

import contextlib
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

import cdplab as cdp
from cdplab.images import averaged
from cdplab.workflow.folder import prune_results
from cdplab.workflow.plan import load_plan
from stand_ins import write_stand_in
from support import ROOT, plan_of, run_in_process

SMALL = """
templates: {symbols: 16}
splits: {attacker: 5, train: 6, validation: 6, test: 7}
codes_per_run: 2
miss_rate: 0.3
controls: false
attacks: {otsu: }
authenticators: {correlation: }
"""
SWEPT = {
    "sweep": {"templates.ink_density": [0.4, 0.5]},
    "replicates": 2,
    "replicated": "authenticators",
    "codes_per_shard": 5,
    "attacks": {"lda": None, "copier": None},
    "authenticators": {"ber": None, "two_class_svm": {"attacks": ["lda"]}},
}
OWN = """
from pathlib import Path
import cdplab as cdp

Path(__file__).with_name("imported").touch()

class Contrast(cdp.Authenticator):
    offset: Path

    def fit(self, templates, scans):
        self.mean_ = float(scans.mean())
        return self

    def score(self, templates, scans):
        return scans.std(axis=(1, 2)) / self.mean_ + float(self.offset.read_text())
"""


def made(folder, **changes):
    with contextlib.chdir(folder):
        return run_in_process(plan_of(SMALL, **changes), folder, "write_tables")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Opened from another folder than it was run in, after a move."""
    results = made(tmp_path_factory.mktemp("swept"), **SWEPT)
    return cdp.open_run(shutil.move(results, tmp_path_factory.mktemp("elsewhere") / "renamed"))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return made(tmp_path_factory.mktemp("plain")).parents[1]


@pytest.fixture
def project(plain, tmp_path):
    return shutil.copytree(plain, tmp_path / "project")


def test_each_codes_error_rate_adds_up_to_the_table(run):
    assert len(run.estimation) == 4
    for _, row in run.estimation.iterrows():
        rates = run.bit_error_rates(row.attack, ink_density=row["templates.ink_density"])
        assert len(rates) == 7
        assert rates["ber"].agg(["mean", "max"]).tolist() == pytest.approx([row.ber, row.ber_worst])


def test_the_accepted_probes_add_up_to_the_table(run):
    assert 0 < run.metrics["p_miss"].mean() < 1
    for _, row in run.metrics.iterrows():
        point = dict(row[["templates.ink_density", "replicate", "authenticator"]])
        assert run.scores(attack=row.attack, **point)["accepted"].mean() == pytest.approx(row.p_fa)
        rejected = ~run.scores(attack="original", **point)["accepted"]
        assert rejected.mean() == pytest.approx(row.p_miss)


def test_the_worst_read_codes_come_with_their_own_images(run):
    worst = run.bit_error_rates("lda", ink_density=0.4).nlargest(3, "ber")
    estimates = run.estimates("lda", ink_density=0.4).of(worst["code"])
    assert (estimates.estimates != estimates.templates).mean(axis=(1, 2)) == pytest.approx(
        worst.ber
    )
    templates = run.templates(ink_density=0.4)
    rows = [int(code.removeprefix("test-")) for code in worst["code"]]
    np.testing.assert_array_equal(templates[rows], estimates.templates)
    assert templates.mean() == pytest.approx(0.4, abs=0.04)
    assert run.scans(ink_density=0.4).ids.tolist() == [f"test-{number:06}" for number in range(7)]


@pytest.mark.parametrize("name", ["lda", "copier"])
def test_an_attack_makes_its_estimates_again(run, name):
    found = run.estimates(name, ink_density=0.5)
    np.testing.assert_array_equal(found.scans, run.scans(role="attacker", ink_density=0.5).scans)
    again = run.attack(name, ink_density=0.5).estimate(found.scans)
    np.testing.assert_array_equal(again, found.estimates)
    with pytest.raises(cdp.CdplabError, match="px per symbol"):
        run.attack(name, ink_density=0.5).estimate(run.scans(ink_density=0.5).scans)


@pytest.mark.parametrize(("name", "replicate"), [("ber", 0), ("two_class_svm", 1)])
def test_an_authenticator_gives_its_scores_again(run, name, replicate):
    point = {"templates.ink_density": 0.4, "replicate": replicate}
    for attack in ("original", "lda"):
        probes = run.scans(**point) if attack == "original" else run.fakes(attack, **point)
        again = run.authenticator(name, **point).score(probes.templates, probes.scans)
        assert again == pytest.approx(run.scores(name, attack, **point)["score"])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda run: run.fakes("lda"), "Choose by templates.ink_density: 0.4, 0.5"),
        (lambda run: run.fakes("ldb"), "Did you mean 'lda'"),
        (lambda run: run.fakes("copier", split="train"), "with split 'train'.*Allowed: lda"),
        (lambda run: run.scans(scaner="phone"), "Did you mean 'scanner'"),
        (lambda run: run.table("theory"), "Allowed: estimation, metrics, scores"),
    ],
)
def test_an_unclear_request_lists_the_choices(run, call, words):
    with pytest.raises(cdp.CdplabError, match=words):
        call(run)


def test_it_shows_what_it_holds(run):
    assert "attacks: lda, copier\n" in repr(run)
    assert "templates.ink_density: 0.4, 0.5" in repr(run)
    assert set(run.choices("templates")["split"]) == {"attacker", "train", "validation", "test"}


def test_files_of_earlier_settings_are_never_given(project):
    before = cdp.open_run(project / "results/test")
    earlier = before.fakes().scans
    after = cdp.open_run(made(project, seed=1))
    assert after.settings["seed"] == 1
    assert len(list(after.folder.glob("fakes/*.h5"))) == 2
    assert not np.array_equal(after.fakes().scans, earlier)
    with pytest.raises(cdp.CdplabError, match="run again since"):
        before.scores()

    (after.folder / ".finished-plan.json").unlink(missing_ok=True)
    prune_results(after.folder)
    assert len(cdp.open_run(after.folder).fakes()) == 7
    with pytest.raises(cdp.CdplabError, match="pruned"):
        before.fakes()


def test_it_says_why_a_folder_cannot_be_opened(project):
    with pytest.raises(cdp.CdplabError, match=r"not an experiment's.*These are: .*results/test"):
        cdp.open_run(project / "results")
    results = run_in_process(plan_of(SMALL, seed=1), project, until="draw_templates")
    with pytest.raises(cdp.CdplabError, match=r"unfinished: 2 of its \d+ jobs"):
        cdp.open_run(results)
    shutil.rmtree(results / "jobs/print_fakes")
    with pytest.raises(cdp.CdplabError, match="lacks some of jobs/"):
        cdp.open_run(results)


def test_real_scans_come_back_as_their_files_hold_them(tmp_path):
    written = write_stand_in("pulfer", tmp_path / "data", codes=16, symbols=16)
    run = cdp.open_run(made(tmp_path, data=str(written.folder)))
    scans = run.scans("indigo7600")
    rows = [written.ids.index(code.removeprefix("test-")) for code in scans.ids]
    np.testing.assert_array_equal(scans.templates, written.templates[rows])
    np.testing.assert_array_equal(scans.scans, written.originals["indigo7600"][rows])
    where = {"printer": "indigo7600", "fake_printer": "indigo5500"}
    fakes = run.fakes(**where)
    again = run.authenticator().score(fakes.templates, fakes.scans)
    assert again == pytest.approx(run.scores(**where)["score"])
    assert run.folder.stat().st_mode & 0o777 == 0o700
    with pytest.raises(cdp.CdplabError, match="made no estimates"):
        run.estimates()


def test_only_asking_for_a_method_of_ones_own_runs_its_file(project, tmp_path):
    (source := project / "mine.py").write_text(OWN)
    (project / "offset.txt").write_text("3")
    own = {"contrast": {"method": "mine.py:Contrast", "offset": "offset.txt"}}
    results = made(project, authenticators=own)
    (project / "imported").unlink()
    looking = f"import cdplab; r = cdplab.open_run('{results}'); repr(r), r.scores(), r.attack()"
    subprocess.run([sys.executable, "-c", looking], check=True)
    assert not (project / "imported").exists()

    moved = shutil.move(results, tmp_path / "moved")
    with pytest.raises(cdp.CdplabError, match="project=FOLDER"):
        cdp.open_run(moved).authenticator()
    run = cdp.open_run(moved, project=project)
    again = run.authenticator().score(run.scans().templates, run.scans().scans)
    assert again == pytest.approx(run.scores(attack="original")["score"])

    source.write_text(OWN + "\n# edited")
    with pytest.raises(cdp.CdplabError, match=r"mine\.py has changed"):
        run.authenticator()
    assert not (project / "imported").exists()


def test_every_kind_of_attack_is_found_by_name(tmp_path):
    brief = {"width": 4, "epochs": 1, "steps_per_epoch": 1}
    attacks = {
        "compact": brief | {"prints": 2},
        "detector_aware": brief,
        "matched": None,
        "outsider": {"method": "lda", "training_printers": "phaser6500"},
    }
    run = cdp.open_run(made(tmp_path, attacks=attacks, fake_printers="indigo7600"))
    for function in ("attack", "fakes"):
        assert set(run.choices(function)["attack"]) == set(attacks)
    assert run.attack("matched", fake_printer="indigo7600").printer_settings()
    first, second = (run.scans(role="attacker", copy=copy).scans for copy in (0, 1))
    assert not np.array_equal(first, second)
    assert len(run.scans("phaser6500", split="attacker")) == 5
    np.testing.assert_array_equal(run.estimates("detector_aware").scans, averaged([first, second]))
    dots = run.attack("detector_aware", scanner="v850-2400").estimate(averaged([first, second]))
    np.testing.assert_array_equal(dots, run.estimates("detector_aware").estimates)


def check_every_score_comes_back(run):
    """Each row of metrics.csv, from the images and the detector that its own names lead to."""
    for _, row in run.metrics.iterrows():
        own = dict(row[["printer", "replicate"]])
        detector = own | dict(row[["trained_on", "scanner"]])
        if row.threat == "swapped":
            templates = run.estimates(row.attack, swapped=True, **own).estimates
            scans = run.scans(scanner=row.scanner, **own).scans
        else:
            fakes = run.fakes(row.attack, fake_printer=row.fake_printer, scanner=row.scanner, **own)
            templates, scans = fakes.templates, fakes.scans
        method = run.authenticator(row.authenticator, **detector)
        enrolled = run.scans(role="factory", **own).scans if method.needs("enrolled") else None
        table = run.scores(row.authenticator, row.attack, fake_printer=row.fake_printer, **detector)
        assert method.score(templates, scans, enrolled=enrolled) == pytest.approx(table["score"])
        assert table["threshold"].tolist() == pytest.approx([row.threshold] * len(table))


def test_names_that_look_like_parts_of_a_file_name_lead_to_their_own_things(tmp_path):
    presets = {"a-from-b": "indigo5500", "b": "indigo7600", "replicate1": "v850-2400"}
    changes = {
        "devices": {name: {"preset": preset} for name, preset in presets.items()},
        "printers": ["a-from-b", "b"],
        "scanners": ["replicate1"],
        "attacks": {"test": {"method": "lda"}, "swapped": {"method": "otsu"}},
        "authenticators": {"copy1": {"method": "codebook"}, "enrolled_print": None},
        "swapped": "always",
        "controls": True,
        "codes_per_shard": 6,
    }
    run = cdp.open_run(made(tmp_path, **changes))
    check_every_score_comes_back(run)
    for _, row in run.estimation.iterrows():
        found = run.estimates(row.attack, printer=row.printer)
        assert (found.estimates != found.templates).mean() == pytest.approx(row.ber)
        again = run.attack(row.attack, printer=row.printer).estimate(found.scans)
        np.testing.assert_array_equal(again, found.estimates)


@pytest.mark.parametrize(
    "sweep",
    [
        {"swapped": ["always", "never"], "seed": [0, 1]},
        {"printers": ["indigo5500", "indigo7600"], "miss_rate": [0.2, 0.5]},
        {"attacks.lda.training_codes": [1, None], "areas": [[8], [8, 16]]},
    ],
    ids="+".join,
)
def test_each_point_of_a_sweep_has_its_own_rates(tmp_path, sweep):
    run = cdp.open_run(made(tmp_path, sweep=sweep, attacks={"lda": None}))
    for _, row in run.metrics.iterrows():
        point = {key.replace("swapped", "sweep.swapped"): row[key] for key in sweep}
        swapped = row.threat == "swapped"
        table = run.scores(attack="lda", symbols=row.symbols, swapped=swapped, **point)
        assert table["accepted"].mean() == pytest.approx(row.p_fa)
        assert table["threshold"].tolist() == pytest.approx([row.threshold] * 7)
        if row.symbols == 16 and not swapped:
            fakes = run.fakes(**point)
            again = run.authenticator(**point).score(fakes.templates, fakes.scans)
            assert again == pytest.approx(table["score"])


def test_simulated_scans_never_pass_for_real_ones(tmp_path):
    written = write_stand_in("pulfer", tmp_path / "data", codes=16, symbols=16)
    data = {"folder": str(written.folder), "fakes": "both"}
    run = cdp.open_run(made(tmp_path, data=data, scanners="v850-2400"))
    assert {"swapped", "control", "single_print"} == set(run.metrics["threat"])
    check_every_score_comes_back(run)
    for _, row in run.choices("scans").iterrows():
        assert np.isnan(run.scans(**row).native_px_per_symbol).all()


def test_codes_that_were_scanned_at_two_resolutions_have_to_be_chosen_between(tmp_path):
    printers = ["indigo5500", "phaser6500"]
    attacks = {"lda": None, "outsider": {"method": "lda", "training_printers": printers}}
    run = cdp.open_run(made(tmp_path, printers=printers, attacks=attacks))
    with pytest.raises(cdp.CdplabError, match=r"2 fit\. Choose by scanner_ppi"):
        run.scans("phaser6500", split="attacker")
    own = run.scans("phaser6500", split="attacker", scanner_ppi=6400)
    assert own.px_per_symbol == run.scans("phaser6500", role="attacker").px_per_symbol


@pytest.mark.parametrize("name", ["arena", "pulfer2022-cpu", "smoke"])
def test_no_two_jobs_of_an_experiment_answer_to_the_same_choices(name):
    plan = load_plan([ROOT / f"experiments/{name}.yaml"], {"replicates": 1})
    labels = [repr(job.labels) for job in plan.jobs if job.labels]
    assert len(set(labels)) == len(labels) > 0


def test_of_an_earlier_releases_run_only_the_tables_are_read(project):
    for file in project.glob("results/test/jobs/*/*.json"):
        job = json.loads(file.read_text())
        del job["labels"]
        file.write_text(json.dumps(job))
    run = cdp.open_run(project / "results/test")
    assert "metrics" in repr(run)
    assert len(run.scores(attack="otsu")) == 7
    with pytest.raises(cdp.CdplabError, match="only its tables"):
        run.fakes()
