"""What every authenticator in the table has to do, and what the simple ones compute."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest
from scipy.stats import pearsonr

from cdplab.authenticators import ber, correlation
from cdplab.authenticators.interface import authenticator_module
from cdplab.config.authenticators import (
    AuthenticatorSpec,
    BerSpec,
    CorrelationSpec,
    SupervisedAuthenticator,
)
from cdplab.config.training import TrainingSpec
from cdplab.evaluation.rates import error_curve
from cdplab.images import Pairs, Scans, Tuples, enlarge
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model, read_model, write_model
from support import printed_pairs

BRIEF = {"width": 8, "epochs": 3, "steps_per_epoch": 40, "learning_rate": 0.01}
SPECS = [
    kind(**BRIEF) if issubclass(kind, TrainingSpec) else kind()
    for kind in get_args(get_args(AuthenticatorSpec)[0])
]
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
    if isinstance(spec, SupervisedAuthenticator):
        model = method.fit(spec, tuples("train", 96), tuples("validation", 8), RUNTIME)
    probes = [Pairs(test.templates, scans) for scans in (*test.originals, *test.fakes)]
    originals, fakes = (method.score(spec, model, pairs, RUNTIME).scores for pairs in probes)

    assert originals.shape == (16,)
    if spec.reads_template:
        assert error_curve(originals, fakes).auc > 0.95

    # The model survives its file, and a score is the same alone as in a set.
    write_model(tmp_path / "model", model, {})
    alone = method.score(spec, read_model(tmp_path / "model"), probes[0][5:6], RUNTIME).scores
    assert alone[0] == originals[5]

    blank = replace(probes[0].scans, pixels=np.full_like(probes[0].scans.pixels, 255))
    assert np.isfinite(
        method.score(spec, model, Pairs(test.templates, blank), RUNTIME).scores
    ).all()


def test_correlation_is_pearsons():
    pairs = printed_pairs("victim", 4)
    white = ~enlarge(pairs.templates, pairs.scans.px_per_symbol)
    expected = pearsonr(white.reshape(4, -1) * 1.0, pairs.scans.pixels.reshape(4, -1) * 1.0, axis=1)
    scores = correlation.score(CorrelationSpec(), Model(), pairs, RUNTIME).scores
    np.testing.assert_allclose(scores, expected.statistic, atol=1e-6)


def test_ber_counts_wrong_symbols_and_otsu_follows_the_exposure():
    template = np.indices((1, 10, 10)).sum(axis=0) % 2 == 0
    seen = template.copy()
    seen[0, 0, :7] ^= True
    pale = Pairs(template, Scans(np.where(enlarge(seen, 3), 140, 220).astype(np.uint8), 3))
    assert ber.score(BerSpec(), Model(), pale, RUNTIME).scores == pytest.approx([-0.07])
    assert ber.score(BerSpec(level=127), Model(), pale, RUNTIME).scores == pytest.approx([-0.5])
