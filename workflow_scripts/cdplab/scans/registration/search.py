"""Rough placements of a code in an image.

Outlines are dark quadrilaterals on lighter paper, at every scale. Each is compared with a thumbnail
of the template in its eight orientations. For a code with no clear outline, the last resort is a
sweep of every position, scale and rotation.
"""

import itertools
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cdplab.images import Floats, Patterns, Pixels
from cdplab.scans.registration.views import (
    Guess,
    Placement,
    Pyramid,
    Shape,
    blur,
    coarse_texture,
    even_contrast,
    floats,
    grid_for,
    ideal_view,
    local_mean,
    middle,
    rectangle,
    shrunk,
    unit_rows,
)

GUESS_CELLS = 20
THUMBNAIL_RIM = 10  # a tenth of each side is left off
PROMISING_CORRELATION = 0.5
MAX_TRIED = 4  # at each stage
MAX_SECOND_LOOKS = 40
SECOND_LOOK_CELLS = (40, 80)


def guesses(template: Patterns, pyramid: Pyramid) -> Iterator[Guess]:
    """Placements to try, the cheap and likely ones first."""
    shape, wanted = template.shape, thumbnail(template)
    seen: list[Guess] = []
    for level in outlines(pyramid, shape):
        ranked = _ranked(best_guess(pyramid, shape, wanted, corners) for corners in level)
        yield from (g for g in ranked[:MAX_TRIED] if g.correlation > PROMISING_CORRELATION)
        seen += ranked

    # A faint likeness, as of a fake or a mottled print, shows only over many more cells.
    seen = _ranked(seen)[:MAX_SECOND_LOOKS]
    for cells in SECOND_LOOK_CELLS:
        wanted = thumbnail(template, cells)
        closer = (best_guess(pyramid, shape, wanted, guess.outline, cells) for guess in seen)
        yield from _ranked(closer)[:MAX_TRIED]
        if cells >= max(shape):
            break
    yield from (g for g in seen[:MAX_TRIED] if g.correlation <= PROMISING_CORRELATION)
    yield from _ranked(_sweep(template, pyramid))[:MAX_TRIED]


def _ranked(guesses: Iterable[Guess | None]) -> list[Guess]:
    return sorted(filter(None, guesses), key=lambda guess: -guess.correlation)


def thumbnail(template: Patterns, cells: int = GUESS_CELLS) -> Floats:
    return coarse_texture(ideal_view(template, grid_for(template.shape, cells)))


def best_guess(
    pyramid: Pyramid,
    shape: Shape,
    wanted: Floats,
    corners: Floats,
    cells: int = GUESS_CELLS,
) -> Guess | None:
    """The orientation and small shift at which an outline is most like the thumbnail `wanted`."""
    views = oriented_views(pyramid, shape, corners, cells)
    if not views:
        return None
    slides = [_slide(view, wanted) for _, view in views]
    best = int(np.argmax([correlation for correlation, _ in slides]))
    correlation, shift = slides[best]
    placement = Placement.from_corners(shape, views[best][0])
    return Guess(placement.shifted(shift * shape[::-1]), 0.7 * cells, correlation, corners)


def oriented_views(
    pyramid: Pyramid, shape: Shape, corners: Floats, cells: int = GUESS_CELLS
) -> list[tuple[Floats, Floats]]:
    """Each order of an outline's corners, with the coarse texture that it gives."""
    grid = grid_for(shape, cells)
    views: list[tuple[Floats, Floats]] = []
    for transposed, order in enumerate((corners, corners[[0, 3, 2, 1]])):
        placement = Placement.from_corners(shape, order)
        if not placement.is_plausible():
            continue
        if transposed and views and shape[0] == shape[1]:
            view = views[0][1].T
        else:
            view = coarse_texture(pyramid.view(placement, grid))
        views += [
            (order, view),
            (order[[1, 0, 3, 2]], view[:, ::-1]),
            (order[[3, 2, 1, 0]], view[::-1]),
            (order[[2, 3, 0, 1]], view[::-1, ::-1]),
        ]
    return views


