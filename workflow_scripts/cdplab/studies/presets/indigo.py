"""The HP Indigo 5500 with the Epson V850, at 2400 ppi to verify and 6400 ppi to attack.

The Indigo 7600 is derived from it. A Samsung phone is fitted with it, since the phone's real photos
are of its prints, registered at one pixel per symbol.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from cdplab.calibration.least_squares import Prior, Priors, Values, settings_of
from cdplab.calibration.statistics import (
    autocorrelations,
    correlations,
    otsu_flips,
    template_correlations,
)
from cdplab.channel.channel import Channel
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.evaluation.game import Forger
from cdplab.images import Floats, Pairs, Patterns, Scans, centre, grey, paired
from cdplab.seeds import Seed
from cdplab.studies.presets.fitting import (
    Figures,
    FittedPresets,
    Problem,
    Sample,
    StandInTrainer,
    Target,
    Train,
    on_cpu,
    solve,
    spread_at_size,
)

PUBLISHED_SYMBOLS = 228
AUTOCORRELATION_LAGS_PX = (1, 2, 3, 4, 6)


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

PRIORS = Priors(
    {
        "indigo5500.dot_amount_sd": Prior(0.06, 0.5),
        "indigo5500.print_amount_sd": Prior(0.052, 0.5),
        "indigo5500.run_amount_sd": Prior(0.03, 0.8),
        "indigo5500.dot_spread_um": Prior(15.9, 0.3),
        "indigo5500.jitter_um": Prior(7.8, 0.4),
        "indigo5500.jitter_size_um": Prior(25, 0.25),
        "indigo5500.print_jitter_sd": Prior(0.2, 0.5),
        "indigo5500.grain_sd": Prior(0.22, 0.6, highest=2),
        "indigo5500.grain_size_um": Prior(7.8, 0.3),
        "indigo5500.threshold": Prior(0.37, 0.3, highest=0.9),
        "indigo5500.softness": Prior(0.19, 0.5, highest=1),
        "v850-2400.offset_um": Prior(4.7, 0.5),
        "v850-2400.shift_um": Prior(4.7, 0.4),
        "v850-2400.blur_um": Prior(8.4, 0.4),
        "v850-2400.scan_blur_sd": Prior(0.12, 1.2, highest=0.6),
        "v850-2400.noise_sd": Prior(0.015, 0.7),
        "v850-2400.sharpen": Prior(4.7, 0.4, highest=20),
        "v850-2400.sharpen_radius_um": Prior(18.1, 0.4),
        "v850-2400.gain": Prior(1.45, 0.3),
        "v850-2400.mid": Prior(0.56, 0.15, highest=1),
    }
)


PHONE_TARGETS = (
    Target("correlation with the template", 0.45, 0.01),
    Target("correlation of a fake with the template", 0.42, 0.01),
    Target("Otsu BER", 0.31, 0.01),
    Target("Otsu BER of a fake", 0.32, 0.01),
)

PHONE_PRIORS = Priors(
    {
        "phone.shift_um": Prior(6, 0.5),
        "phone.blur_um": Prior(22, 0.5),
        "phone.noise_sd": Prior(0.04, 0.8, highest=2),
    }
)
# The real photos were histogram-matched, so they say nothing of levels.
PHONE = {
    "resolution_ppi": 812.8,
    "scan_blur_sd": 0.12,
    "gamma": 0.6,
    "sharpen": 0,
    "sharpen_radius_um": 18.1,
    "gain": 1,
    "mid": 0.5,
}


def fit(seed: Seed) -> FittedPresets:
    scans = solve(problem(seed.child("indigo")))
    printer, verifier, attacker = devices(scans.values)
    photos = solve(phone_problem(seed.child("phone"), printer, attacker))
    printers = {"indigo5500": printer, "indigo7600": indigo7600(printer)}
    scanners = {"v850-2400": verifier, "v850-6400": attacker, "phone": phone(photos.values)}
    return FittedPresets({**printers, **scanners}, [scans, photos])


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
    first, second = (StandInTrainer(seed.child("network", press)) for press in (5500, 7600))
    large, small = Sample(seed.child("measure"), 120, 64), Sample(seed.child("sketch"), 24, 32)
    return Problem(
        "indigo",
        TARGETS,
        PRIORS,
        measure=lambda values: figures(*devices(values), large, first.learn, second.learn),
        sketch=lambda values: figures(*devices(values), small, first.adapt, second.adapt),
        rounds=4,
    )


def figures(
    printer: PrinterSpec,
    verifier: ScannerSpec,
    attacker: ScannerSpec,
    sample: Sample,
    train: Train,
    train_on_7600: Train,
) -> Figures:
    """Simulates every target."""
    channel = on_cpu(printer, verifier)
    copied = _Copied.by(_trained_forger(channel, attacker, sample, train), sample)
    newer = on_cpu(indigo7600(printer), verifier)
    on_7600 = _Copied.by(_trained_forger(newer, attacker, sample, train_on_7600), sample)
    originals, rescans = sample.scanned(channel), sample.scanned(channel, scan="again")
    in_other_runs = sample.scanned(channel, runs=range(sample.codes))

    flips = otsu_flips(originals)
    binomial_sd = np.sqrt(flips.var()) / PUBLISHED_SYMBOLS
    run_gaps = (grey(originals.scans.pixels) - grey(in_other_runs.scans.pixels)).mean(axis=(1, 2))
    likeness = [template_correlations(each) for each in (originals, copied.genuine)]

    def flips_shared_with(others: Pairs) -> float:
        return float(correlations(flips, otsu_flips(others)).mean())

    def grey_of_flat(inked: bool) -> float:
        scan = channel(np.full((16, 16), inked), sample.seed)
        return float(grey(centre(scan, 8, channel.px_per_symbol)).mean())

    return grey_statistics(originals.scans) | {
        "grey of solid ink": grey_of_flat(True),
        "grey of bare paper": grey_of_flat(False),
        "correlation with the template": float(np.mean(likeness)),
        "Otsu BER": float(flips.mean()),
        "correlation of original and fake": float(
            correlations(originals.scans.pixels, copied.fakes.scans.pixels).mean()
        ),
        "EER of correlation": copied.eer,
        "EER of correlation on the 7600": on_7600.eer,
        "neural BER": float(copied.errors.mean()),
        "neural BER on the 7600": float(on_7600.errors.mean()),
        "sd of neural BER between codes": spread_at_size(copied.errors, PUBLISHED_SYMBOLS),
        "sd of BER over binomial sd": float(spread_at_size(flips, PUBLISHED_SYMBOLS) / binomial_sd),
        "share of flips from the template": flips_shared_with(copied.genuine),
        "share of flips from the scan": 1 - flips_shared_with(rescans),
        "sd of mean grey between runs": float(np.sqrt(np.mean(run_gaps**2) / 2)),
    }


def _trained_forger(channel: Channel, scanner: ScannerSpec, sample: Sample, train: Train) -> Forger:
    """It has the defender's printer and its own `scanner`, and learns on codes of its own."""
    sees = channel.with_scanner(scanner)
    return Forger(train(*sample.other("training").scanned(sees).arrays), sees, channel)


