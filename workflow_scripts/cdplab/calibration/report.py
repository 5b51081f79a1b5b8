"""The calibration report: one HTML page that needs no network and no script."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from cdplab.calibration import figures
from cdplab.calibration.checks import FITTED, HELD_OUT, LDA_BER, OTSU_BER, Checks
from cdplab.calibration.classifier import PATCH_SYMBOLS
from cdplab.calibration.fit import Calibration
from cdplab.calibration.folder import Material
from cdplab.calibration.outputs import FIGURE_FOLDER
from cdplab.report.base import Picture, Table, percent, write_page
from cdplab.report.style import Plot

POOR_MISFIT = 3.0


def write_report(path: Path, material: Material, calibration: Calibration, checks: Checks) -> None:
    """Writes the page, and its pictures into figures/ beside it."""
    folder = path.parent / FIGURE_FOLDER
    folder.mkdir(exist_ok=True)

    def saved(plot: Plot) -> Picture:
        plot.save(folder)
        return Picture(folder / f"{plot.name}.png", plot.caption)

    write_page(
        path,
        __file__,
        material=material,
        calibration=calibration,
        findings=findings(checks),
        warnings=[*warnings(calibration), *material.notes],
        corners=saved(figures.corners(checks, figures.corner_side(material.pairs.scans.symbols))),
        curves=[saved(plot) for plot in figures.statistics(checks)],
        scatter=saved(figures.predictions(checks)),
        statistics=[_statistics(checks, codes) for codes in (HELD_OUT, FITTED)],
        predictions=_predictions(checks),
        settings=_settings(calibration),
        alternatives=_alternatives(calibration),
        counts=checks.predictions["codes"].value_counts(),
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


def warnings(calibration: Calibration) -> Iterator[str]:
    if calibration.misfit > POOR_MISFIT:
        yield (
            f"The channel fits these scans poorly: its misfit is {calibration.misfit:.1f}, where "
            "about 1 is perfect. They show something that it lacks, such as banding, uneven light "
            "or compression, so trust its figures only as far as the checks bear them out."
        )


def _statistics(checks: Checks, codes: str) -> Table:
    rows = []
    for _, row in checks.statistics[checks.statistics["codes"] == codes].iterrows():
        rate = row["statistic"] in (OTSU_BER, LDA_BER)
        real, simulated, low, high = (
            f"{100 * row[column]:.1f}" if rate else f"{row[column]:.3f}"
            for column in ("real", "simulated", "low", "high")
        )
        rows.append((row["statistic"] + " (%)" * rate, real, f"{simulated} ({low} to {high})"))
    cells = pd.DataFrame(rows, columns=["Statistic", "Real", "Simulated"])
    return Table(f"{codes.capitalize()} codes", "", cells)


def _predictions(checks: Checks) -> Table:
    headings = {
        "id": "Code",
        "codes": "Use",
        "calibrated_rmse": "Calibrated",
        "linear_rmse": "Linear",
        "flat_rmse": "Flat grey",
    }
    cells = checks.predictions.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.4f}")
    return Table("Every real pair", "", cells.rename(columns=headings), folded=len(cells) > 20)


def _settings(calibration: Calibration) -> list[Table]:
    def source(kind: str, name: str) -> str:
        if f"{kind}.{name}" in calibration.assumed:
            return "assumed"
        return "given" if name.startswith(("resolution", "bit_depth")) else "fitted"

    return [
        Table(
            f"{device.kind}.yaml",
            "",
            pd.DataFrame(
                [
                    (name, f"{value:g}", source(device.kind, name))
                    for name, value in device.model_dump(exclude={"kind"}).items()
                ],
                columns=["Setting", "Value", "Source"],
            ),
        )
        for device in (calibration.printer, calibration.scanner)
    ]


def _alternatives(calibration: Calibration) -> Table:
    shown = ["dot_spread_um", "grain_sd", "ink_absorption", "blur_um", "noise_sd", "gamma"]
    columns = {}
    for name, fit in ({"as written": calibration} | calibration.alternatives).items():
        settings = fit.printer.model_dump() | fit.scanner.model_dump()
        values = [*(settings[setting] for setting in shown), fit.misfit]
        columns[name.replace("_", " ").capitalize()] = [f"{value:.3g}" for value in values]
    return Table("Alternatives", "", pd.DataFrame({"Setting": [*shown, "Misfit"]} | columns))
