"""Enrolments that the usual one doesn't cover: larger symbols, and the other scores."""

import numpy as np
import pytest

from cdplab.channel.simulate import one_thread, print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.seeds import Seed
from cdplab.verification import devices, enrolment
from cdplab.verification.settings import Effort, Settings
from cdplab.verification.summary import summary
from cdplab.verification.verifier import Verifier

EFFORT = Effort(
    detector_steps=5,
    reference_steps=40,
    attacker_steps=5,
    width=8,
    practice_codes=2,
    choice_codes=2,
    reprints=2,
    photocopies=19,
)


def scan(patterns, purpose):
    prints = [Seed(5).child(purpose, number) for number in range(len(patterns))]
    presets = load_printer("indigo5500"), load_scanner("v850-2400")
    return print_and_scan(patterns, *presets, prints, dots_per_symbol=2).pixels


@pytest.mark.parametrize("method", ["synthetic_reference", "codebook", "correlation"])
def test_any_score_serves_at_two_dots_per_symbol(method, shop, folder, tmp_path, monkeypatch):
    templates, fresh = (
        shop.templates(purpose, count)[:, :32, :32] for purpose, count in (("a", 24), ("b", 6))
    )
    shop.write(tmp_path / "templates", templates)
    shop.write(tmp_path / "originals", scan(templates, "enrolled"))
    shop.write(tmp_path / "fakes", scan(fresh[:1], "misnamed"))
    monkeypatch.setattr(enrolment, "choose", lambda aucs: method)
    monkeypatch.setattr(devices, "LONGEST_SIDE_SYMBOLS", 28)  # as for large codes, only a part
    settings = Settings(calibration=folder, dots_per_symbol=2, effort=EFFORT)
    with one_thread():
        enrolment.enroll(tmp_path, settings).save(tmp_path / "model")

    verifier = Verifier.load(tmp_path / "model")
    assert (verifier.record.method, verifier.record.px_per_symbol) == (method, 6)
    assert "1 of the 1 real fakes" in " ".join(summary(verifier.record))
    wrong = np.random.default_rng(0).random(fresh.shape) < 0.1
    originals, fakes = (
        [verifier.verify(*pair) for pair in zip(fresh, scan(patterns, "fresh"), strict=True)]
        for patterns in (fresh, fresh ^ wrong)
    )
    assert sum(result.verdict == "genuine" for result in originals) >= 4
    assert max(result.score for result in fakes) < min(result.score for result in originals)
    assert {result.verdict for result in fakes} == {"fake"}
    assert verifier.suspect_map(verifier.examine(fresh[0], scan(fresh, "map")[0]).capture).any()
