"""Calibration with every stage cut short, for tests of what it writes rather than of its fit."""

from contextlib import contextmanager

import pytest

from cdplab.calibration import checks, fit, least_squares


@contextmanager
def brief_calibration():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fit, "FULL", (fit.Stage(2, 2_000, 2),))
        patch.setattr(fit, "STARTS", fit.STARTS[:1])
        patch.setattr(least_squares, "STEPS_PER_DESCENT", 1)
        patch.setattr(checks, "SIMULATED_PRINTS", 8)
        patch.setattr(checks, "MOST_COPIES", 4)
        brief = checks.TRAINING.model_copy(update={"steps_per_epoch": 2})
        patch.setattr(checks, "TRAINING", brief)
        yield
