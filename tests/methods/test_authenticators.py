"""What every authenticator in the table has to do, and what the simple ones compute."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
import torch
from scipy.stats import pearsonr
from skimage.metrics import structural_similarity
from sklearn.metrics import jaccard_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, OneClassSVM

from cdplab.authenticators import (
    AuthenticatorSpec,
    BerSpec,
    CodebookSpec,
    Correlation,
    EnrolledPrintSpec,
    JaccardSpec,
    LearningAuthenticator,
    Mismatch,
    OneClassSvmSpec,
    SsimSpec,
    SupervisedAuthenticator,
    SyntheticReferenceSpec,
    TwoClassSvmSpec,
    ber,
    codebook,
    correlation,
    enrolled_print,
    jaccard,
    mismatch,
    ssim,
    svm,
)
from cdplab.config.training import TrainingSpec
from cdplab.evaluation.rates import error_curve
from cdplab.images import Pairs, Scans, Tuples, binarise, enlarge, grey
from cdplab.learning.tensors import network_input
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model, read_model, write_model
from support import printed_pairs

BRIEF = {"width": 8, "epochs": 3, "steps_per_epoch": 40, "learning_rate": 0.01}
SPECS = [
    kind(**BRIEF) if issubclass(kind, TrainingSpec) else kind()
    for kind in get_args(get_args(AuthenticatorSpec)[0])
] + [CodebookSpec(score="masked"), SyntheticReferenceSpec(comparison="correlation", **BRIEF)]
RUNTIME = Runtime(Seed(1))


def tuples(purpose, count):
    """The fakes are prints of other templates, which any sound score rejects."""
    genuine, others = (
        printed_pairs(p, count, 16, "v850-2400") for p in (purpose, f"not {purpose}")
    )
    return Tuples(genuine.templates, [genuine.scans], [others.scans])


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: spec.method)
def test_authenticator(spec, tmp_path):
    method, model, test = authenticator_module(spec), Model(), tuples("test", 16)
    if isinstance(spec, LearningAuthenticator):
        sets = [tuples("train", 96), tuples("validation", 8)]
        if not isinstance(spec, SupervisedAuthenticator):
            sets = [replace(each, fakes=[]) for each in sets]
        model = method.fit(spec, *sets, RUNTIME)
    enrolled = printed_pairs("test", 16, 16, "v850-2400", scan="factory").scans
    probes = [Pairs(test.templates, scans, enrolled) for scans in (*test.originals, *test.fakes)]
    originals, fakes = (method.score(spec, model, pairs, RUNTIME).scores for pairs in probes)

    assert originals.shape == (16,)
    if spec.reads_template:
        assert error_curve(originals, fakes).auc > 0.95

    # The model survives its file, and a score is the same alone as in a set.
    write_model(tmp_path / "model", model, {})
    alone = method.score(spec, read_model(tmp_path / "model"), probes[0][5:6], RUNTIME).scores
    assert alone[0] == originals[5]

    blank = replace(probes[0].scans, pixels=np.full_like(probes[0].scans.pixels, 255))
    blanks = method.score(spec, model, replace(probes[0], scans=blank), RUNTIME).scores
    assert np.isfinite(blanks).all()

    if spec.differentiable:
        stacks = test.templates, probes[0].scans.pixels
        ink, pixels = (network_input(torch.tensor(stack)) for stack in stacks)
        on_cpu = Runtime(Seed(1), "cpu")
        scores = method.scorer(spec, model, on_cpu)(ink, pixels.requires_grad_())
        np.testing.assert_allclose(
            scores.detach(), originals, rtol=0.05, atol=0.05 * originals.std()
        )
        scores.sum().backward()
        assert pixels.grad.abs().sum() > 0


def test_correlation_is_pearsons():
    pairs = printed_pairs("victim", 4)
    white = ~enlarge(pairs.templates, pairs.scans.px_per_symbol)
    expected = pearsonr(white.reshape(4, -1) * 1.0, pairs.scans.pixels.reshape(4, -1) * 1.0, axis=1)
    scores = correlation.score(Correlation(), Model(), pairs, RUNTIME).scores
    np.testing.assert_allclose(scores, expected.statistic, atol=1e-6)


def test_ber_counts_wrong_symbols_and_otsu_follows_the_exposure():
    template = np.indices((1, 10, 10)).sum(axis=0) % 2 == 0
    seen = template.copy()
    seen[0, 0, :7] ^= True
    pale = Pairs(template, Scans(np.where(enlarge(seen, 3), 140, 220).astype(np.uint8), 3))
    assert ber.score(BerSpec(), Model(), pale, RUNTIME).scores == pytest.approx([-0.07])
    assert ber.score(BerSpec(level=127), Model(), pale, RUNTIME).scores == pytest.approx([-0.5])


def test_ssim_is_scikit_images_and_jaccard_scikit_learns():
    pairs = printed_pairs("victim", 4)
    white, probes = ~enlarge(pairs.templates, pairs.scans.px_per_symbol), grey(pairs.scans.pixels)
    expected = [
        structural_similarity(1.0 * a, b, data_range=1) for a, b in zip(white, probes, strict=True)
    ]
    assert ssim.score(SsimSpec(), Model(), pairs, RUNTIME).scores == pytest.approx(
        expected, abs=1e-5
    )
    read = zip(pairs.templates, binarise(pairs.scans, None), strict=True)
    expected = [jaccard_score(ink.ravel(), seen.ravel()) for ink, seen in read]
    assert jaccard.score(JaccardSpec(), Model(), pairs, RUNTIME).scores == pytest.approx(expected)


def test_svms_decide_as_scikit_learns_do():
    train, test = tuples("train", 96), tuples("test", 16).genuine
    genuine, fake = (
        svm.similarities(Pairs(train.templates, scans), RUNTIME)
        for scans in (*train.originals, *train.fakes)
    )
    points = svm.similarities(test, RUNTIME)

    def ours(spec, training):
        return svm.score(spec, svm.fit(spec, training, training, RUNTIME), test, RUNTIME).scores

    one = make_pipeline(StandardScaler(), OneClassSVM(gamma=0.3, nu=0.01)).fit(genuine)
    expected = np.log(one.score_samples(points) / one[-1].offset_)
    assert ours(OneClassSvmSpec(), replace(train, fakes=[])) == pytest.approx(expected)
    two = make_pipeline(StandardScaler(), SVC(C=10, gamma=0.3))
    two.fit([*genuine, *fake], [True] * 96 + [False] * 96)
    # Ours falls further only for probes unlike any that it has seen.
    gaps = two.decision_function(points) - ours(TwoClassSvmSpec(), train)
    assert gaps.min() > -1e-9
    assert np.median(gaps) == pytest.approx(0, abs=1e-9)


def test_the_codebook_learns_which_patterns_flip_and_masks_them():
    templates = np.random.default_rng(0).random((20, 32, 32)) < 0.5
    padded = np.pad(templates, ((0, 0), (0, 0), (1, 1)))
    lone = templates & ~padded[..., :-2] & ~padded[..., 2:]

    def printed(ink):
        return Pairs(templates, Scans(np.where(ink, np.uint8(0), np.uint8(255)), 1))

    # This printer loses every dot that has no neighbour to its left or right: 64 of 512 patterns.
    spec, originals = (
        CodebookSpec(binarise="otsu", score="masked", mask_below=0.1),
        printed(templates & ~lone),
    )
    model = codebook.fit(spec, Tuples(templates, [originals.scans], []), None, RUNTIME)
    assert np.sum(model.arrays["flip_rates"] > 0.5) == 64
    assert not codebook.score(spec, model, originals, RUNTIME).scores.any()
    assert (codebook.score(spec, model, printed(~templates), RUNTIME).scores == -1).all()


def test_the_mismatch_map_finds_the_wrong_symbols():
    spec, train = Mismatch(**BRIEF | {"width": 16, "epochs": 6}), tuples("train", 96)
    model = mismatch.fit(spec, train, tuples("validation", 8), RUNTIME)
    printed = tuples("test", 16).genuine
    wrong = np.random.default_rng(0).random(printed.templates.shape) < 0.05
    maps = mismatch.suspect_map(
        spec, model, Pairs(printed.templates ^ wrong, printed.scans), RUNTIME
    )
    assert error_curve(maps[wrong], maps[~wrong]).auc > 0.93


@pytest.mark.parametrize("verifier", ["v850-2400", "phone"])
def test_the_enrolled_print_rejects_a_reprint_of_the_true_template(verifier):
    factory = printed_pairs("item", 12, 48, "v850-2400", scan="factory")
    same, reprinted = (
        enrolled_print.score(
            EnrolledPrintSpec(),
            Model(),
            replace(printed_pairs("item", 12, 48, verifier, copy=copy), enrolled=factory.scans),
            RUNTIME,
        ).scores
        for copy in (0, 1)
    )
    assert same.min() > reprinted.max()


@pytest.mark.parametrize(
    "spec", [spec for spec in SPECS[:-1] if isinstance(spec, TrainingSpec)], ids=lambda s: s.method
)
def test_scores_in_bfloat16_are_those_in_float32(spec, monkeypatch):
    method, test = authenticator_module(spec), tuples("test", 16)
    model = method.fit(spec, tuples("train", 96), tuples("validation", 8), RUNTIME)
    # Where it isn't native it is emulated, which is slow but rounds alike.
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: True)
    monkeypatch.delenv("ONEDNN_MAX_CPU_ISA", raising=False)

    def scores(precision):
        chosen = spec.model_copy(update={"precision": precision})
        probes = (Pairs(test.templates, scans) for scans in (*test.originals, *test.fakes))
        return np.concatenate([method.score(chosen, model, p, RUNTIME).scores for p in probes])

    exact = scores("float32")
    assert 0 < np.abs(scores("auto") - exact).mean() < 0.03 * exact.std()
