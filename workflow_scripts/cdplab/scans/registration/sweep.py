"""The last resort, for a code with no clear outline: every position, scale and rotation."""

import itertools

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdplab.images import Floats, Patterns
from cdplab.scans.registration.guesses import Guess
from cdplab.scans.registration.placement import Placement
from cdplab.scans.registration.sampling import Pyramid
from cdplab.scans.registration.texture import blur, even_contrast, ideal_view, local_mean

CODE_PX = 24  # the image is shrunk until the code's shorter side would be this long,
DISC_PX = 21  # and a disc from the middle of the code is slid over it
SWEPT_CELLS = 12
ROTATIONS = 48
SCALE_STEP = 1.12
MAX_IMAGE_SIDES = 4.5  # in sides of the code
STRETCH = 1.18


def sweep(template: Patterns, pyramid: Pyramid) -> list[Guess]:
    """The best placement at each scale."""
    shape = (template.shape[0], template.shape[1])
    poses = _poses(min(shape) / CODE_PX)
    y, x = np.mgrid[:DISC_PX, :DISC_PX] - DISC_PX // 2
    disc = np.hypot(x, y) <= DISC_PX / 2
    discs = _discs(template, poses, np.stack([x[disc], y[disc]]))

    guesses, image_shape = [], np.array(pyramid.image.shape)
    smallest_px = max(0.8 * min(shape), np.sqrt(image_shape.prod()) / MAX_IMAGE_SIDES)
    side_px = float(image_shape.min())
    while side_px >= smallest_px:
        rows, columns = (image_shape * CODE_PX / side_px).round().astype(int)
        halvings = int(np.clip(np.log2(side_px / CODE_PX / 2), 0, pyramid.depth - 1))
        source = pyramid.level(halvings).astype(np.float32)
        small = _pattern(cv2.resize(source, (columns, rows), interpolation=cv2.INTER_AREA))
        windows = sliding_window_view(small, disc.shape)[:, :, disc]
        windows /= np.linalg.norm(windows, axis=-1, keepdims=True) + 1e-6
        scores = (windows.reshape(-1, disc.sum()) @ discs.T).reshape(*windows.shape[:2], -1)
        row, column, pose = np.unravel_index(scores.argmax(), scores.shape)

        linear = np.linalg.inv(poses[pose])
        origin = np.add([column, row], DISC_PX / 2) - linear @ shape[::-1] / 2
        zoom = np.divide(source.shape[::-1], (columns, rows)) * 2**halvings
        homography = np.vstack([np.column_stack([linear, origin]) * zoom[:, None], [0, 0, 1]])
        placement = Placement(shape, homography)
        guesses.append(Guess(placement, SWEPT_CELLS, float(scores.max()), placement.corners))
        side_px /= SCALE_STEP
    return guesses


def _poses(symbols_per_px: float) -> Floats:
    """(n, 2, 2): from steps in the shrunk image to steps in the template."""
    squeeze = np.diag([STRETCH**0.5, STRETCH**-0.5])
    stretches = [np.eye(2)] + [_turn(a) @ squeeze @ _turn(-a) for a in np.arange(4) * np.pi / 4]
    turns = [_turn(angle) for angle in np.arange(ROTATIONS) * 2 * np.pi / ROTATIONS]
    choices = itertools.product(stretches, (np.eye(2), np.diag([-1.0, 1])), turns)
    return symbols_per_px * np.array([stretch @ flip @ turn for stretch, flip, turn in choices])


def _discs(template: Patterns, poses: Floats, offsets: Floats) -> Floats:
    """The middle of the template in each pose, as rows of unit length."""
    rows, columns = (round(n * CODE_PX / min(template.shape)) for n in template.shape)
    small = _pattern(ideal_view(template, (rows, columns)))
    steps = poses @ offsets * CODE_PX / min(template.shape)
    x, y = (steps[:, axis] + (n - 1) / 2 for axis, n in enumerate((columns, rows)))
    discs = cv2.remap(
        small,
        x.astype(np.float32),
        y.astype(np.float32),
        cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REFLECT,
    )
    return discs / (np.linalg.norm(discs, axis=1, keepdims=True) + 1e-6)


def _pattern(levels: cv2.typing.MatLike) -> Floats:
    smooth = blur(np.asarray(levels, np.float32), 0.7)
    # A median doesn't carry the surroundings across the code's edge, as a mean would.
    shading = local_mean(np.asarray(cv2.medianBlur(smooth, 5), np.float32), 3)
    return even_contrast(smooth - shading, 3, floor_share=0.001)


def _turn(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
