"""The calibration report: one HTML page that needs no network and no script."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cdplab.calibration.checks import FITTED, HELD_OUT, LDA_BER, OTSU_BER, PATCH_SYMBOLS, Checks
from cdplab.calibration.fit import ChannelFit
from cdplab.calibration.outputs import FIGURE_FOLDER, REPORT_FILE
from cdplab.calibration.statistics import autocorrelations
from cdplab.data.dataset import Dataset
from cdplab.images import Floats, Pairs, cell_means, grey
from cdplab.report.base import SavedFigure, percent, write_page
from cdplab.report.style import COLOURS, GREY, Plot, panels, styled

POOR_MISFIT = 3.0


@styled()
def write_report(
    folder: Path, name: str, data: Dataset, notes: list[str], fit: ChannelFit, checks: Checks
) -> None:
    """Writes the page, and its pictures into figures/ beside it."""
    pictures = folder / FIGURE_FOLDER
    pictures.mkdir(exist_ok=True)

    def saved(plot: Plot) -> SavedFigure:
        plot.save(pictures)
        return SavedFigure(pictures / f"{plot.name}.png", plot.caption)

    write_page(
        folder / REPORT_FILE,
        __file__,
        name=name,
        data=data,
        fit=fit,
        checks=checks,
        findings=findings(checks),
        warnings=[*warnings(fit), *notes],
        corners=saved(_corners(checks, corner_side(data.templates.shape[1:]))),
        curves=[saved(plot) for plot in _curves(checks)],
        scatter=saved(_errors_plot(checks)),
    )


def findings(checks: Checks) -> list[str]:
    held_out = checks.statistics[checks.statistics["codes"] == HELD_OUT].set_index("statistic")
    sentences = [
        f"{name} on held-out codes: {percent(row['real'])} real, {percent(row['simulated'])} "
        f"predicted ({100 * row['low']:.1f} to {100 * row['high']:.1f} for so many codes)."
        for name, row in held_out.loc[[OTSU_BER, LDA_BER]].iterrows()
    ]
    errors = checks.predictions[checks.predictions["codes"] == HELD_OUT]
    calibrated, linear = errors["calibrated_rmse"], errors["linear_rmse"]
    told = checks.classifier
    return [
        *sentences,
        "The calibrated mean prediction beats a 7x7 linear filter on "
        f"{(calibrated < linear).sum()} of {len(errors)} held-out codes. Their mean errors are "
        f"{calibrated.mean():.4f} and {linear.mean():.4f} of the grey scale.",
        f"A small network tells real from simulated in {percent(told.rate)} ({100 * told.low:.1f} "
        f"to {100 * told.high:.1f}) of {told.patches} held-out patches of {PATCH_SYMBOLS} by "
        f"{PATCH_SYMBOLS} symbols. Chance is 50%.",
    ]


def warnings(fit: ChannelFit) -> Iterator[str]:
    if fit.misfit > POOR_MISFIT:
        yield (
            f"The channel fits these scans poorly: its misfit is {fit.misfit:.1f}, where "
            "about 1 is perfect. They show something that it lacks, such as banding, uneven light "
            "or compression, so trust its figures only as far as the checks bear them out."
        )


# The figures. None shows more of a real code than a small corner, since templates are secrets.

CORNER_SYMBOLS, CORNERS = 12, 3


def corner_side(symbols: tuple[int, ...]) -> int:
    """At most a sixteenth of a code of this size."""
    return min(CORNER_SYMBOLS, min(symbols) // 4)


def _corners(checks: Checks, side: int) -> Plot:
    real, simulated = checks.real, checks.simulated
    count, copies = min(CORNERS, len(real)), len(simulated) // len(real)
    side = min(side, *real.scans.symbols)
    figure, axes = panels(3 * count, 3, (1.4, 1.45))
    px = side * real.scans.px_per_symbol
    for code in range(count):
        images = {
            "Template": ~real.templates[code, :side, :side],
            "Real": grey(real.scans.pixels[code, :px, :px]),
            "Simulated": grey(simulated.scans.pixels[code * copies, :px, :px]),
        }
        for panel, (title, image) in zip(axes[3 * code :], images.items(), strict=False):
            panel.imshow(image, cmap="gray", vmin=0, vmax=1, interpolation="nearest")
            panel.set(xticks=[], yticks=[], title=title if code == 0 else "")
            panel.spines[:].set(visible=True, color=GREY)
    caption = (
        f"A corner of {side} by {side} symbols of held-out codes. The simulated print has its own "
        "random flaws, so compare the texture and not the spots."
    )
    return Plot("corners", figure, caption)


def _curves(checks: Checks) -> Iterator[Plot]:
    def compare(curve: Callable[[Pairs], tuple[Floats, Floats]], **axes: Any) -> Figure:
        figure, [panel] = panels(1, 1, (4.0, 2.9))
        panel.plot(*curve(checks.real), color=COLOURS[0], label="Real")
        panel.plot(*curve(checks.simulated), "--", color=COLOURS[1], label="Simulated")
        panel.set(**axes)
        panel.legend()
        return figure

    figure = compare(_histogram, xlabel="Grey level", ylabel="Density")
    yield Plot("histogram", figure, "The grey levels of held-out codes.")

    figure = compare(_autocorrelation, xlabel="Distance (symbols)", ylabel="Autocorrelation")
    caption = "How alike two pixels of a held-out code are, by their distance."
    yield Plot("autocorrelation", figure, caption)

    inked = {"xlabel": "Inked neighbours, of four", "xticks": range(5)}
    figure = compare(_grey_by_neighbours, ylabel="Grey of a symbol", **inked)
    caption = "The mean grey of bare symbols (above) and inked ones (below), which shows dot gain."
    yield Plot("dot_gain", figure, caption)

    inked |= {"xticks": np.r_[0:5, 6:11], "xticklabels": np.r_[0:5, 0:5], "ylim": (0, None)}
    figure = compare(_noise_by_neighbours, ylabel="Standard deviation of grey", **inked)
    caption = "How much the grey of such symbols varies within a code: bare ones, then inked ones."
    yield Plot("noise", figure, caption)


def _errors_plot(checks: Checks) -> Plot:
    figure, [panel] = panels(1, 1, (4.0, 3.4))
    for name, marker, colour in ((FITTED, "o", GREY), (HELD_OUT, "D", COLOURS[2])):
        rows = checks.predictions[checks.predictions["codes"] == name]
        x, y = rows["linear_rmse"], rows["calibrated_rmse"]
        panel.scatter(x, y, 22, colour, marker=marker, label=name.capitalize())
    errors = checks.predictions[["linear_rmse", "calibrated_rmse"]].to_numpy()
    ends = (0.97 * errors.min(), 1.03 * errors.max())
    panel.plot(ends, ends, color=GREY, linewidth=0.8)
    panel.set(xlabel="Error of the 7x7 linear filter", ylabel="Error of the calibrated mean")
    panel.legend()
    return Plot("predictions", figure, "Each real pair. Below the line, the calibration is better.")


def _histogram(pairs: Pairs) -> tuple[Floats, Floats]:
    # Each bin holds eight 8-bit levels, or the counts would ripple.
    density, edges = np.histogram(grey(pairs.scans.pixels), 32, (0, 1), density=True)
    return (edges[1:] + edges[:-1]) / 2, density


def _autocorrelation(pairs: Pairs) -> tuple[Floats, Floats]:
    levels, k = pairs.scans.pixels[:32], pairs.scans.px_per_symbol
    lags = np.unique(np.linspace(1, 4 * k, 12).round().astype(int))
    values = [autocorrelations(levels, lag).mean() for lag in lags]
    return np.r_[0, lags / k], np.r_[1, values]


def _grey_by_neighbours(pairs: Pairs) -> tuple[Floats, Floats]:
    return np.r_[0:5, np.nan, 0:5], _by_neighbours(pairs)[0]


def _noise_by_neighbours(pairs: Pairs) -> tuple[Floats, Floats]:
    return np.arange(11.0), _by_neighbours(pairs)[1]


def _by_neighbours(pairs: Pairs) -> Floats:
    """Mean and deviation of bare symbols with 0 to 4 inked neighbours, a gap, then inked ones."""
    ink = pairs.templates.astype(int)
    neighbours = ink[:, :-2, 1:-1] + ink[:, 2:, 1:-1] + ink[:, 1:-1, :-2] + ink[:, 1:-1, 2:]
    kinds = neighbours + 6 * ink[:, 1:-1, 1:-1]
    cells = cell_means(grey(pairs.scans.pixels), pairs.scans.px_per_symbol)[:, 1:-1, 1:-1]
    found = np.full((2, 11), np.nan)
    for kind in np.unique(kinds):
        by_code = [greys[each == kind] for greys, each in zip(cells, kinds, strict=True)]
        variances = [greys.var(ddof=1) for greys in by_code if len(greys) > 1]
        found[0, kind] = cells[kinds == kind].mean()
        found[1, kind] = np.sqrt(np.mean(variances)) if variances else np.nan
    return found
