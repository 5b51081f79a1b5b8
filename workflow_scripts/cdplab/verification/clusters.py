"""Wrong symbols that lie together, as no forger's do: damage that nothing else has noticed."""

from collections.abc import Iterator

import cv2
import numpy as np

from cdplab.images import Floats, Patterns

STRIP_SYMBOLS, STRIP_ANGLES = 4, 60
SQUARE_SHARES = 0.1, 0.2, 0.4
MOST_CLUSTERS = 3
LEAST_CROWDING = 4.0
# Scattered errors give under 10, in the best of all the strips and squares.
LEAST_SURPRISE_NATS = 11.0


def clusters(suspicion: Floats) -> Patterns:
    """The strips and squares that hold far more than their share of the suspect symbols."""
    found = np.zeros(suspicion.shape, bool)
    for _ in range(MOST_CLUSTERS):
        errors = np.where(found, 0, suspicion).astype(np.float32)
        surprise, region = max(
            ((_surprise(errors, region), region) for region in _densest_regions(errors)),
            key=lambda candidate: candidate[0],
        )
        if surprise < LEAST_SURPRISE_NATS:
            break
        found |= region
    return found


def _densest_regions(errors: Floats) -> Iterator[Patterns]:
    y, x = np.indices(errors.shape)
    for angle in np.linspace(0, np.pi, STRIP_ANGLES, endpoint=False):
        across = x * np.cos(angle) + y * np.sin(angle)
        lanes = np.rint(across - across.min()).astype(int)
        sums = np.convolve(np.bincount(lanes.ravel(), errors.ravel()), np.ones(STRIP_SYMBOLS))
        yield (lanes <= sums.argmax()) & (lanes > sums.argmax() - STRIP_SYMBOLS)
    for share in SQUARE_SHARES:
        half = round(share * min(errors.shape) / 2)
        means = cv2.blur(errors, (2 * half + 1,) * 2, borderType=cv2.BORDER_CONSTANT)
        row, column = np.unravel_index(means.argmax(), errors.shape)
        yield (np.abs(y - row) <= half) & (np.abs(x - column) <= half)


def _surprise(errors: Floats, region: Patterns) -> float:
    """The log-likelihood ratio of two rates of errors to one: Kulldorff's scan statistic."""
    inside, total, share = float(errors[region].sum()), float(errors.sum()), float(region.mean())
    outside = total - inside + 1e-6
    if not inside or inside / share < LEAST_CROWDING * outside / (1 - share):
        return 0.0
    counts, expected = np.array([inside, outside]), total * np.array([share, 1 - share])
    return float(counts @ np.log(counts / expected))
