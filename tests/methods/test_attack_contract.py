"""What every estimating attack in the table has to do."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

from cdplab.attacks import LDA, Attack, AttackSpec, Copier, LearningAttack, OtsuSpec
from cdplab.images import bit_error_rates
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model, read_model, write_model
from support import printed_pairs

BRIEF = {
    "width": 8,
    "epochs": 2,
    "steps_per_epoch": 30,
    "batch_size": 4,
    "learning_rate": 0.01,
    "patch_px": 64,
}
SPECS = [
    *(
        kind(**{key: value for key, value in BRIEF.items() if key in kind.model_fields})
        for kind in get_args(get_args(AttackSpec)[0])
        if issubclass(kind, Attack)
    ),
    *(OtsuSpec(enhance=enhance) for enhance in ("equalise", "sharpen")),
    Copier(halftone="error_diffusion"),
    *(LDA(features=features) for features in ("f1", "f2", "f4", "f5")),
    *(LDA(classifier=classifier) for classifier in ("qda", "svm", "naive_bayes")),
]
RUNTIME = Runtime(Seed(1))


def fitted(spec):
    if not isinstance(spec, LearningAttack):
        return Model()
    pairs = printed_pairs("attacker", 8)
    return attack_module(spec).fit(spec, pairs[:6], pairs[6:], RUNTIME)


@pytest.mark.parametrize("spec", SPECS, ids=lambda spec: f"{spec.method}{SPECS.index(spec)}")
def test_attack(spec, tmp_path):
    victims, estimate = printed_pairs("victim", 4), attack_module(spec).estimate
    model = fitted(spec)
    estimates = estimate(spec, model, victims.scans, RUNTIME)

    assert (estimates.dtype, estimates.shape) == (bool, victims.templates.shape)
    assert bit_error_rates(estimates, victims.templates).mean() < 0.36

    # The same seed learns the same model, which survives its file; one code alone is as in a set.
    write_model(tmp_path / "model", fitted(spec), {})
    alone = estimate(spec, read_model(tmp_path / "model"), victims.scans[2:3], RUNTIME)
    np.testing.assert_array_equal(alone[0], estimates[2])

    deep = replace(victims.scans, pixels=victims.scans.pixels.astype(np.uint16) * 257)
    from_deep = bit_error_rates(estimate(spec, model, deep, RUNTIME), victims.templates).mean()
    if spec.method != "copier":  # which lays every scan down differently
        assert from_deep == pytest.approx(
            bit_error_rates(estimates, victims.templates).mean(), abs=0.005
        )

    oblong = replace(victims.scans, pixels=victims.scans.pixels[:, :, : 20 * 8])
    assert estimate(spec, model, oblong, RUNTIME).shape == (4, 32, 20)