@dataclass(frozen=True)
class _Copied:
    """Second prints and fakes share their random numbers, so the gap between them is precise."""

    errors: Patterns
    genuine: Pairs
    fakes: Pairs

    @classmethod
    def by(cls, forger: Forger, sample: Sample, estimates: Patterns | None = None) -> Self:
        codes, seed = sample.templates, sample.seed
        estimates = forger.estimate(codes, seed) if estimates is None else estimates
        genuine, fakes = (paired(codes, forger.reprint(each, seed)) for each in (codes, estimates))
        return cls(estimates != codes, genuine, fakes)

    @property
    def eer(self) -> float:
        return smooth_eer(*map(template_correlations, (self.genuine, self.fakes)))


def grey_statistics(scans: Scans) -> Figures:
    """The histogram and the texture of a scan, averaged over `scans`."""
    levels = grey(scans.pixels)
    figures = {
        "mean grey": levels.mean(),
        "sd of grey": levels.std(axis=(1, 2)).mean(),
        "share under 0.02": (levels < 0.02).mean(),
        "share over 0.98": (levels > 0.98).mean(),
    }
    for lag in AUTOCORRELATION_LAGS_PX:
        figures[f"autocorrelation at {lag} px"] = autocorrelations(levels, lag).mean()
    return {name: float(value) for name, value in figures.items()}


def smooth_eer(genuine: Floats, fake: Floats) -> float:
    """The equal error rate of normal scores with the same AUC: smooth, unlike a count.

    Going by ranks, it isn't swayed by the long tail of badly focused scans.
    """
    auc = ndtr(np.subtract.outer(genuine, fake) / (0.1 * genuine.std())).mean()
    return float(ndtr(-ndtri(auc) / np.sqrt(2)))


# The phone


def phone(values: Values) -> ScannerSpec:
    return ScannerSpec.model_validate(PHONE | settings_of("phone", values))


def phone_problem(seed: Seed, printer: PrinterSpec, attacker: ScannerSpec) -> Problem:
    sample, trainer = Sample(seed.child("measure"), 100, 64), StandInTrainer(seed.child("network"))
    forger = _trained_forger(on_cpu(printer, attacker), attacker, sample, trainer.learn)
    # The forger has its own scanner, so its estimates are the same at every step.
    estimates = forger.estimate(sample.templates, sample.seed)

    def measure(values: Values) -> Figures:
        photographed = replace(forger, reprints_on=on_cpu(printer, phone(values)))
        copied = _Copied.by(photographed, sample, estimates)
        return {
            "correlation with the template": float(template_correlations(copied.genuine).mean()),
            "correlation of a fake with the template": float(
                template_correlations(copied.fakes).mean()
            ),
            "Otsu BER": float(otsu_flips(copied.genuine).mean()),
            "Otsu BER of a fake": float(otsu_flips(copied.fakes).mean()),
        }

    return Problem("phone", PHONE_TARGETS, PHONE_PRIORS, measure, sketch=measure, rounds=1)
