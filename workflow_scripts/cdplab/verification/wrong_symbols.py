"""Fakes made of real scans. To a verifier, a fake is a faithful print of a slightly wrong template,
and so is an original that is shown with such a template."""

from dataclasses import replace

import cv2
import numpy as np

from cdplab.images import Patterns
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture


def most_isolated(
    template: Patterns, share: float, seed: Seed, inked: bool | None = None
) -> Patterns:
    """The symbols that are least like their neighbours, which a forger misreads first.

    `inked` takes those of one colour alone.
    """
    ink = template.astype(np.float32)
    unlike = np.abs(ink - cv2.boxFilter(ink, -1, (3, 3)))
    if inked is not None:
        unlike[template != inked] = -1
    # Only ties are broken: one more unlike neighbour adds a ninth.
    order = np.argsort(-unlike - seed.generator().random(ink.shape) / 10, axis=None)
    chosen = np.zeros(template.shape, bool)
    chosen.flat[order[: max(1, round(share * template.size))]] = True
    return chosen


def with_wrong_symbols(
    capture: Capture, share: float, seed: Seed, inked: bool | None = None
) -> Capture:
    wrong = most_isolated(capture.template, share, seed, inked)
    return replace(capture, template=capture.template ^ wrong)
