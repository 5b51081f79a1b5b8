"""Fits the printer and scanners that simulate the real ones."""

from pathlib import Path

from cdplab.calibration.fit import fit_channel
from cdplab.errors import CdplabError
from cdplab.images import Pairs
from cdplab.storage.image_sets import read_image_set
from cdplab.workflow.stages import Context, PlannedSeed
from cdplab.workflow.survey import Calibrated, read_survey


def calibrate_devices(
    job: Context,
    survey: Path,
    seed: PlannedSeed,
    templates: Path,
    scans: Path,
    finer_scans: Path | None,
) -> None:
    known, originals = read_image_set(templates), read_image_set(scans)
    pairs, finer = Pairs(known.of(originals.codes).patterns, originals.scans), None
    if (
        finer_scans
        and (again := read_image_set(finer_scans)).px_per_symbol > originals.px_per_symbol
    ):
        finer = Pairs(known.of(again.codes).patterns, again.scans)
    try:
        fit = fit_channel(
            pairs,
            read_survey(survey).dpi,
            seed,
            alternatives=False,
            high_resolution=finer,
            runs=originals.runs.tolist(),
        )
    except CdplabError as error:
        raise CdplabError(f"{error} To do without, name printers and scanners.") from None
    scanners = {"verifier": fit.scanner, "attacker": fit.high_resolution_scanner or fit.scanner}
    calibrated = Calibrated(
        printer=fit.printer, scanners=scanners, codes=len(fit.fitted), misfit=fit.misfit
    )
    job.record(calibrated=calibrated.model_dump())
