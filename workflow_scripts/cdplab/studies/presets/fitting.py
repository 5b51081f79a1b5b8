"""Fitting every built-in preset, and writing the files and tables that result."""

from collections.abc import Collection
from pathlib import Path

import pandas as pd
import yaml

from cdplab.channel.simulate import one_thread
from cdplab.config.devices import PrinterSpec, ScannerSpec, Uncertainty
from cdplab.config.preset_files import PRESET_FORMAT_VERSION, UNCERTAINTY_KEY
from cdplab.config.yaml_files import with_end_mark
from cdplab.runtime import log
from cdplab.seeds import Seed
from cdplab.storage.atomic import atomic_path
from cdplab.storage.tables import write_table
from cdplab.studies.presets import indigo, phaser, phone
from cdplab.studies.presets.least_squares import solve
from cdplab.studies.presets.problem import Problem, Values

HEADER = "# Written by `cdplab fit-presets`. docs/channel.md explains the settings and the fit.\n"


def fit_presets(folder: Path, seed: Seed, presses: Collection[str]) -> pd.DataFrame:
    """Writes the presets of "indigo", "phaser" or both, and returns targets beside fitted figures.

    The phone goes with the Indigo, whose prints it photographed.
    """
    figures: list[tuple[str, str, float, float, float]] = []
    settings: list[tuple[str, float, float, float, float]] = []

    def fit(name: str, problem: Problem) -> Values:
        log.info("Fitting the %s", name)
        solution = solve(problem)
        figures.extend(
            (name, t.name, t.value, t.tolerance, round(solution.figures[t.name], 4))
            for t in problem.targets
        )
        settings.extend(
            (u.name, u.start, u.log_sd, solution.values[u.name], solution.width_left[u.name])
            for u in problem.unknowns
        )
        return solution.values

    presets: dict[str, PrinterSpec | ScannerSpec] = {}
    with one_thread():
        if "indigo" in presses:
            values = fit("indigo", indigo.problem(seed.child("indigo")))
            printer, presets["v850-2400"], attacker = indigo.devices(values)
            presets["indigo5500"], presets["v850-6400"] = printer, attacker
            presets["indigo7600"] = indigo.indigo7600(printer)
            values = fit("phone", phone.problem(seed.child("phone"), printer, attacker))
            presets["phone"] = phone.device(values)
        if "phaser" in presses:
            values = fit("phaser", phaser.problem(seed.child("phaser")))
            presets["phaser6500"], presets["v850-9600"] = phaser.devices(values)

    for name, device in presets.items():
        write_preset(folder / f"{name}.yaml", device)
    columns = ["setting", "start", "prior_log_sd", "fitted", "width_left"]
    write_table(
        folder / "settings.csv", pd.DataFrame(settings, columns=columns).round({"width_left": 2})
    )
    table = pd.DataFrame(figures, columns=["fit", "figure", "target", "tolerance", "fitted"])
    write_table(folder / "figures.csv", table.round(5))
    return table


def write_preset(
    path: Path,
    device: PrinterSpec | ScannerSpec,
    header: str = HEADER,
    assumed: Collection[str] = (),
    uncertainty: Uncertainty | None = None,
) -> None:
    """A comment marks each of the device's settings that is in `assumed`."""
    settings = {"format_version": PRESET_FORMAT_VERSION} | device.model_dump()
    lines = yaml.safe_dump(settings, sort_keys=False).splitlines()
    text = header + "".join(
        f"{line}  # assumed\n" if f"{device.kind}.{name}" in assumed else f"{line}\n"
        for name, line in zip(settings, lines, strict=True)
    )
    if uncertainty:
        block = {UNCERTAINTY_KEY: uncertainty.model_dump(exclude_none=True)}
        text += yaml.safe_dump(block, sort_keys=False)
    with atomic_path(path) as partial:
        partial.write_text(with_end_mark(text), encoding="utf-8")
