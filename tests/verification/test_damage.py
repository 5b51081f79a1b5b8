"""Damage is no forgery, and hides none."""

import numpy as np
import pytest

import ordeals
from cdplab.verification.damage import clusters

CODES = 6


def results(verifier, templates, scans, spoil):
    spoilt = [spoil(scan, 3, seed) for seed, scan in enumerate(scans[:CODES])]
    return [verifier.verify(*pair) for pair in zip(templates, spoilt, strict=False)]


@pytest.fixture(scope="module")
def fakes(shop, fresh):
    return shop.fakes(fresh[0][:CODES], wrong=0.05)


@pytest.mark.parametrize(
    ("kind", "cause"),
    [
        ("pen", "pen line"),
        ("scratch", "scratch"),
        ("glare", "glare"),
        ("sharpened", "sharpened"),
        ("sharpened hard", "sharpened"),
        ("out of focus", "out of focus"),
        ("odd columns shifted", "every other column"),
        ("negative", "negative"),
    ],
)
def test_a_damaged_original_is_no_fake_and_a_damaged_fake_no_original(
    verifier, fresh, fakes, kind, cause
):
    for result in results(verifier, *fresh, ordeals.DAMAGES[kind]):
        assert result.verdict == "genuine" or (result.verdict, cause in result.reason) == (
            "too_poor",
            True,
        ), result
    forged = results(verifier, fresh[0], fakes, ordeals.DAMAGES[kind])
    assert "genuine" not in {result.verdict for result in forged}


def test_the_intact_part_is_judged_and_the_verdict_says_so(verifier, fresh):
    passed = [
        r for r in results(verifier, *fresh, ordeals.DAMAGES["pen"]) if r.verdict == "genuine"
    ]
    assert len(passed) > CODES / 2
    assert all("intact part" in result.reason for result in passed)


def test_a_pen_line_since_the_enrolled_scan_makes_no_other_print(verifier, shop, fresh):
    later = shop.scan(fresh[0][:CODES], "fresh", name="later")
    marked = [ordeals.DAMAGES["pen"](scan, 3, n) for n, scan in enumerate(later)]
    rows = zip(fresh[0], marked, fresh[1], strict=False)
    verdicts = [verifier.verify(*row).verdict for row in rows]
    assert "fake" not in verdicts
    assert verdicts.count("genuine") > CODES / 2


def test_a_forger_gains_nothing_by_covering_his_doubtful_symbols(verifier, fresh):
    for template, scan in zip(*(each[:2] for each in fresh), strict=True):
        for name, image in ordeals.cover_ups(template, scan, 0.05):
            assert verifier.verify(ordeals.wrong(template, 0.05), image).verdict != "genuine", name


@pytest.mark.parametrize("kind", ordeals.DRIFTS)
def test_drift_makes_no_fakes_and_lets_none_through(verifier, fresh, fakes, kind):
    verdicts = [r.verdict for r in results(verifier, *fresh, ordeals.DRIFTS[kind])]
    assert verdicts.count("fake") <= 1
    assert verdicts.count("genuine") >= CODES / 2
    forged = results(verifier, fresh[0], fakes, ordeals.DRIFTS[kind])
    assert "genuine" not in {result.verdict for result in forged}


@pytest.mark.parametrize("share", [0.01, 0.05, 0.2])
def test_errors_along_a_line_are_a_cluster_and_scattered_ones_are_none(share):
    generator = np.random.default_rng(0)
    for _ in range(5):
        assert not clusters(1.0 * (generator.random((64, 64)) < share)).any()
    line = np.abs(np.subtract(*np.indices((64, 64))) - 10) < 2
    found = clusters(1.0 * (generator.random((64, 64)) < np.where(line, 0.4, 0.01)))
    assert found[line].mean() > 0.8 > 0.1 > found.mean()
