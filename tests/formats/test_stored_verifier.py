"""An enrolled model of each format version keeps its verdicts. Never rewrite the files it reads."""

from dataclasses import replace
from pathlib import Path

import pytest

from cdplab.authenticators import Correlation
from cdplab.storage.models import Model
from cdplab.verification.verifier import Verifier

HERE = Path(__file__).parent


def verify(verifier, version, image):
    folder = HERE / version
    return verifier.verify(folder / "verifier_template.png", folder / f"verifier_{image}.png")


@pytest.mark.parametrize(
    ("version", "image", "verdict", "score"),
    [
        ("v1", "original", "genuine", 0.0145),
        ("v1", "fake", "fake", -0.0415),
        ("v2", "original", "genuine", 0.0049),
        ("v2", "fake", "fake", -0.0816),
    ],
)
def test_verdicts(version, image, verdict, score):
    result = verify(Verifier.load(HERE / version / "verifier.safetensors"), version, image)
    # Finer registration may move a score a little. More than this would void stored thresholds.
    assert (result.verdict, result.score) == (verdict, pytest.approx(score, abs=0.003))


def test_a_model_of_version_1_keeps_the_score_that_it_chose():
    old = Verifier.load(HERE / "v1/verifier.safetensors")
    scores = old.record.scores | {"correlation": Correlation()}
    for threshold, verdict in (0.3, "genuine"), (0.99, "fake"):
        chosen = {"method": "correlation", "threshold": threshold, "scores": scores}
        models = {**old.models, "correlation": Model()}
        verifier = replace(old, record=old.record.model_copy(update=chosen), models=models)
        result = verify(verifier, "v1", "original")
        assert (result.method, result.verdict) == ("correlation", verdict)
