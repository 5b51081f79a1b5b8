"""The HP Indigo 5500 with the Epson V850, at 2400 ppi to verify and 6400 ppi to attack."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.images import Pairs, Patterns, Scans, grey
from cdplab.seeds import Seed
from cdplab.studies.presets import statistics
from cdplab.studies.presets.problem import Figures, Problem, Target, Unknown, Values, settings_of
from cdplab.studies.presets.sample import Sample
from cdplab.studies.presets.stand_in import StandIn

PUBLISHED_SYMBOLS = 228

# Learns from pairs, and estimates the templates of scans.
Attack = Callable[[Pairs, Scans], Patterns]

TARGETS = (
    # One 33x33-symbol crop in a figure of Atoki et al. (2026).
    Target("mean grey", 0.40, 0.015),
    Target("sd of grey", 0.39, 0.015),
    Target("share under 0.02", 0.30, 0.015),
    Target("share over 0.98", 0.14, 0.015),
    Target("autocorrelation at 1 px", 0.85, 0.015),
    Target("autocorrelation at 2 px", 0.55, 0.015),
    Target("autocorrelation at 3 px", 0.25, 0.015),
    Target("autocorrelation at 4 px", 0.05, 0.015),
    Target("autocorrelation at 6 px", -0.04, 0.015),
    Target("correlation with the template", 0.56, 0.012),
    Target("Otsu BER", 0.20, 0.015),
    Target("correlation of original and fake", 0.70, 0.012),
    Target("grey of solid ink", 0, 0.02),
    Target("grey of bare paper", 1, 0.02),
    # Their Table 1 has 0.286 over both presses, and the 7600 is assumed easier to copy.
    Target("EER of correlation", 0.26, 0.02),
    Target("EER of correlation on the 7600", 0.31, 0.02),
    # No measurements but choices: the SAE should be left with 3 to 10% on both presses, and since
    # Pulfer et al. (2022) caught every fake, no code should be estimated almost perfectly.
    Target("neural BER", 0.08, 0.005),
    Target("neural BER on the 7600", 0.055, 0.007),
    Target("sd of neural BER between codes", 0.015, 0.004),
    # An unreviewed audit of the whole set (ElieBsd/ML-2026-Project2), so held loosely.
    Target("sd of BER over binomial sd", 11.5, 3),
    Target("share of flips from the template", 0.25, 0.2),
    Target("share of flips from the scan", 0.45, 0.2),
    # Two pairs of runs differed by 0.045 and 0.036 (sip-group/snf-it-dis-code).
    Target("sd of mean grey between runs", 0.029, 0.007),
)

UNKNOWNS = (
    Unknown("indigo5500.dot_amount_sd", 0.06, 0.5),
    Unknown("indigo5500.print_amount_sd", 0.052, 0.5),
    Unknown("indigo5500.run_amount_sd", 0.03, 0.8),
    Unknown("indigo5500.dot_spread_um", 15.9, 0.3),
    Unknown("indigo5500.jitter_um", 7.8, 0.4),
    Unknown("indigo5500.jitter_size_um", 25, 0.25),
    Unknown("indigo5500.print_jitter_sd", 0.2, 0.5),
    Unknown("indigo5500.grain_sd", 0.22, 0.6),
    Unknown("indigo5500.grain_size_um", 7.8, 0.3),
    Unknown("indigo5500.threshold", 0.37, 0.3, highest=0.9),
    Unknown("indigo5500.softness", 0.19, 0.5, highest=1),
    Unknown("v850-2400.offset_um", 4.7, 0.5),
    Unknown("v850-2400.shift_um", 4.7, 0.4),
    Unknown("v850-2400.blur_um", 8.4, 0.4),
    Unknown("v850-2400.scan_blur_sd", 0.12, 1.2, highest=0.6),
    Unknown("v850-2400.noise_sd", 0.015, 0.7),
    Unknown("v850-2400.sharpen", 4.7, 0.4, highest=20),
    Unknown("v850-2400.sharpen_radius_um", 18.1, 0.4),
    Unknown("v850-2400.gain", 1.45, 0.3),
    Unknown("v850-2400.mid", 0.56, 0.15, highest=1),
)


def devices(values: Values) -> tuple[PrinterSpec, ScannerSpec, ScannerSpec]:
    """The printer, the verifier's scanner and the attacker's."""
    paper = {"ink_absorption": 0.75, "light_scatter_um": 15.6, "paper_white": 1}
    printer = {"resolution_dpi": 812.8} | paper | settings_of("indigo5500", values)
    scanner = {"gamma": 0.6} | settings_of("v850-2400", values)
    # One machine, so one set of settings. The attacker is assumed to scan with more care, in a
    # mode that is sharper and less processed.
    finer = {"resolution_ppi": 6400, "blur_um": round(0.75 * scanner["blur_um"], 2), "sharpen": 1}
    finer |= {"scan_blur_sd": 0.12}
    return (
        PrinterSpec.model_validate(printer),
        ScannerSpec.model_validate(scanner | {"resolution_ppi": 2400}),
        ScannerSpec.model_validate(scanner | finer),
    )


def indigo7600(indigo5500: PrinterSpec) -> PrinterSpec:
    """An assumption, since no published measurement tells the two presses apart."""
    threshold, jitter_um = 1.1 * indigo5500.threshold, 0.8 * indigo5500.jitter_um
    changes = {"threshold": round(threshold, 4), "jitter_um": round(jitter_um, 3)}
    return indigo5500.model_copy(update=changes)


def problem(seed: Seed) -> Problem:
    first, second = (StandIn(seed.child("network", press)) for press in (5500, 7600))
    large, small = Sample(seed.child("measure"), 120, 64), Sample(seed.child("sketch"), 24, 32)
    return Problem(
        TARGETS,
        UNKNOWNS,
        measure=lambda values: figures(*devices(values), large, first.learn, second.learn),
        sketch=lambda values: figures(*devices(values), small, first.adapt, second.adapt),
        rounds=4,
    )


def figures(
    printer: PrinterSpec,
    verifier: ScannerSpec,
    attacker: ScannerSpec,
    sample: Sample,
    attack: Attack,
    attack_on_7600: Attack,
) -> Figures:
    """Simulates every target."""
    copied = _copy(printer, verifier, attacker, sample, attack)
    on_7600 = _copy(indigo7600(printer), verifier, attacker, sample, attack_on_7600)
    originals = sample.scanned(printer, verifier)
    rescans = sample.scanned(printer, verifier, scan="again")
    in_other_runs = sample.scanned(printer, verifier, runs="again")

    flips = statistics.otsu_flips(originals)
    binomial_sd = np.sqrt(flips.var()) / PUBLISHED_SYMBOLS
    run_gaps = (grey(originals.scans.pixels) - grey(in_other_runs.scans.pixels)).mean(axis=(1, 2))
    correlations = [statistics.template_correlations(each) for each in (originals, copied.genuine)]

    def flips_shared_with(others: Pairs) -> float:
        return float(statistics.correlations(flips, statistics.otsu_flips(others)).mean())

    def grey_of_flat(inked: bool) -> float:
        flat = Sample(sample.seed, 1, 16)
        scans = flat.scanned(printer, verifier, np.full_like(flat.templates, inked)).scans
        return float(grey(scans.centre(8).pixels).mean())

    return statistics.grey_statistics(originals.scans) | {
        "grey of solid ink": grey_of_flat(True),
        "grey of bare paper": grey_of_flat(False),
        "correlation with the template": float(np.mean(correlations)),
        "Otsu BER": float(flips.mean()),
        "correlation of original and fake": float(
            statistics.correlations(originals.scans.pixels, copied.fakes.scans.pixels).mean()
        ),
        "EER of correlation": copied.eer,
        "EER of correlation on the 7600": on_7600.eer,
        "neural BER": float(copied.errors.mean()),
        "neural BER on the 7600": float(on_7600.errors.mean()),
        "sd of neural BER between codes": statistics.spread_at_size(
            copied.errors, PUBLISHED_SYMBOLS
        ),
        "sd of BER over binomial sd": float(
            statistics.spread_at_size(flips, PUBLISHED_SYMBOLS) / binomial_sd
        ),
        "share of flips from the template": flips_shared_with(copied.genuine),
        "share of flips from the scan": 1 - flips_shared_with(rescans),
        "sd of mean grey between runs": float(np.sqrt(np.mean(run_gaps**2) / 2)),
    }


class _Copied(NamedTuple):
    """Second prints and fakes share their random numbers, so the gap between them is precise."""

    errors: Patterns
    genuine: Pairs
    fakes: Pairs

    @property
    def eer(self) -> float:
        return statistics.smooth_eer(
            *map(statistics.template_correlations, (self.genuine, self.fakes))
        )


def _copy(
    printer: PrinterSpec,
    verifier: ScannerSpec,
    attacker: ScannerSpec,
    sample: Sample,
    attack: Attack,
) -> _Copied:
    training = sample.other("training").scanned(printer, attacker)
    estimates = attack(training, sample.scanned(printer, attacker, scan="attacker").scans)
    genuine, fakes = (
        sample.scanned(printer, verifier, patterns, prints="again", runs="again")
        for patterns in (sample.templates, estimates)
    )
    return _Copied(estimates != sample.templates, genuine, fakes)
