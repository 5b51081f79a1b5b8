"""Enrolments that the usual one doesn't cover: codes that a forger can read, and spoilt folders."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import captures
from cdplab import CdplabError, Channel, Verifier, enroll
from cdplab.channel.simulate import one_thread
from cdplab.seeds import Seed
from cdplab.verification import settings, simulation
from cdplab.verification.settings import Settings
from cdplab.verification.summary import protected, summary
from cdplab.verification.verifier import Rate
from ordeals import BRIEF

EFFORT = BRIEF.model_copy(
    update={"detector_steps": 150, "finder_steps": 150, "attacker_steps": 150}
)


def scan(patterns, purpose, name=""):
    prints = [Seed(5).child(purpose, number) for number in range(len(patterns))]
    channel = Channel("indigo5500", "v850-2400", dots_per_symbol=2, device="cpu")
    return channel(patterns, prints, scan=name)


@pytest.fixture(scope="module")
def coarse(shop, folder, tmp_path_factory):
    """At two dots per symbol a forger reads every symbol, so only enrolled scans stop him."""
    prints = tmp_path_factory.mktemp("coarse")
    templates = shop.templates("a", 28)[:, :24, :24]
    shop.write(prints / "templates", templates)
    shop.write(prints / "originals", scan(templates, "enrolled"))
    shop.write(prints / "enrolled", scan(templates[:5], "enrolled", "again"))
    shop.write(prints / "fakes", scan(shop.templates("b", 1)[:, :24, :24], "misnamed"))
    asked = Settings(calibration=folder, dots_per_symbol=2, effort=EFFORT)
    with one_thread(), pytest.MonkeyPatch.context() as patch:
        patch.setattr(simulation, "LONGEST_SIDE_SYMBOLS", 22)  # as for large codes, only a part
        return prints, enroll(prints, asked)


def test_a_model_that_is_safe_only_with_enrolled_scans_requires_them(coarse, shop, cdplab):
    _, verifier = coarse
    said = " ".join(summary(verifier.record))
    assert "requires --enrolled" in said
    assert "1 of the 1 real fakes" in said
    verifier.save("model")
    templates = shop.templates("c", 3)[:, :24, :24]
    shop.write("templates", templates)
    shop.write("factory", scan(templates, "fresh"))
    shop.write("same", scan(templates, "fresh", "later"))
    shop.write("reprints", scan(templates, "reprint"))
    alone = cdplab("verify", "model", "templates/0.png", "reprints/0.png", exit_code=2)
    assert "--enrolled" in alone.stderr
    assert cdplab("verify", "model", "templates", "same", exit_code=2).stdout.count("error") == 3
    cdplab("verify", "model", "templates", "same", "--enrolled", "factory")
    rows = cdplab("verify", "model", "templates", "reprints", "--enrolled", "factory", exit_code=1)
    assert [row.split()[0] for row in rows.stdout.splitlines()] == ["fake"] * 3


def test_without_good_second_scans_such_codes_get_no_model(coarse):
    record = coarse[1].record.model_copy(update={"needs_enrolled": False})
    for change, remedy in ({"rescans": 0}, "in enrolled/"), ({"missed": 2}, "2 of the 5 second"):
        rule = record.same_print.model_copy(update=change)
        with pytest.raises(CdplabError, match="No model was written") as refusal:
            protected(record.model_copy(update={"same_print": rule}))
        for words in "estimated reprint", "fewer dots per symbol", remedy, "--against photocopy":
            assert words in str(refusal.value)


@pytest.mark.parametrize("kind", ["photocopy", "reprint on a better press", "copy_shop"])
def test_any_kind_of_fake_that_passes_over_one_time_in_twenty_is_refused(verifier, kind):
    def passing(count, against):
        rates = {"passed": {"mismatch": Rate.of([True] * count + [False] * (40 - count))}}
        found = verifier.record.findings
        trials = [t.model_copy(update=rates) if t.kind == kind else t for t in found.trials]
        changes = {
            "findings": found.model_copy(update={"trials": trials}),
            "same_print": verifier.record.same_print.model_copy(update={"rescans": 0}),
            "against": against,
        }
        return verifier.record.model_copy(update=changes)

    assert not protected(passing(2, "one-print")).needs_enrolled
    with pytest.raises(CdplabError, match=f"3 of 40 .* '{kind}' pass"):
        protected(passing(3, "photocopy" if kind == "photocopy" else "one-print"))


def test_the_weaker_protection_is_had_on_purpose_and_every_verdict_says_so(
    coarse, folder, shop, cdplab, monkeypatch
):
    shutil.copytree(coarse[0], "prints", ignore=shutil.ignore_patterns("enrolled", "fakes"))
    monkeypatch.setattr(settings, "QUICK", EFFORT)
    options = "--calibration", folder, "--dots-per-symbol", 2, "--quick", "--against"
    assert "against" in cdplab("enroll", "prints", "-o", "m", *options, "x", exit_code=2).stderr
    assert not Path("m").exists()
    assert "photocopies only" in cdplab("enroll", "prints", "-o", "m", *options, "photocopy").stdout
    templates = shop.templates("c", 1)[:, :24, :24]
    shop.write("templates", templates)
    shop.write("scans", scan(templates, "fresh"))
    said = json.loads(cdplab("verify", "m", "templates/0.png", "scans/0.png", "--json").stdout)
    assert said["against"] == Verifier.load("m").record.against == "photocopy"
    assert "photocopies only" in said["reason"]


def test_spoilt_originals_are_named_and_change_little(verifier, folder, shop, fresh, tmp_path):
    prints = Path(shutil.copytree(folder, tmp_path / "prints"))
    templates = shop.templates("enrolled", 40)
    scans = shop.scan(templates, "enrolled")
    for number, kind in (10, "pen"), (20, "scratch"), (30, "blot"):
        scans[number] = captures.damaged(scans[number], kind, number)
    scans[35] = shop.fakes(templates[35:36], wrong=0.1)[0]
    shop.write(prints / "originals", scans)
    left_out = {}
    with one_thread():
        asked = Settings(calibration=folder, effort=BRIEF)
        spoilt = enroll(prints, asked, lambda path, why: left_out.update({path.stem: why}))
    assert {"10", "20", "30", "35"} <= set(left_out)
    assert len(left_out) <= 5
    assert ("scratch" in left_out["20"], "copy" in left_out["35"]) == (True, True)

    def passed(model, scans):
        return sum(
            model.verify(*pair).verdict == "genuine" for pair in zip(fresh[0], scans, strict=False)
        )

    for scans in fresh[1][:20], shop.fakes(fresh[0][:20], wrong=0.03):
        assert np.ptp([passed(model, scans) for model in (verifier, spoilt)]) <= 2


def test_a_setting_by_name_is_checked_and_overrides_the_others(folder):
    with pytest.raises(CdplabError, match="miss_rate"):
        enroll(folder, mis_rate=0.01)
    with pytest.raises(CdplabError, match="needs at least 104"):
        enroll(folder, Settings(miss_rate=0.5), miss_rate=0.01)
