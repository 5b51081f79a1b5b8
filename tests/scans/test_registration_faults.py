"""Damaged and faulty captures, simulated: what still registers, and what each refusal blames."""

import cv2
import numpy as np
import pytest

from captures import (
    DAMAGES,
    cropped,
    damaged,
    darkened,
    odd_columns_shifted,
    on_paper,
    partly_another,
    printed,
)
from cdplab.scans.registration.single import NegativeError, RegistrationError, register

PX = 4


@pytest.fixture(scope="module")
def pair():
    """Mostly black, as real prints of one dot a symbol are."""
    template, scans = printed(64, 1, "phaser6500")
    image = cropped(scans)
    return template, darkened(image, int(np.quantile(image, 0.3)))


def error_symbols(found, margin_px):
    y, x = (np.indices(found.placement.shape) + 0.5) * PX + margin_px
    apart = np.hypot(*(found.placement.positions(found.placement.shape) - [x, y]))
    return np.sqrt(np.mean(apart**2)) / PX


def test_the_edge_of_white_paper_is_no_damage(pair):
    template, image = pair
    found = register(template, cv2.GaussianBlur(on_paper(image), (0, 0), 2))
    assert found.damaged_share == 0
    assert error_symbols(found, len(image) // 10) < 0.15


@pytest.mark.parametrize("kind", DAMAGES)
def test_a_damaged_code_registers_in_its_true_place(pair, kind):
    template, image = pair
    for seed in range(2):
        spoilt = damaged(image, kind, seed)
        assert error_symbols(register(template, spoilt, refine=True), 0) < 0.2
        assert error_symbols(register(template, on_paper(spoilt)), len(image) // 10) < 0.2


@pytest.mark.parametrize("level", [0, 235])
def test_damage_is_measured_and_refused_past_its_limit(pair, level):
    template, image = pair[0], pair[1].copy()
    image[128:, 128:] = level
    assert register(template, image).damaged_share == pytest.approx(0.25, abs=0.05)
    image[128:] = level
    with pytest.raises(RegistrationError, match="Too little of the code is left"):
        register(template, image)


@pytest.mark.parametrize("part", [np.s_[32:], np.s_[:20, :20]])
def test_damage_is_no_excuse_for_a_template_that_is_right_only_in_part(pair, part):
    template, image = pair
    with pytest.raises(RegistrationError, match="Only part of the code matches"):
        register(partly_another(template, part), damaged(image, "scratch", 1))


@pytest.mark.parametrize("sds_symbols", [(2, 2), (3, 3), (3, 0.1)])
def test_defocus_and_shake_are_called_blur(pair, sds_symbols):
    template, image = pair
    across, down = np.multiply(sds_symbols, PX)
    with pytest.raises(RegistrationError, match="The capture is too blurred"):
        register(template, cv2.GaussianBlur(on_paper(image), (0, 0), across, sigmaY=down))


@pytest.mark.parametrize("pixels", [2, -12])
def test_shifted_lines_are_named(pair, pixels):
    template, image = pair
    with pytest.raises(RegistrationError, match="every other column"):
        register(template, odd_columns_shifted(image, pixels))
    with pytest.raises(RegistrationError, match="every other row"):
        register(template, odd_columns_shifted(on_paper(image).T, pixels).T)


def test_a_stagger_far_smaller_than_a_symbol_is_let_through(pair):
    template, image = pair
    fine = cv2.resize(image, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    assert not register(template, odd_columns_shifted(fine, 1)).resampled


def test_a_negative_is_called_a_negative(pair):
    template, image = pair
    sharpened = cv2.addWeighted(image, 3, cv2.GaussianBlur(image, (0, 0), PX), -2, 0)
    for each in (~on_paper(image), on_paper(~image), ~sharpened):
        with pytest.raises(NegativeError, match="negative"):
            register(template, each)
