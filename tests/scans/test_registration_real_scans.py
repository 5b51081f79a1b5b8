"""Registration of the Saint-Etienne scans. benchmarks/registration.py tries many more cases."""

import cv2
import numpy as np
import pytest

from captures import SHARED, darkened, on_paper, partly_another, real_scan
from cdplab.data.image_files import read_scan, read_template
from cdplab.scans.registration.single import RegistrationError, register

HARD = SHARED / "hard-captures"

pytestmark = pytest.mark.skipif(
    not (HARD.is_dir() and (SHARED / "csgc").is_dir()),
    reason="shared/data/csgc or shared/data/hard-captures is absent",
)


def hard(name, template="template"):
    return read_template(HARD / f"{template}.png", 400), read_scan(HARD / f"{name}.png")


@pytest.mark.parametrize("number", [298, 312, *range(101, 401, 50)])
def test_a_scan_registers_bare_on_paper_and_darker(number):
    template, scan = real_scan(number)
    bare = register(template, scan, refine=True).placement.corners
    for image in (scan, darkened(scan, 50)):
        corners = register(template, on_paper(image)).placement.corners
        np.testing.assert_allclose(corners - 40, bare, atol=1.5)


@pytest.mark.parametrize("name", ["pen", "glare", "scratch", "sharpened"])
def test_a_spoilt_scan_registers_where_the_clean_one_does(name):
    clean, spoilt = (register(*hard(each), refine=True).placement for each in ("clean", name))
    assert np.abs(spoilt.positions((20, 20)) - clean.positions((20, 20))).max() < 1


def test_the_edge_of_the_paper_is_no_damage():
    assert register(*hard("on-paper", "on-paper-template")).damaged_share == 0


def test_refusals_name_their_cause():
    template, clean = hard("clean")
    for pair, cause in [
        (hard("negative"), "is a negative"),
        (hard("odd-columns-shifted"), "every other column"),
        (
            (template, cv2.GaussianBlur(hard("out-of-focus")[1], (0, 0), 8)),
            "capture is too blurred",
        ),
        ((partly_another(template, np.s_[30:50, 40:60]), clean), "Only part"),
    ]:
        with pytest.raises(RegistrationError, match=cause):
            register(*pair)
