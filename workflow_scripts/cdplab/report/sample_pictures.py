"""A corner of one test code, at each step from template to fake."""

import textwrap
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from cdplab.images import Floats, Patterns, enlarge, grey
from cdplab.report.style import COLOURS, Plot
from cdplab.storage.image_sets import ImageSet

CORNER_SYMBOLS = 24
PANEL_INCHES = 1.75
INK_ADDED, INK_LOST = COLOURS[1], COLOURS[5]


@dataclass(frozen=True)
class Sample:
    """One code under one attack. `fakes` is by the printer that reprinted it."""

    printer: str
    attack: str
    template: ImageSet
    original: ImageSet
    estimate: ImageSet
    fakes: dict[str, ImageSet]


def attack_picture(samples: list[Sample]) -> Plot:
    """A row for each attack on one printer's original."""
    printer, columns = samples[0].printer, 3 + len(samples[0].fakes)
    figure = Figure(
        (PANEL_INCHES * columns, PANEL_INCHES * len(samples) + 0.35), layout="constrained"
    )
    grid = figure.subplots(len(samples), columns, squeeze=False)
    for row, sample in zip(grid, samples, strict=True):
        images = {
            "Template": _corner(sample.template),
            f"Original on {printer}": _corner(sample.original),
            "Estimate": _marked(_corner(sample.estimate) == 0, _corner(sample.template) == 0),
        } | {f"Fake on {name}": _corner(fake) for name, fake in sample.fakes.items()}
        for panel, (title, image) in zip(row, images.items(), strict=True):
            _show(panel, image, title if sample is samples[0] else "")
        row[0].set_ylabel(sample.attack)
    return Plot(
        f"codes_{printer}",
        figure,
        f"A corner of one test code from {printer}, through each attack. In the estimates, orange "
        "is ink that the attacker added and blue is ink that the attacker lost.",
    )


def tuple_picture(samples: list[Sample]) -> Plot:
    """One template with all its originals, and all their fakes by one attack."""
    columns = 2 + len(samples[0].fakes)
    figure = Figure(
        (PANEL_INCHES * columns, (PANEL_INCHES + 0.3) * len(samples)), layout="constrained"
    )
    grid = figure.subplots(len(samples), columns, squeeze=False)
    for row, sample in zip(grid, samples, strict=True):
        images = {"Template\n": sample.template, f"Original\n{sample.printer}": sample.original}
        images |= {f"Its fake\non {name}": fake for name, fake in sample.fakes.items()}
        for panel, (title, image) in zip(row, images.items(), strict=True):
            _show(panel, _corner(image), title)
    caption = f"One tuple: a template, its originals, and their {samples[0].attack} fakes."
    return Plot("tuple", figure, caption)


def original_picture(sample: Sample) -> Figure:
    """A whole template beside its scan."""
    figure = Figure((7, 3.7), layout="constrained")
    images = {"Template": sample.template, f"Printed on {sample.printer}": sample.original}
    for panel, (title, image) in zip(figure.subplots(1, 2), images.items(), strict=True):
        _show(panel, grey(image.images[0]), title)
    return figure


def _corner(images: ImageSet) -> Floats:
    side = CORNER_SYMBOLS * images.px_per_symbol
    return grey(images.images[0, :side, :side])


def _marked(estimate: Patterns, template: Patterns) -> Floats:
    template = enlarge(template, len(estimate) // len(template))
    picture = np.where(estimate[..., None], np.zeros(3), np.ones(3))
    picture[estimate & ~template] = to_rgb(INK_ADDED)
    picture[~estimate & template] = to_rgb(INK_LOST)
    return picture


def _show(panel: Axes, image: Floats, title: str) -> None:
    panel.imshow(
        image, cmap="gray", vmin=0, vmax=1, interpolation="nearest" if len(image) < 400 else "auto"
    )
    panel.set(xticks=[], yticks=[])
    panel.set_title(
        title if "\n" in title else textwrap.fill(title, 24, break_on_hyphens=False), fontsize=9
    )
    panel.spines[:].set_visible(True)
