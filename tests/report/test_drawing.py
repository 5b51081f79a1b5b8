"""What figures and pages compute, and what becomes of the user's text and of earlier files."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import gaussian_kde
from sklearn.decomposition import PCA

from cdplab.report.base import Table
from cdplab.report.page import Page
from cdplab.report.score_plots import Projection, kernel_density
from cdplab.storage.atomic import atomic_folder


@pytest.mark.parametrize("count", [2, 50, 5000])
def test_the_binned_density_is_scipys(count):
    values = np.random.default_rng(0).gamma(2, size=count)
    grid, density = kernel_density(values)
    np.testing.assert_allclose(density, gaussian_kde(values)(grid), atol=0.01 * density.max())


def test_the_projection_is_scikit_learns():
    features = np.random.default_rng(0).normal(5, np.arange(1, 7), (40, 6)).astype(np.float32)
    probes = pd.DataFrame({"attack": ["original", "otsu"] * 20, "fake_printer": ""})
    expected = PCA(2, svd_solver="full").fit_transform(features)
    np.testing.assert_allclose(Projection.of(probes, features).points, expected, atol=1e-3)


def test_a_users_text_is_no_markup(tmp_path):
    text = "<b>{{ 6 * 7 }}\udcff"  # which ends as a file name that isn't UTF-8 does
    table = Table(text, text, pd.DataFrame({text: [text]}))
    page = Page(text, {"description": text}, "0", text, [text], [text], [text], [table])
    page.write(tmp_path / "report.html")
    written = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in written
    assert written.count("&lt;b&gt;{{ 6 * 7 }}") == 12


def test_a_folder_keeps_nothing_of_an_earlier_or_a_killed_run(tmp_path):
    for name in ("figures", ".figures.partial", ".figures.outdated"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "old.png").touch()

    def write(name, fails=False):
        with atomic_folder(tmp_path / "figures") as folder:
            (folder / name).touch()
            if fails:
                raise OSError("No space left on device")

    write("new.png")
    with pytest.raises(OSError, match="No space"):
        write("half.png", fails=True)
    assert sorted(tmp_path.rglob("*")) == [tmp_path / "figures", tmp_path / "figures/new.png"]
