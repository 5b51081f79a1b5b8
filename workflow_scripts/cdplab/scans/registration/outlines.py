"""Quadrilaterals that may be a code: dark patches on lighter paper, at every scale."""

from collections.abc import Iterator

import cv2
import numpy as np

from cdplab.images import Floats, Pixels
from cdplab.scans.registration.sampling import Pyramid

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


def outlines(pyramid: Pyramid, shape: tuple[int, ...]) -> Iterator[list[Floats]]:
    """For each level of the pyramid, coarsest first, the (4, 2) corners that are new at it."""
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
