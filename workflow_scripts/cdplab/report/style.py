"""How every figure looks, and how it is saved."""

import gc
import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY, LIGHT_GREY = "#767676", "#c4c4c4"
DASHES = ["-", "--", "-.", ":"]
_SETTING_LABELS = {
    "symbols": "Side of the area scored (symbols)",
    "templates.symbols": "Side of the code (symbols)",
    "templates.ink_density": "Ink density (share of symbols)",
    "templates.dots_per_symbol": "Side of a symbol (printer dots)",
}

STYLE: dict[Any, Any] = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # or every drawing measures all tick labels to place the title
    "figure.dpi": 130,
    "font.size": 9.5,
    "grid.color": "#e4e4e4",
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 130,
}


@contextmanager
def styled() -> Iterator[None]:
    """Our look, for a function that makes a figure. The user's own figures keep theirs."""
    with matplotlib.rc_context(STYLE):
        yield


@dataclass(frozen=True)
class Plot:
    """A figure, the stem of its files, and the caption that the report gives it."""

    name: str
    figure: Figure
    caption: str

    def marked(self, kind: str, remark: str) -> "Plot":
        """Plots of another kind of evidence have names of their own, and say which it is."""
        return Plot(f"{self.name}_{kind}", self.figure, f"{remark} {self.caption}")

    @styled()
    def save(self, folder: Path) -> None:
        # Laid out once. Left to itself, each file would lay it out again and draw it twice.
        FigureCanvasAgg(self.figure)
        if engine := self.figure.get_layout_engine():
            engine.execute(self.figure)
            self.figure.set_layout_engine(None)
        self.figure.savefig(folder / f"{self.name}.png")
        self.figure.savefig(folder / f"{self.name}.pdf", metadata={"CreationDate": None})


@styled()
def save_all(plots: Iterable[Plot], folder: Path) -> dict[str, str]:
    """Their captions by name."""
    # Figures are a great many objects in cycles. Left on, the collector takes a fifth of the time.
    gc.freeze()
    gc.disable()
    try:
        captions = {}
        for plot in plots:
            gc.collect()
            plot.save(folder)
            captions[plot.name] = plot.caption
        return captions
    finally:
        gc.enable()
        gc.unfreeze()


def panels(
    count: int, columns: int = 2, size_inches: tuple[float, float] = (4.2, 3.3)
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each of about `size_inches`."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((size_inches[0] * columns, size_inches[1] * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def line_styles(lines: pd.DataFrame) -> dict[str, dict[str, Any]]:
    """Styles for rows of (label, family): a colour for each family, a dash for each member."""
    label, family = lines.columns
    styles = {}
    for number, (_, members) in enumerate(lines.drop_duplicates().groupby(family, sort=False)):
        # Past the palette's end, colours repeat with the next dashes.
        lap, colour = divmod(number, len(COLOURS))
        for member, name in enumerate(members[label], lap * len(members)):
            dashes = DASHES[member % len(DASHES)]
            styles[name] = {"color": COLOURS[colour], "linestyle": dashes, "label": name}
    return styles


def shared_legend(figure: Figure) -> None:
    """One legend under all panels, with room added for it."""
    entries = {
        label: handle
        for panel in figure.axes
        for handle, label in zip(*panel.get_legend_handles_labels(), strict=True)
    }
    width, height = figure.get_size_inches()
    entry_inches = 0.6 + 0.075 * max(map(len, entries))
    columns = max(1, min(len(entries), int(width / entry_inches)))
    figure.set_size_inches(width, height + 0.22 * math.ceil(len(entries) / columns))
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def as_text(value: object) -> str:
    """A value of the user's, in which matplotlib is to read no formula."""
    return str(value).replace("$", r"\$")


def setting_name(path: str) -> str:
    """A swept setting without the section that it is in, unless that is all there is."""
    return path.partition(".")[2] or path


def setting_label(path: str) -> str:
    """For an axis. Other settings have their unit in their name."""
    return _SETTING_LABELS.get(path, path)
