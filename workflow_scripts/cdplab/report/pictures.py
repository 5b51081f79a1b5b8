"""A corner of one test code, at each step from template to fake."""

import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from cdplab.images import Floats, Pairs, Patterns, cell_means, enlarge, grey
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

    def redacted(self) -> "Specimen":
        """A corner, and a quarter of the code at most: a real template is a secret."""
        symbols = min(CORNER_SYMBOLS, min(self.template.scans.symbols) // 2)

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


def code_pictures(specimens: list[Specimen]) -> Iterator[Plot]:
    """One for each printer and, if there are several, one that sets them side by side."""
    printers = dict.fromkeys(each.printer for each in specimens)
    for printer in printers:
        yield attack_picture([each for each in specimens if each.printer == printer])
    if len(printers) > 1:
        yield tuple_picture([each for each in specimens if each.attack == specimens[-1].attack])


@styled()
def attack_picture(specimens: list[Specimen]) -> Plot:
    """A row for each attack on one printer's original."""
    printer, columns = specimens[0].printer, 3 + max(len(specimen.fakes) for specimen in specimens)
    figure = Figure(
        (PANEL_INCHES * columns, (PANEL_INCHES + 0.15) * len(specimens) + 0.2), layout="constrained"
    )
    grid = figure.subplots(len(specimens), columns, squeeze=False)
    for row, specimen in zip(grid, specimens, strict=True):
        template = _corner(specimen.template)
        images = {"Template": template, f"Original on {printer}": _corner(specimen.original)}
        if specimen.estimate:
            images["Estimate"] = _marked(_corner(specimen.estimate) == 0, template == 0)
        images |= {f"Fake on {name}": _corner(fake) for name, fake in specimen.fakes.items()}
        for panel, (title, image) in zip(row, images.items(), strict=False):
            _show(panel, image, title if specimen is specimens[0] or "Fake" in title else "")
        for panel in row[len(images) :]:
            panel.remove()
        row[0].set_ylabel(specimen.attack)
    return Plot(
        f"codes_{printer}",
        figure,
        f"A corner of one test code from {printer}, through each attack. In the estimates, orange "
        "is ink that the attacker added and blue is ink that the attacker lost.",
    )


@styled()
def tuple_picture(specimens: list[Specimen]) -> Plot:
    """One template with all its originals, and all their fakes by one attack."""
    columns = 2 + max(len(specimen.fakes) for specimen in specimens)
    figure = Figure(
        (PANEL_INCHES * columns, (PANEL_INCHES + 0.3) * len(specimens)), layout="constrained"
    )
    grid = figure.subplots(len(specimens), columns, squeeze=False)
    for row, specimen in zip(grid, specimens, strict=True):
        images = {
            "Template\n": specimen.template,
            f"Original\n{specimen.printer}": specimen.original,
        }
        images |= {f"Its fake\non {name}": fake for name, fake in specimen.fakes.items()}
        for panel, (title, image) in zip(row, images.items(), strict=False):
            _show(panel, _corner(image), title)
    caption = f"One tuple: a template, its originals, and their {specimens[0].attack} fakes."
    return Plot("tuple", figure, caption)


@styled()
def original_picture(specimen: Specimen) -> Figure:
    """A template beside its scan."""
    figure = Figure((7, 3.7), layout="constrained")
    images = {"Template": specimen.template, f"Printed on {specimen.printer}": specimen.original}
    for panel, (title, image) in zip(figure.subplots(1, 2), images.items(), strict=True):
        _show(panel, grey(image.images[0]), title)
    return figure


def best_estimated(specimens: list[Specimen], estimation: pd.DataFrame) -> Specimen:
    """The first printer's, under the attack that errs least from the fewest prints."""
    printer = specimens[0].printer
    rows = estimation[estimation["printer"] == printer].sort_values(["prints_used", "ber"])
    places = {attack: place for place, attack in enumerate(rows["attack"].unique())}
    own = [each for each in specimens if each.printer == printer]
    return min(own, key=lambda each: places.get(each.attack, len(places)))


@styled()
def map_picture(name: str, specimen: Specimen, suspect_map: Callable[[Pairs], Floats]) -> Plot:
    """The suspicion that a detector puts on each symbol of the original, and of the first fake."""
    assert specimen.estimate is not None
    shown = {
        "Original": specimen.original,
        f"{specimen.attack} fake": next(iter(specimen.fakes.values())),
    }
    figure = Figure((9, 3.2), layout="constrained")
    *probes, truth = figure.subplots(1, 3)
    for panel, (title, probe) in zip(probes, shown.items(), strict=True):
        [suspicion] = suspect_map(Pairs(specimen.template.patterns, probe.scans))
        _show(panel, suspicion, title, "Oranges")
    wrong = cell_means(specimen.estimate.patterns[0], specimen.estimate.px_per_symbol)
    _show(truth, np.abs(wrong - specimen.template.patterns[0]), "The forger's errors", "Oranges")
    figure.colorbar(probes[0].images[0], ax=figure.axes, label="Probability of a wrong symbol")
    caption = f"Where {name} finds fault with one code, beside where the fake really is wrong."
    return Plot("map", figure, caption)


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
