"""A corner of one test code, at each step from template to fake."""

import textwrap
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from cdplab.images import Floats, Patterns, cell_means, enlarge, grey
from cdplab.report.style import COLOURS, Plot, styled
from cdplab.storage.image_sets import ImageSet

CORNER_SYMBOLS = 24
PANEL_INCHES = 1.75
INK_ADDED, INK_LOST = COLOURS[1], COLOURS[5]


@dataclass(frozen=True)
class Specimen:
    """One code under one attack. `fakes` is by the printer that reprinted it."""

    printer: str
    attack: str
    template: ImageSet
    original: ImageSet
    estimate: ImageSet | None
    """Real fakes come without one."""
    fakes: dict[str, ImageSet]

    def cut_to(self, symbols: int) -> "Specimen":
        def cut(images: ImageSet) -> ImageSet:
            side = symbols * images.px_per_symbol
            return replace(images, images=images.images[:, :side, :side])

        return replace(
            self,
            template=cut(self.template),
            original=cut(self.original),
            estimate=self.estimate and cut(self.estimate),
            fakes={name: cut(fake) for name, fake in self.fakes.items()},
        )


@styled()
def attack_picture(samples: list[Specimen]) -> Plot:
    """A row for each attack on one printer's original."""
    printer, columns = samples[0].printer, 3 + max(len(sample.fakes) for sample in samples)
    figure = Figure(
        (PANEL_INCHES * columns, (PANEL_INCHES + 0.15) * len(samples) + 0.2), layout="constrained"
    )
    grid = figure.subplots(len(samples), columns, squeeze=False)
    for row, sample in zip(grid, samples, strict=True):
        template = _corner(sample.template)
        images = {"Template": template, f"Original on {printer}": _corner(sample.original)}
        if sample.estimate:
            images["Estimate"] = _marked(_corner(sample.estimate) == 0, template == 0)
        images |= {f"Fake on {name}": _corner(fake) for name, fake in sample.fakes.items()}
        for panel, (title, image) in zip(row, images.items(), strict=False):
            _show(panel, image, title if sample is samples[0] or "Fake" in title else "")
        for panel in row[len(images) :]:
            panel.remove()
        row[0].set_ylabel(sample.attack)
    return Plot(
        f"codes_{printer}",
        figure,
        f"A corner of one test code from {printer}, through each attack. In the estimates, orange "
        "is ink that the attacker added and blue is ink that the attacker lost.",
    )


@styled()
def tuple_picture(samples: list[Specimen]) -> Plot:
    """One template with all its originals, and all their fakes by one attack."""
    columns = 2 + max(len(sample.fakes) for sample in samples)
    figure = Figure(
        (PANEL_INCHES * columns, (PANEL_INCHES + 0.3) * len(samples)), layout="constrained"
    )
    grid = figure.subplots(len(samples), columns, squeeze=False)
    for row, sample in zip(grid, samples, strict=True):
        images = {"Template\n": sample.template, f"Original\n{sample.printer}": sample.original}
        images |= {f"Its fake\non {name}": fake for name, fake in sample.fakes.items()}
        for panel, (title, image) in zip(row, images.items(), strict=False):
            _show(panel, _corner(image), title)
    caption = f"One tuple: a template, its originals, and their {samples[0].attack} fakes."
    return Plot("tuple", figure, caption)


@styled()
def map_picture(name: str, sample: Specimen, maps: list[Floats]) -> Plot:
    """`maps` holds the suspicion of each symbol of the original, then of the first fake."""
    assert sample.estimate is not None
    figure = Figure((9, 3.2), layout="constrained")
    *probes, truth = figure.subplots(1, 3)
    for panel, title, suspicion in zip(
        probes, ["Original", f"{sample.attack} fake"], maps, strict=True
    ):
        _show(panel, suspicion, title, "Oranges")
    wrong = cell_means(sample.estimate.patterns[0], sample.estimate.px_per_symbol)
    _show(truth, np.abs(wrong - sample.template.patterns[0]), "The forger's errors", "Oranges")
    figure.colorbar(probes[0].images[0], ax=figure.axes, label="Probability of a wrong symbol")
    caption = f"Where {name} finds fault with one code, beside where the fake really is wrong."
    return Plot("map", figure, caption)


@styled()
def original_picture(sample: Specimen) -> Figure:
    """A template beside its scan."""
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


def _show(panel: Axes, image: Floats, title: str, colours: str = "gray") -> None:
    panel.imshow(
        image, cmap=colours, vmin=0, vmax=1, interpolation="nearest" if len(image) < 400 else "auto"
    )
    panel.set(xticks=[], yticks=[])
    panel.set_title(
        title if "\n" in title else textwrap.fill(title, 24, break_on_hyphens=False), fontsize=9
    )
    panel.spines[:].set_visible(True)
