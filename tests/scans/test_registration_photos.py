"""Registration of QR codes: real photos, and near relatives from OpenCV's encoder."""

import cv2
import numpy as np
import pytest

from captures import QUIET_SYMBOLS, otsu_ber, photograph, real_photos
from cdplab.images import Scans, enlarge
from cdplab.scans.registration.single import RegistrationError, register


@pytest.fixture(scope="module")
def photos():
    return real_photos() or pytest.skip("shared/data/photos is absent")


def test_real_photos_register(photos):
    assert max(otsu_ber(template, register(template, image)) for template, image in photos) <= 0.03


def test_no_real_photo_registers_against_another_code_of_its_size(photos):
    codes = {template.tobytes(): template for template, _ in photos}.values()
    pairs = [
        (other, image)
        for template, image in photos
        for other in codes
        if other.shape == template.shape and (other != template).any()
    ]
    assert len(pairs) == 45
    for other, image in pairs[::3]:  # benchmarks/registration.py tries every pair of every size
        with pytest.raises(RegistrationError):
            register(other, image)


@pytest.mark.parametrize("letters", [14, 45, 120])
def test_codes_that_share_whole_blocks_are_told_apart(letters):
    generator, encoder = np.random.default_rng(letters), cv2.QRCodeEncoder.create()
    own, other = (
        encoder.encode("".join(generator.choice(list("abcdefgh"), letters)))[2:-2, 2:-2] < 128
        for _ in range(2)
    )
    assert (own != other).mean() < 0.45
    paper = np.where(enlarge(np.pad(own, QUIET_SYMBOLS), 4), 30, 220).astype(np.uint8)
    image, _ = photograph(own, Scans(cv2.GaussianBlur(paper, (0, 0), 1)[None], 4), letters)
    assert otsu_ber(own, register(own, image)) < 0.03
    with pytest.raises(RegistrationError):
        register(other, image)
