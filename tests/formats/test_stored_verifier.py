"""An enrolled model of each format version keeps its verdicts. Never rewrite the files it reads."""

import json
from dataclasses import replace
from pathlib import Path

import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from cdplab import CdplabError, Verifier
from cdplab.authenticators import Correlation
from cdplab.storage.models import Model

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


def header_of(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["cdplab"])


def with_scores(version, path, change):
    """Writes a copy of the stored model, with other settings for its scores."""
    header = header_of(stored := HERE / version / "verifier.safetensors")
    header["record"]["scores"] = change(header["record"]["scores"])
    save_file(load_file(stored), path, {"cdplab": json.dumps(header)})
    return path


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("score", ["mismatch", "another"])
@pytest.mark.parametrize("method", ["own_score.py:Own", "own_score:Own"])
def test_a_file_cannot_name_code_to_run(version, score, method, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("own_score.py").write_text(
        "import pathlib, cdplab\n"
        "pathlib.Path('ran').touch()\n"
        "class Own(cdplab.authenticators.Mismatch): ...\n"
    )
    with_scores(version, "model", lambda scores: scores | {score: {"method": method}})
    with pytest.raises(CdplabError, match="model is damaged: unknown method"):
        Verifier.load("model")
    assert not Path("ran").exists()


@pytest.mark.parametrize("scores", [{}, {"mismatch": {"method": "correlation"}}])
def test_a_file_without_its_detector_is_damaged(scores, tmp_path):
    with pytest.raises(CdplabError, match=r"damaged.*'scores'"):
        Verifier.load(with_scores("v2", tmp_path / "model", lambda _: scores))


def test_a_model_is_saved_as_it_was_stored(tmp_path):
    stored = HERE / "v2/verifier.safetensors"
    Verifier.load(stored).save(tmp_path / "again")
    before, after = (header_of(path)["record"] for path in (stored, tmp_path / "again"))
    assert after["scores"] == before["scores"]
    assert load_file(tmp_path / "again").keys() == load_file(stored).keys()
