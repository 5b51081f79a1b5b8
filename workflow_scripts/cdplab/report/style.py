"""How every figure looks, and how it is saved."""

import math
from dataclasses import dataclass
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
GREY = "#767676"
DASHES = ["-", "--", "-.", ":"]

matplotlib.rcParams.update(
    {
        "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 10,
        "font.size": 9.5,
        "grid.color": "#e4e4e4",
        "legend.frameon": False,
        "pdf.fonttype": 42,
        "savefig.dpi": 130,
    }
)


@dataclass(frozen=True)
class Plot:
    """A figure, the stem of its files, and the caption that the report gives it."""

    name: str
    figure: Figure
    caption: str

    def save(self, folder: Path) -> None:
        self.figure.savefig(folder / f"{self.name}.png")
        self.figure.savefig(folder / f"{self.name}.pdf", metadata={"CreationDate": None})


def panels(
    count: int, columns: int = 2, size_inches: tuple[float, float] = (4.2, 3.3)
) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels, each of about `size_inches`."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((size_inches[0] * columns, size_inches[1] * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]
