"""What each authenticator computes, against SciPy, scikit-learn and made-up printers."""

import numpy as np
import pytest
import torch
from scipy.stats import pearsonr
from sklearn import svm
from sklearn.metrics import jaccard_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cdplab as cdp
from cdplab.authenticators import (
    BER,
    SSIM,
    Codebook,
    Correlation,
    EnrolledPrint,
    Jaccard,
    Mismatch,
    OneClassSVM,
    ResNet18,
    SyntheticReference,
    TwoClassSVM,
)
from cdplab.authenticators.svm import similarities
from cdplab.images import binarise, enlarge
from support import printed_pairs

BRIEF = {"width": 8, "epochs": 3, "steps_per_epoch": 40, "learning_rate": 0.01}


def tuples(purpose, count):
    """The fakes are prints of other templates, which any sound score rejects."""
    genuine, others = (
        printed_pairs(p, count, 16, "v850-2400") for p in (purpose, f"not {purpose}")
    )
    return *genuine.arrays, others.scans.pixels


def test_correlation_is_pearsons():
    pairs = printed_pairs("victim", 4)
    white = ~enlarge(pairs.templates, pairs.scans.px_per_symbol)
    expected = pearsonr(white.reshape(4, -1) * 1.0, pairs.scans.pixels.reshape(4, -1) * 1.0, axis=1)
    scores = Correlation().score(*pairs.arrays)
    np.testing.assert_allclose(scores, expected.statistic, atol=1e-6)


def test_ber_counts_wrong_symbols_and_otsu_follows_the_exposure():
    template = np.indices((10, 10)).sum(axis=0) % 2 == 0
    seen = template.copy()
    seen[0, :7] ^= True
    pale = np.where(enlarge(seen, 3), 140, 220).astype(np.uint8)
    assert BER().score(template, pale) == pytest.approx(-0.07)
    assert BER(level=127).score(template, pale) == pytest.approx(-0.5)


def test_ssim_is_one_for_a_perfect_print_and_jaccard_is_scikit_learns():
    pairs = printed_pairs("victim", 4)
    perfect = np.where(enlarge(pairs.templates, 3), np.uint8(0), np.uint8(255))
    assert SSIM().score(pairs.templates, perfect) == pytest.approx(1)
    assert SSIM().score(pairs.templates, ~perfect).max() < -0.5
    read = zip(pairs.templates, binarise(pairs.scans, None), strict=True)
    expected = [jaccard_score(ink.ravel(), seen.ravel()) for ink, seen in read]
    assert Jaccard().score(*pairs.arrays) == pytest.approx(expected)


def test_svms_decide_as_scikit_learns_do():
    (codes, *scans), test = tuples("train", 96), tuples("test", 16)[:2]
    genuine, fake = (similarities(codes, each) for each in scans)
    points = similarities(*test)

    one = make_pipeline(StandardScaler(), svm.OneClassSVM(gamma=0.3, nu=0.01)).fit(genuine)
    expected = np.log(one.score_samples(points) / one[-1].offset_)
    assert OneClassSVM().fit(codes, scans[0]).score(*test) == pytest.approx(expected)
    two = make_pipeline(StandardScaler(), svm.SVC(C=10, gamma=0.3))
    two.fit([*genuine, *fake], [True] * 96 + [False] * 96)
    # Ours falls further only for probes unlike any that it has seen.
    gaps = two.decision_function(points) - TwoClassSVM().fit(codes, *scans).score(*test)
    assert gaps.min() > -1e-9
    assert np.median(gaps) == pytest.approx(0, abs=1e-9)


def test_the_codebook_learns_which_patterns_flip_and_masks_them():
    templates = np.random.default_rng(0).random((20, 32, 32)) < 0.5
    padded = np.pad(templates, ((0, 0), (0, 0), (1, 1)))
    lone = templates & ~padded[..., :-2] & ~padded[..., 2:]
    # This printer loses every dot that has no neighbour to its left or right: 64 of 512 patterns.
    originals, negatives = (np.uint8(255) * ~ink for ink in (templates & ~lone, ~templates))
    codebook = Codebook(binarise="otsu", score="masked", mask_below=0.1).fit(templates, originals)
    assert np.sum(codebook.learnt.arrays["flip_rates"] > 0.5) == 64
    assert not codebook.score(templates, originals).any()
    assert (codebook.score(templates, negatives) == -1).all()


def test_the_mismatch_map_finds_the_wrong_symbols():
    detector = Mismatch(**BRIEF | {"width": 16, "epochs": 6}).fit(*tuples("train", 96))
    templates, scans, _ = tuples("test", 16)
    wrong = np.random.default_rng(0).random(templates.shape) < 0.05
    maps = detector.suspect_map(templates ^ wrong, scans)
    assert cdp.evaluate(maps[wrong], maps[~wrong]).auc > 0.93


@pytest.mark.parametrize("verifier", ["v850-2400", "phone"])
def test_the_enrolled_print_rejects_a_reprint_of_the_true_template(verifier):
    factory = printed_pairs("item", 12, 48, "v850-2400", scan="factory").scans.pixels
    same, reprinted = (
        EnrolledPrint().score(*printed_pairs("item", 12, 48, verifier, copy=copy).arrays, factory)
        for copy in (0, 1)
    )
    assert same.min() > reprinted.max()


@pytest.mark.parametrize("kind", [SyntheticReference, ResNet18, Mismatch])
def test_scores_in_bfloat16_are_those_in_float32(kind, monkeypatch):
    fitted, (templates, *scans) = kind(**BRIEF).fit(*tuples("train", 96)), tuples("test", 16)
    # Where it isn't native it is emulated, which is slow but rounds alike.
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA", raising=False)

    def scores(precision):
        chosen = fitted.with_settings(precision=precision)
        return np.concatenate([chosen.score(templates, each) for each in scans])

    exact = scores("float32")
    assert 0 < np.abs(scores("auto") - exact).mean() < 0.03 * exact.std()
