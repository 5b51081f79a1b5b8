"""Thresholds and classifiers, against scikit-image, scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import ndimage, stats
from skimage.filters import threshold_otsu
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cdplab.attacks import LDA, Inverse, symbol_classifiers
from cdplab.images import Scans, binarise, otsu_level
from support import printed_pairs


def feature_matrix(family, scans):
    bands = (
        symbol_classifiers.symbol_features(family, p, scans.px_per_symbol) for p in scans.pixels
    )
    return np.concatenate([band for code in bands for band in code]).astype(float)


class PlsScores(PLSRegression):
    def fit_transform(self, features, labels):
        return self.fit(features, labels).transform(features)


@pytest.mark.parametrize(
    ("settings", "reference"),
    [
        ({"features": "f1"}, [LinearDiscriminantAnalysis()]),
        ({"features": "f2"}, [LinearDiscriminantAnalysis()]),
        ({"features": "f3"}, [LinearDiscriminantAnalysis()]),
        ({"features": "f4", "components": 9}, [PCA(9), LinearDiscriminantAnalysis()]),
        (
            {"features": "f5", "components": 2},
            [PlsScores(2, scale=False), LinearDiscriminantAnalysis()],
        ),
        ({"classifier": "qda"}, [QuadraticDiscriminantAnalysis(tol=1e-12)]),
        ({"classifier": "naive_bayes"}, [GaussianNB()]),
        ({"classifier": "svm"}, [StandardScaler(), SVC(gamma="auto")]),
    ],
    ids=str,
)
def test_classifier_agrees_with_scikit_learn(settings, reference):
    spec = LDA(**settings)
    training, victims = (
        printed_pairs(who, 4, scanner="v850-2400") for who in ("attacker", "victim")
    )
    ours = spec.fit(*training.arrays).estimate(victims.scans.pixels)
    pipeline = make_pipeline(*reference)
    pipeline.fit(feature_matrix(spec.features, training.scans), training.templates.ravel())
    theirs = pipeline.predict(feature_matrix(spec.features, victims.scans))
    assert np.mean(ours.ravel() != theirs) < 0.004


def test_features_are_the_pixels_and_moments_of_the_neighbourhood(monkeypatch):
    monkeypatch.setattr(symbol_classifiers, "CHUNK_VALUES", 500)  # several bands
    scans = Scans(np.random.default_rng(0).integers(256, size=(1, 20, 24), dtype=np.uint8), 4)
    cells = [
        scans.pixels[0, 4 * row : 4 * row + 4, 4 * column : 4 * column + 4].ravel() / 255 - 0.5
        for row in (2, 3, 4)
        for column in (1, 2, 3)
    ]
    moments = [[c.mean(), c.std(), stats.skew(c), stats.kurtosis(c, fisher=False)] for c in cells]
    for family, expected in {"f1": cells[4], "f2": cells, "f3": moments}.items():
        features = feature_matrix(family, scans)[3 * 6 + 2]
        np.testing.assert_allclose(features, np.ravel(expected), atol=2e-3)


def test_otsu_agrees_with_scikit_image():
    for pixels in printed_pairs("victim", 4).scans.pixels:
        assert otsu_level(pixels) == threshold_otsu(pixels)


@pytest.mark.parametrize(
    ("cell", "inked"),
    [
        ([127, 127, 127, 255], True),
        ([128, 128, 128, 0], False),
        ([0, 0, 130, 130], True),
        ([120, 120, 255, 255], False),
    ],
)
def test_the_majority_decides_and_the_mean_breaks_ties(cell, inked):
    pixels = np.reshape(cell, (1, 2, 2))
    for image in (pixels.astype(np.uint8), (pixels * 257).astype(np.uint16)):
        assert binarise(Scans(image, 2), 127).item() == inked


def test_the_inverse_undoes_a_lopsided_linear_blur_that_defeats_a_threshold():
    templates = np.random.default_rng(0).random((4, 48, 48)) < 0.5
    spread = np.array([[[0, 0.22, 0], [0.05, 0.4, 0.23], [0, 0.1, 0]]])
    blurred = ndimage.convolve(1.0 - templates, spread, mode="constant", cval=0.5)
    scans = np.round(255 * blurred).astype(np.uint8)
    assert np.mean(binarise(Scans(scans, 1), 127) != templates) > 0.05
    assert np.mean(Inverse().fit(templates[:2], scans[:2]).estimate(scans) != templates) < 0.02
