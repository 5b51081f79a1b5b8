import numpy as np
import pytest
import torch

from cdplab.channel.noise import Noise
from cdplab.channel.printer import print_dots
from cdplab.channel.scanner import scan_paper
from cdplab.channel.simulate import with_gradients
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.seeds import Seed

PRINTER = load_printer("indigo5500", mottle_sd=0.2, mottle_size_um=60)
# Low contrast leaves most pixels unclipped, so that they have a slope to check.
SCANNER = load_scanner("v850-2400", gain=0.6)
PRINTS, RUNS, SCANS = (Noise([Seed(2).child(name, 0), Seed(2).child(name, 1)]) for name in "prs")
DOTS = torch.from_numpy(np.random.default_rng(0).random((2, 5, 6)))
WEIGHTS = torch.from_numpy(np.random.default_rng(1).standard_normal((2, 15, 18)))


def continuous_settings(device):
    """Resolutions set the sizes of grids, so they have no slope."""
    settings = device.model_dump()
    return [k for k, v in settings.items() if isinstance(v, float) and "resolution" not in k]


def loss(dots=DOTS, printer=PRINTER, scanner=SCANNER):
    return (scan_paper(print_dots(dots, printer, PRINTS, RUNS), scanner, SCANS, 1) * WEIGHTS).sum()


def test_gradient_of_the_dots_matches_finite_differences():
    assert torch.autograd.gradcheck(loss, DOTS.clone().requires_grad_(), rtol=1e-4)


@pytest.mark.parametrize(
    ("device", "setting"),
    [(d, setting) for d in (PRINTER, SCANNER) for setting in continuous_settings(d)],
    ids=lambda value: getattr(value, "kind", value),
)
def test_gradient_of_each_setting_matches_finite_differences(device, setting):
    # All at once, since an in-place step can be safe for one tensor and not for two.
    tracked, tensors = with_gradients(device, *continuous_settings(device))
    loss(DOTS.clone().requires_grad_(), **{device.kind: tracked}).backward()

    value = getattr(device, setting)
    step = 1e-6 * max(value, 0.01)
    above, below = (
        loss(**{device.kind: device.model_copy(update={setting: value + change})})
        for change in (step, -step)
    )
    slope = float(above - below) / (2 * step)
    assert abs(slope) > 1e-5
    assert float(tensors[setting].grad) == pytest.approx(slope, rel=1e-3)


def test_a_step_that_is_switched_off_still_has_a_gradient():
    printer, mottle = with_gradients(load_printer("indigo5500", mottle_sd=0), "mottle_sd")
    scanner, sharpen = with_gradients(load_scanner("v850-2400", sharpen=0), "sharpen")
    loss(printer=printer, scanner=scanner).backward()
    assert abs(float(mottle["mottle_sd"].grad)) > 1e-5
    assert abs(float(sharpen["sharpen"].grad)) > 1e-5


def test_gradients_stay_finite_in_float32_on_ink_that_absorbs_everything():
    printer = load_printer("indigo5500", ink_absorption=1, softness=0.005)
    dots = torch.ones(2, 5, 6, requires_grad=True)
    loss(dots, printer).backward()
    assert dots.grad.isfinite().all()