def _slide(view: Floats, wanted: Floats) -> tuple[float, Floats]:
    """The highest correlation over small shifts, and that shift as a share of the code's sides."""
    scores = cv2.matchTemplate(
        np.ascontiguousarray(view), middle(wanted, THUMBNAIL_RIM), cv2.TM_CCORR_NORMED
    )
    _, correlation, _, peak = cv2.minMaxLoc(scores)
    return correlation, (peak - np.array(scores.shape[::-1]) // 2) / view.shape[::-1]


# Outlines

MAX_SEARCHED_PX = 40_000_000
MIN_SIDE_PX = 12
MAX_OUTLINES_PER_LEVEL = 1500
NEIGHBOURHOOD_PX = 15
MIN_CONTRAST = 0.08  # of the paper's level nearby
MIN_FILL = 0.6
MAX_ELONGATION = 4
SAME_OUTLINE = 0.025  # of the side
# How far from the darkest level nearby to the lightest ink may lie, and the gap that is bridged.
_RECIPES = ((0.5, 1), (0.5, 3), (0.75, 1), (0.75, 3))


def outlines(pyramid: Pyramid, shape: Shape) -> Iterator[list[Floats]]:
    """Lists of (4, 2) corners: the image's own, then those new at each level, coarsest first."""
    yield [rectangle(pyramid.image.shape)]
    known = np.empty((0, 4, 2))
    for halvings in reversed(range(pyramid.depth)):
        scale = 2**halvings
        if pyramid.image.size / scale**2 > MAX_SEARCHED_PX:
            return
        # Half a pixel a symbol is too few, but lets the failure be explained.
        least_px = max(MIN_SIDE_PX, 0.5 * min(shape) / scale)
        elongation = MAX_ELONGATION * max(shape) / min(shape)
        fresh = []
        for contour in _patches(pyramid.level(halvings), least_px, elongation):
            corners = _quadrilateral(contour)
            if corners is None:
                continue
            corners *= scale
            side = np.linalg.norm(corners[0] - corners[2]) / np.sqrt(2)
            near = known[np.abs(known.mean(axis=1) - corners.mean(axis=0)).max(axis=1) < side]
            gaps = np.linalg.norm(near[:, :, None] - corners, axis=-1).min(axis=1).max(axis=1)
            if not (gaps < SAME_OUTLINE * side).any():
                known = np.concatenate([known, corners[None]])
                fresh.append(corners)
        yield fresh


def _patches(image: Pixels, least_px: float, elongation: float) -> list[cv2.typing.MatLike]:
    """The outer contours of compact dark patches, those most like a rectangle first."""
    window = np.ones((NEIGHBOURHOOD_PX, NEIGHBOURHOOD_PX), np.uint8)
    lightest, darkest = cv2.dilate(image, window), cv2.erode(image, window)
    distinct = image < cv2.addWeighted(lightest, 1 - MIN_CONTRAST, lightest, 0, 0)
    found = []
    for share, gap_px in _RECIPES:
        ink = distinct & (image < cv2.addWeighted(lightest, share, darkest, 1 - share, 0))
        joined = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_CLOSE, window[:gap_px, :gap_px])
        _, labels, boxes, _ = cv2.connectedComponentsWithStats(joined)
        for label in 1 + np.flatnonzero(np.asarray(boxes)[1:, 2:4].min(axis=1) >= least_px):
            left, top, width, height, _ = boxes[label].tolist()
            patch = labels[top : top + height, left : left + width] == label
            [contour], _ = cv2.findContours(
                patch.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top)
            )
            short, long = sorted(cv2.minAreaRect(contour)[1])
            if short + 1 >= least_px and long <= elongation * short:
                fill = cv2.contourArea(contour) / (short * long)
                if fill > MIN_FILL / 2:
                    found.append((fill, contour))
    found.sort(key=lambda each: -each[0])
    return [contour for _, contour in found[:MAX_OUTLINES_PER_LEVEL]]


