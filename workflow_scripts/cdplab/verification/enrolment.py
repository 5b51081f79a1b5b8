"""Enrolling: from a folder of real originals to a verifier."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from cdplab.runtime import log
from cdplab.scans.printing import ASSUMED_DOTS, USUAL_DPI, how_printed
from cdplab.seeds import Seed
from cdplab.verification import notes
from cdplab.verification.devices import Devices, calibrate_roughly, design_like, read_calibration
from cdplab.verification.forger import Forger
from cdplab.verification.imitation import simulate_rivals
from cdplab.verification.learnt import learn
from cdplab.verification.limits import set_limits
from cdplab.verification.material import read_material, survey
from cdplab.verification.protection import protected
from cdplab.verification.record import Findings, Record
from cdplab.verification.same_print import same_print_rule
from cdplab.verification.scores import MISMATCH
from cdplab.verification.settings import Settings
from cdplab.verification.split import split_originals
from cdplab.verification.thresholds import (
    rate_of,
)
from cdplab.verification.trials import Simulated, try_on_fakes
from cdplab.verification.verifier import FINDER, File, Verifier


def enroll(
    folder: File,
    settings: Settings | None = None,
    on_left_out: Callable[[Path, str], None] = lambda path, why: log.warning("%s: %s", path, why),
) -> Verifier:
    """Trains on some of the folder's originals, and sets the threshold on the others.

    It is an error if the fakes that `settings` are `against` would pass.
    """
    folder, settings = Path(folder), settings or Settings()
    seed, effort = Seed(settings.seed).child("enroll"), settings.effort
    data, printer = survey(folder, settings)
    known_dpi, known_dots = how_printed(folder, data, printer)
    presets = settings.calibration and read_calibration(settings.calibration)
    log.info("Reading and aligning the scans")
    material = read_material(folder, data, printer, settings)
    for path, reason in material.left_out.items():
        on_left_out(path, reason)

    split = split_originals(material.runs, settings.miss_rate, seed.child("split"))
    [training] = material.parts(split.training)
    dots = settings.dots_per_symbol or known_dots or 1
    if not presets:
        log.info("Calibrating a simulator")
        dpi = settings.printer_dpi or known_dpi or USUAL_DPI
        presets = calibrate_roughly(training, dpi, dots, seed.child("calibration"))
    devices = Devices(*presets, design_like(training, dots), training[0].px_per_symbol)
    learnt = learn(folder, material, split, devices, settings, seed)
    for path, reason in learnt.outliers.items():
        on_left_out(path, reason)

    log.info("Forging codes on the simulator")
    forger = Forger.train(devices, effort, seed.child("forger"))
    limits = set_limits(folder, material, learnt, forger, settings, seed.child("limits"))
    rivals = simulate_rivals(devices, effort.imitations, seed.child("rivals"))
    same_print = same_print_rule(rivals, material.rescans, settings.against, seed.child("rescans"))
    fresh = Simulated.by(forger, effort.reprints, effort.photocopies, seed.child("report"))
    detector, split, threshold = learnt.reader.detector, learnt.split, limits.threshold
    record = Record(
        symbols=(len(training[0].template), training[0].template.shape[1]),
        px_per_symbol=devices.px_per_symbol,
        method="mismatch",
        threshold=threshold.value,
        miss_rate=threshold.miss_rate,
        gate=learnt.gate,
        doubts=limits.doubts,
        against=settings.against,
        same_print=same_print,
        scores={MISMATCH: detector.spec},
        findings=Findings(
            codes={
                "training": len(split.training),
                "validation": len(split.validation),
                "threshold": len(split.held_out),
            },
            pretrained=learnt.pretrained,
            miss_rate_interval=threshold.interval,
            refused=limits.refused,
            outliers=len(learnt.outliers),
            attacker_ber=fresh.attacker_ber,
            simulated_originals=rate_of(detector.of(fresh.originals) >= threshold.value),
            trials=[],
            notes=notes.on_the_data(material, learnt, devices.design)
            + ([] if settings.dots_per_symbol or known_dots else [ASSUMED_DOTS]),
        ),
    )
    assert learnt.reader.finder
    untried = Verifier(record, {MISMATCH: detector.model, FINDER: learnt.reader.finder})
    imitations = simulate_rivals(devices, effort.imitations, seed.child("imitations")).imitations
    trials = try_on_fakes(untried, material, learnt, fresh, imitations)
    findings = record.findings.model_copy(update={"trials": trials})
    return replace(untried, record=protected(record.model_copy(update={"findings": findings})))
