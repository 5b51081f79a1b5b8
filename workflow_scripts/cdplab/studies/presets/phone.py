"""A Samsung phone's photos of Indigo 5500 prints, registered at one pixel per symbol."""

from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.images import Patterns
from cdplab.seeds import Seed
from cdplab.studies.presets.problem import Figures, Problem, Target, Unknown, Values, settings_of
from cdplab.studies.presets.sample import Sample
from cdplab.studies.presets.stand_in import StandIn
from cdplab.studies.presets.statistics import otsu_flips, template_correlations

TARGETS = (
    Target("correlation with the template", 0.45, 0.01),
    Target("correlation of a fake with the template", 0.42, 0.01),
    Target("Otsu BER", 0.31, 0.01),
    Target("Otsu BER of a fake", 0.32, 0.01),
)

UNKNOWNS = (
    Unknown("phone.shift_um", 6, 0.5),
    Unknown("phone.blur_um", 22, 0.5),
    Unknown("phone.noise_sd", 0.04, 0.8, highest=2),
)
# The real photos were histogram-matched, so they say nothing of levels.
SCANNER = {
    "resolution_ppi": 812.8,
    "scan_blur_sd": 0.12,
    "gamma": 0.6,
    "sharpen": 0,
    "sharpen_radius_um": 18.1,
    "gain": 1,
    "mid": 0.5,
}


def device(values: Values) -> ScannerSpec:
    return ScannerSpec.model_validate(SCANNER | settings_of("phone", values))


def problem(seed: Seed, printer: PrinterSpec, attacker: ScannerSpec) -> Problem:
    """The fakes are made with the `attacker`'s scanner, so they are the same at every step."""
    sample = Sample(seed.child("measure"), 100, 64)
    training = sample.other("training").scanned(printer, attacker)
    stolen = sample.scanned(printer, attacker, scan="attacker").scans
    estimates = StandIn(seed.child("network")).learn(training, stolen)

    def measure(values: Values) -> Figures:
        return figures(printer, device(values), sample, estimates)

    return Problem(TARGETS, UNKNOWNS, measure, sketch=measure, rounds=1)


def figures(
    printer: PrinterSpec, phone: ScannerSpec, sample: Sample, estimates: Patterns
) -> Figures:
    """Simulates every target, with fakes printed from `estimates` of the sample's templates."""
    originals = sample.scanned(printer, phone, prints="again")
    fakes = sample.scanned(printer, phone, estimates, prints="again")
    return {
        "correlation with the template": float(template_correlations(originals).mean()),
        "correlation of a fake with the template": float(template_correlations(fakes).mean()),
        "Otsu BER": float(otsu_flips(originals).mean()),
        "Otsu BER of a fake": float(otsu_flips(fakes).mean()),
    }