def _quadrilateral(contour: cv2.typing.MatLike) -> Floats | None:
    """Four corners round a contour, if it fills them.

    Sides of the convex hull are dropped one at a time, by extending their neighbours until they
    meet. That restores corners which blur has rounded or which hold no ink.
    """
    pixel_corners = contour.reshape(-1, 1, 2) + np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    hull = cv2.convexHull(pixel_corners.reshape(-1, 2).astype(np.float32))
    hull = cv2.approxPolyDP(hull, 0.002 * cv2.arcLength(hull, True), True)
    points = [complex(x, y) for x, y in hull.reshape(-1, 2).tolist()]
    while len(points) > 4:
        options = []
        for last in range(len(points)):
            a, b, c, d = (points[last - back] for back in (3, 2, 1, 0))
            turn = _cross(b - a, d - c)
            if turn and (extension := _cross(c - b, d - c) / turn) >= 0:
                meeting = b + extension * (b - a)
                options.append((abs(_cross(meeting - b, c - b)), last, meeting))
        if not options:
            return None
        _, last, meeting = min(options, key=lambda option: option[0])
        points[last - 2] = meeting
        del points[last - 1]
    corners = np.array([(point.real, point.imag) for point in points])
    if len(points) < 4:
        return None
    filled = cv2.contourArea(contour) >= MIN_FILL * cv2.contourArea(corners.astype(np.float32))
    return corners if filled else None


def _cross(a: complex, b: complex) -> float:
    return a.real * b.imag - a.imag * b.real


# The sweep

CODE_PX = 24  # the image is shrunk until the code's shorter side would be this long,
DISC_PX = 21  # and a disc from the middle of the code is slid over it
SWEPT_CELLS = 12
ROTATIONS = 48
SCALE_STEP = 1.12
MAX_IMAGE_SIDES = 4.5  # in sides of the code
STRETCH = 1.18


def _sweep(template: Patterns, pyramid: Pyramid) -> list[Guess]:
    """The best placement at each scale."""
    shape = template.shape
    poses = _poses(min(shape) / CODE_PX)
    y, x = np.mgrid[:DISC_PX, :DISC_PX] - DISC_PX // 2
    disc = np.hypot(x, y) <= DISC_PX / 2
    discs = _discs(template, poses, np.stack([x[disc], y[disc]]))

    best, image_shape = [], np.array(pyramid.image.shape)
    smallest_px = max(0.8 * min(shape), np.sqrt(image_shape.prod()) / MAX_IMAGE_SIDES)
    side_px = float(image_shape.min())
    while side_px >= smallest_px:
        rows, columns = (image_shape * CODE_PX / side_px).round().astype(int)
        halvings = int(np.clip(np.log2(side_px / CODE_PX / 2), 0, pyramid.depth - 1))
        source = pyramid.level(halvings)
        small = _pattern(shrunk(source, (rows, columns)))
        windows = unit_rows(sliding_window_view(small, disc.shape)[:, :, disc])
        scores = (windows.reshape(-1, disc.sum()) @ discs.T).reshape(*windows.shape[:2], -1)
        row, column, pose = np.unravel_index(scores.argmax(), scores.shape)

        linear = np.linalg.inv(poses[pose])
        origin = np.add([column, row], DISC_PX / 2) - linear @ shape[::-1] / 2
        zoom = np.divide(source.shape[::-1], (columns, rows)) * 2**halvings
        homography = np.vstack([np.column_stack([linear, origin]) * zoom[:, None], [0, 0, 1]])
        placement = Placement(shape, homography)
        best.append(Guess(placement, SWEPT_CELLS, float(scores.max()), placement.corners))
        side_px /= SCALE_STEP
    return best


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
    x, y = (floats(steps[:, axis] + (n - 1) / 2) for axis, n in enumerate((columns, rows)))
    return unit_rows(floats(cv2.remap(small, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)))


def _pattern(levels: Floats) -> Floats:
    smooth = blur(levels, 0.7)
    # A median doesn't carry the surroundings across the code's edge, as a mean would.
    shading = local_mean(floats(cv2.medianBlur(smooth, 5)), 3)
    return even_contrast(smooth - shading, 3, floor_share=0.001)


def _turn(angle: float) -> Floats:
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
