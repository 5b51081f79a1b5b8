"""An enrolled model of format version 1 keeps its verdicts. Never rewrite the files it reads."""

from pathlib import Path

import pytest

from cdplab.verification.verifier import Verifier

V1 = Path(__file__).with_name("v1")


@pytest.mark.parametrize(
    ("image", "verdict", "score"), [("original", "genuine", 0.0145), ("fake", "fake", -0.0415)]
)
def test_verdicts(image, verdict, score):
    verifier = Verifier.load(V1 / "verifier.safetensors")
    result = verifier.verify(V1 / "verifier_template.png", V1 / f"verifier_{image}.png")
    # Finer registration may move a score a little. More than this would void stored thresholds.
    assert (result.verdict, result.score) == (verdict, pytest.approx(score, abs=0.003))
