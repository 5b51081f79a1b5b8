"""Registering one code, against simulated captures whose geometry is known."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from captures import QUIET_SYMBOLS, Geometry, cropped, photograph, printed, random_template
from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.errors import CdplabError
from cdplab.images import Scans, enlarge
from cdplab.scans.registration import views
from cdplab.scans.registration.refine import HOMOGRAPHY_TERMS, normal_equations
from cdplab.scans.registration.single import RegistrationError, register
from cdplab.scans.registration.views import Placement, bumps, centres, resample
from cdplab.seeds import Seed


def rms_error(template, scans, seed, **scene):
    image, geometry = photograph(template, scans, seed, **scene)
    return np.sqrt(np.mean(geometry.errors(register(template, image).placement) ** 2))


def clean(template, k, quiet=QUIET_SYMBOLS):
    return np.where(enlarge(np.pad(template, quiet), k), 40, 220).astype(np.uint8)


def shifted(image, x, y):
    move = np.array([[1.0, 0, x], [0, 1, y]])
    return cv2.warpAffine(
        image, move, image.shape[::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
    )


@pytest.mark.parametrize(
    ("printer", "scanner"),
    [
        ("indigo5500", "v850-2400"),
        ("indigo5500", "v850-6400"),
        ("indigo5500", "phone"),
        ("phaser6500", "v850-2400"),
        ("phaser6500", "phone"),
    ],
)
def test_a_wrinkled_photo_of_a_noisy_print_registers(printer, scanner):
    template, scans = printed(64, 1, printer, scanner)
    assert max(rms_error(template, scans, seed) for seed in range(3)) < 0.15


@pytest.mark.parametrize(
    ("shape", "k", "ink_density"),
    [(21, 5, 0.5), (32, 18, 0.5), ((40, 90), 3, 0.5), (64, 3, 0.2), (64, 3, 0.8), (228, 2, 0.5)],
)
def test_any_size_scale_and_density(shape, k, ink_density):
    template = random_template(shape, 2, ink_density)
    scans = Scans(cv2.GaussianBlur(clean(template, k), (0, 0), 0.3 * k)[None], k)
    assert rms_error(template, scans, 2) < 0.1


@pytest.mark.parametrize(
    "scene",
    [{"field": 8}, {"quiet": 0, "tilt": 0.03}, {"tilt": 0.16, "field": 2.8}, {"wave": 1.0}],
    ids=["small in clutter", "no quiet zone", "steep", "deep wrinkles"],
)
def test_hard_scenes(scene):
    assert rms_error(*printed(64, 1), 3, **scene) < 0.15


@pytest.mark.parametrize("wrong", [0.05, 0.25])
def test_a_reprinted_fake_registers(wrong):
    assert max(rms_error(*printed(64, 4, wrong=wrong), seed) for seed in range(3)) < 0.35


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_right_angles_give_back_the_same_pixels(turns, mirrored):
    template = random_template((40, 56), 5)
    image = np.rot90(clean(template, 3).T if mirrored else clean(template, 3), turns)
    difference = register(template, image).pixels.astype(int) - clean(template, 3, 0)
    assert np.abs(difference).max() <= 9  # of a contrast of 180


@pytest.mark.parametrize("scanner", ["v850-2400", "v850-6400", "phone"])
def test_an_aligned_scan_keeps_its_pixels(scanner):
    template = random_template(64, 6)
    scans = print_and_scan(
        template[None], load_printer("indigo5500"), load_scanner(scanner), [Seed(6)]
    )
    for asked in (None, scans.px_per_symbol):
        found = register(template, scans.pixels[0], asked)
        np.testing.assert_array_equal(found.pixels, scans.pixels[0])
        assert (found.px_per_symbol, found.resampled) == (scans.px_per_symbol, False)
    assert register(template, scans.pixels[0], 2).pixels.shape == (128, 128)


@pytest.mark.parametrize(("shift", "refine"), [(0.25, True), (0.6, False), (-0.7, False)])
def test_a_shift_is_corrected_when_large_or_on_request(shift, refine):
    template, scans = printed(64, 1)
    found = register(template, shifted(cropped(scans), 3 * shift, 0), refine=refine)
    assert found.resampled
    centre = found.placement.positions((1, 1)).ravel() / 3
    np.testing.assert_allclose(centre, [32 + shift, 32], atol=0.05)


def test_a_slight_turn_of_a_cropped_scan_is_corrected():
    template, scans = printed(64, 1)
    turn = cv2.getRotationMatrix2D((95.5, 95.5), 1.2, 1)
    image = cv2.warpAffine(cropped(scans), turn, (192, 192), borderMode=cv2.BORDER_REPLICATE)
    homography = register(template, image).placement.homography
    assert np.degrees(homography[0, 1] / homography[0, 0]) == pytest.approx(1.2, abs=0.15)


def test_grey_levels_and_bit_depth_are_kept():
    template, scans = printed(64, 1)
    image = scans.pixels[0].astype(np.uint16) * 100 + 9000
    turn = cv2.getRotationMatrix2D((120, 120), 30, 1.5)
    turn[:, 2] += 100
    larger = cv2.warpAffine(image, turn, (440, 440), None, cv2.INTER_LANCZOS4, cv2.BORDER_REPLICATE)
    found, expected = register(template, larger, 3), cropped(scans) * 100.0 + 9000
    assert found.pixels.dtype == np.uint16
    assert found.native_px_per_symbol == pytest.approx(4.5, abs=0.02)
    assert found.pixels.mean() == pytest.approx(expected.mean(), rel=0.003)
    assert found.pixels.std() == pytest.approx(expected.std(), rel=0.03)


@pytest.mark.parametrize(
    ("cycles_per_output_px", "least", "most"), [(0.25, 0.95, 1.05), (0.8, 0, 0.03)]
)
def test_shrinking_keeps_detail_and_does_not_alias(cycles_per_output_px, least, most):
    wave = np.sin(2 * np.pi * cycles_per_output_px * np.arange(400) / 3.5)
    image = np.tile(128 + 100 * wave, (400, 1)).round().astype(np.uint8)
    placement = Placement((50, 50), np.array([[7, 0, 20.3], [0, 7, 20], [0, 0, 1]]))
    gain = resample(image, placement, 2)[:, 4:-4].std() / image.std()
    assert least <= gain <= most


@pytest.mark.parametrize("symbols", [21, 64])
def test_another_code_is_never_found(symbols):
    template, scans = printed(symbols, 1)
    for seed, image in enumerate([cropped(scans), photograph(template, scans, 0)[0]] * 2):
        with pytest.raises(RegistrationError, match="not found"):
            register(random_template(symbols, 100 + seed), image)


@pytest.mark.parametrize(
    "image",
    [
        np.full((192, 192), 200, np.uint8),
        np.random.default_rng(0).integers(0, 256, (192, 192), np.uint8),
        np.random.default_rng(0).integers(0, 65536, (60, 3000), np.uint16),
        np.tile(np.arange(192, dtype=np.uint8), (192, 1)),
        np.pad(np.zeros((100, 100), np.uint8), 40, constant_values=255),
    ],
    ids=["blank", "noise", "a strip of noise", "a ramp", "a black square"],
)
def test_an_image_without_a_code(image):
    with pytest.raises(RegistrationError, match="not found"):
        register(random_template(64, 1), image)


@pytest.mark.parametrize("aligned", [False, True])
@pytest.mark.parametrize(
    "part", [np.s_[:36, :36], np.s_[70:110, 60:100], np.s_[:, -9:], np.s_[96:, :]]
)
def test_a_code_that_is_partly_another_is_refused(part, aligned):
    template, scans = printed(64, 1)
    image = cropped(scans)
    image[part] = cropped(printed(64, 2)[1])[part]
    with pytest.raises(RegistrationError):
        register(template, image if aligned else np.pad(image, 20, constant_values=230))


@pytest.mark.parametrize("symbols_lost", [2, 6, 20])
def test_a_code_cut_by_the_edge_is_refused(symbols_lost):
    template, scans = printed(64, 1)
    with pytest.raises(RegistrationError, match="cut off" if symbols_lost < 10 else None):
        register(template, scans.pixels[0, :, 3 * (QUIET_SYMBOLS + symbols_lost) :])


def test_a_torn_code_is_not_bent_into_a_match():
    template, scans = printed(64, 1)
    image = scans.pixels[0].copy()
    image[150:] = np.roll(image[150:], 12, axis=1)
    with pytest.raises(RegistrationError):
        register(template, image)


def test_a_capture_too_small_or_too_blurred_is_refused():
    template, scans = printed(64, 1)
    small = cv2.resize(scans.pixels[0], (56, 56), interpolation=cv2.INTER_AREA)
    for image in (small[:40, :40], np.pad(small, 20, mode="edge")):
        with pytest.raises(RegistrationError, match="too small"):
            register(template, image)
    with pytest.raises(RegistrationError, match=r"blurred|too poor"):
        register(template, cv2.GaussianBlur(scans.pixels[0], (0, 0), 9))


@pytest.mark.parametrize(
    ("template", "image", "px_per_symbol", "message"),
    [
        (np.zeros((32, 32), bool), np.eye(64, dtype=np.uint8), None, "blank"),
        (np.eye(4, dtype=bool), np.eye(64, dtype=np.uint8), None, "at least 8"),
        (np.eye(32), np.eye(64, dtype=np.uint8), None, "boolean"),
        (np.eye(32, dtype=bool), np.eye(64), None, "uint8 or uint16"),
        (np.eye(32, dtype=bool), np.eye(64, dtype=np.uint8), 0, "1 to 256"),
        (np.eye(32, dtype=bool), np.eye(64, dtype=np.uint8), 10**6, "1 to 256"),
    ],
)
def test_a_mistake_is_not_blamed_on_the_capture(template, image, px_per_symbol, message):
    with pytest.raises(CdplabError, match=message) as failure:
        register(template, image, px_per_symbol)
    assert not isinstance(failure.value, RegistrationError)


@st.composite
def scenes(draw):
    """A template, and its image at any turn, mirroring, scale, shift, tone and bit depth."""
    shape = draw(st.integers(28, 48)), draw(st.integers(28, 48))
    template = random_template(shape, draw(st.integers(0, 999)), draw(st.floats(0.35, 0.65)))
    angle, scale = draw(st.floats(0, 2 * np.pi)), draw(st.floats(1.5, 5))
    side = round(1.9 * max(shape) * scale)
    centre = side / 2 + scale * np.array([draw(st.floats(-5, 5)) for _ in "xy"])
    cos, sin, mirror = np.cos(angle), np.sin(angle), draw(st.sampled_from([1, -1]))
    linear = np.array([[mirror * cos, mirror * sin], [-sin, cos]]) / scale
    shift = np.divide(shape[::-1], 2) - linear @ centre
    geometry = Geometry(np.vstack([np.column_stack([linear, shift]), [0, 0, 1]]))
    paper = cv2.GaussianBlur(clean(template, 4) / np.float32(255), (0, 0), 1.2)
    grey = geometry.render(paper, 4, (side, side), QUIET_SYMBOLS).clip(0, 1)
    toned = draw(st.floats(0, 0.2)) + draw(st.floats(0.3, 0.8)) * grey ** draw(st.floats(0.5, 2))
    depth = draw(st.sampled_from([np.uint8, np.uint16]))
    return template, np.rint(toned * np.iinfo(depth).max).astype(depth), geometry


@settings(max_examples=25, derandomize=True, deadline=None)
@given(scenes())
def test_any_pose_and_tone_is_recovered(scene):
    template, image, geometry = scene
    found = register(template, image)
    assert geometry.errors(found.placement).max() < 0.15
    assert found.pixels.dtype == image.dtype


@settings(max_examples=5, derandomize=True, deadline=None)
@given(scenes(), st.integers(1000, 1999))
def test_another_template_is_refused_in_any_pose_and_tone(scene, seed):
    template, image, _ = scene
    with pytest.raises(RegistrationError):
        register(random_template(template.shape, seed), image)


@pytest.mark.parametrize("count", [0, 4, 13])
def test_the_normal_equations_are_those_of_the_full_design_matrix(count):
    shape, grid = (20, 30), (40, 60)
    *slopes, target = np.random.default_rng(0).normal(size=(3, *grid))
    y, x = ((centres(n) - 0.5) * side / 30 for n, side in zip(grid, shape, strict=True))
    columns = np.zeros((8, *grid))
    for parameter, axis, y_power, x_power in HOMOGRAPHY_TERMS:
        columns[parameter] += slopes[axis] * np.outer(y**y_power, x**x_power)
    warps = np.einsum("ayx,yi,xj->aijyx", slopes, bumps(40, count), bumps(60, count))
    design = np.vstack([columns.reshape(8, -1), warps.reshape(-1, target.size)])
    weights = np.array([slopes[0] ** 2, slopes[0] * slopes[1], slopes[1] ** 2])
    matrix, vector = normal_equations(shape, weights, slopes * target, count)
    np.testing.assert_allclose(matrix, design @ design.T, atol=1e-9)
    np.testing.assert_allclose(vector, design @ target.ravel(), atol=1e-9)


def test_resampling_in_tiles_leaves_no_seams(monkeypatch):
    template, scans = printed(64, 0)
    image, _ = photograph(template, scans, 0)
    whole = register(template, image, 3)
    monkeypatch.setattr(views, "TILE_PX", 50)
    np.testing.assert_allclose(resample(image, whole.placement, 3), 1.0 * whole.pixels, atol=1)


def test_a_code_longer_than_opencv_can_remap_is_resampled():
    levels = np.random.default_rng(0).integers(50, 200, 1024, np.uint8)
    image = np.tile(levels.repeat(33), (33, 1))
    read = resample(image, Placement((1, 1024), np.diag([33, 33, 1.0])), 5)
    np.testing.assert_allclose(read[2, 2::5], 1.0 * levels, atol=4)
