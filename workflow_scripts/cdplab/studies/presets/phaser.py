"""The Xerox Phaser 6500 with the Epson V850 at 9600 ppi, as Yadav et al. (2019) measured them."""

from pathlib import Path

from cdplab.attacks.base import Attack
from cdplab.attacks.lda import LDA
from cdplab.attacks.threshold import Otsu, Threshold
from cdplab.calibration.least_squares import Prior, Priors, Values, settings_of
from cdplab.channel.channel import Channel
from cdplab.config.devices import LONGEST_UM, PrinterSpec, ScannerSpec
from cdplab.evaluation.game import Forger
from cdplab.images import Patterns, Pixels
from cdplab.seeds import Seed
from cdplab.storage.tables import read_table
from cdplab.studies.papers import yadav2019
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

PUBLISHED_SYMBOLS = 100
LDA_TRAINING_SYMBOLS = 5 * PUBLISHED_SYMBOLS**2
READERS = {"127": Threshold(level=127), "Otsu": Otsu()}


# From Tables 1, 3 and 4: the attack of each row, and the verifier, if any. The paper's other rows
# are left out on purpose: they test the fit.
ROWS = {
    "original at 127": ("original", "ber_127"),
    "original at Otsu": ("original", "ber_otsu"),
    "LDA F1": ("lda_f1", ""),
    "LDA F3": ("lda_f3", ""),
    "network": ("sae", ""),
    "threshold fake at 127": ("threshold_127", "ber_127"),
    "threshold fake at Otsu": ("otsu", "ber_otsu"),
    "LDA F1 fake at 127": ("lda_f1", "ber_127"),
    "LDA F1 fake at Otsu": ("lda_f1", "ber_otsu"),
    "LDA F3 fake at 127": ("lda_f3", "ber_127"),
    "LDA F3 fake at Otsu": ("lda_f3", "ber_otsu"),
    "network fake at 127": ("sae", "ber_127"),
    "network fake at Otsu": ("sae", "ber_otsu"),
}


def _targets() -> list[Target]:
    table = read_table(Path(yadav2019.__file__).with_suffix(".csv")).query("fitted")
    figures = table.fillna({"authenticator": ""}).set_index(["attack", "authenticator", "metric"])
    percent, means, spreads = (100 * figures["published"]).round(2).to_dict(), [], []
    for name, row in ROWS.items():
        ber, sd = percent[*row, "ber"], percent[*row, "ber_std"]
        # Reprints pass through the channel twice, and are held more loosely.
        tolerance, share_of_sd = (0.007, 0.2) if "fake" in name else (0.005, 0.1)
        means.append(Target(f"BER, {name}", ber / 100, tolerance))
        spreads.append(Target(f"sd of BER, {name}", sd / 100, share_of_sd * sd / 100))
    return means + spreads


TARGETS = _targets()
PRIORS = Priors(
    {
        "phaser6500.dot_amount_sd": Prior(0.36, 0.8, highest=2),
        "phaser6500.print_amount_sd": Prior(0.016, 0.8, highest=1),
        "phaser6500.mottle_sd": Prior(0.2, 0.6, highest=2),
        "phaser6500.mottle_size_um": Prior(125, 0.6, highest=LONGEST_UM),
        "phaser6500.dot_spread_um": Prior(24.1, 0.25),
        # As many dot pitches as the Indigo starts from.
        "phaser6500.jitter_um": Prior(10.6, 0.4),
        "phaser6500.jitter_size_um": Prior(33.9, 0.4),
        "phaser6500.print_jitter_sd": Prior(0.03, 0.8, highest=2),
        "phaser6500.grain_sd": Prior(0.34, 0.8, highest=2),
        "phaser6500.threshold": Prior(0.28, 0.25, highest=0.9),
        "phaser6500.softness": Prior(0.13, 0.5, highest=1),
        "phaser6500.light_scatter_um": Prior(21.2, 0.5),
        "v850-9600.shift_um": Prior(2, 0.6),
        "v850-9600.gamma": Prior(0.61, 0.2, highest=5),
    }
)
PRINTER = {
    "resolution_dpi": 600,
    "grain_size_um": 6.35,
    "ink_absorption": 0.75,
    "paper_white": 0.93,
}
SCANNER = {
    "resolution_ppi": 9600,
    "blur_um": 6.35,
    "scan_blur_sd": 0,
    "noise_sd": 0.05,
    "sharpen": 0,
    "sharpen_radius_um": 18.1,
    "gain": 1,
    "mid": 0.5,
}
# The paper gives one spread over all codes, so its split between runs and prints is assumed.
RUN_OVER_PRINT_AMOUNT_SD = 0.75


def devices(values: Values) -> tuple[PrinterSpec, ScannerSpec]:
    printer = PRINTER | settings_of("phaser6500", values)
    printer["run_amount_sd"] = round(RUN_OVER_PRINT_AMOUNT_SD * printer["print_amount_sd"], 4)
    scanner = SCANNER | settings_of("v850-9600", values)
    return PrinterSpec.model_validate(printer), ScannerSpec.model_validate(scanner)


def fit(seed: Seed) -> FittedPresets:
    solution = solve(problem(seed.child("phaser")))
    printer, scanner = devices(solution.values)
    return FittedPresets({"phaser6500": printer, "v850-9600": scanner}, [solution])


def problem(seed: Seed) -> Problem:
    trainer = StandInTrainer(seed.child("network"))
    large = Sample(seed.child("measure"), 60, PUBLISHED_SYMBOLS)
    small = Sample(seed.child("sketch"), 24, 48)

    def measure(values: Values) -> Figures:
        return figures(on_cpu(*devices(values)), large, trainer.learn)

    def sketch(values: Values) -> Figures:
        printer, scanner = devices(values)
        # Half the resolution, and the noise left after averaging four pixels.
        coarse = on_cpu(printer, scanner).with_scanner(
            resolution_ppi=scanner.resolution_ppi / 2, noise_sd=scanner.noise_sd / 2
        )
        return figures(coarse, small, trainer.adapt)

    return Problem("phaser", TARGETS, PRIORS, measure, sketch, rounds=3)


def figures(channel: Channel, sample: Sample, train: Train) -> Figures:
    """Simulates every target. Forger and verifier share a scanner, so they share their scans."""
    training, originals = sample.other("training").scanned(channel), sample.scanned(channel).scans
    few = training[: LDA_TRAINING_SYMBOLS // sample.symbols**2]
    attacks = {
        "network": train(*training.arrays),
        "LDA F1": LDA(features="f1").fit(*few.arrays),
        "LDA F3": LDA(features="f3").fit(*few.arrays),
    }

    def copy(attack: Attack) -> tuple[Patterns, Pixels]:
        estimates = attack.estimate(originals.pixels)
        return estimates, Forger(attack, channel, channel).reprint(estimates, sample.seed)

    readings, fakes = {}, {}
    for name, attack in attacks.items():
        readings[name], fakes[name] = copy(attack)
    for level, reader in READERS.items():
        reader = reader.using(px_per_symbol=channel.px_per_symbol)
        readings[f"original at {level}"], fakes["threshold"] = copy(reader)
        readings |= {f"{name} fake at {level}": reader.estimate(f) for name, f in fakes.items()}

    errors = {name: reading != sample.templates for name, reading in readings.items()}
    return {f"BER, {name}": float(wrong.mean()) for name, wrong in errors.items()} | {
        f"sd of BER, {name}": spread_at_size(wrong, PUBLISHED_SYMBOLS)
        for name, wrong in errors.items()
    }
