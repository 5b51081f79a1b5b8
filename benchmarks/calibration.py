"""Calibrates on channels whose settings it isn't told, and compares the BERs that follow.

python benchmarks/calibration.py [--seed N] [CASE ...]
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from cdplab import Channel
from cdplab.attacks import LDA
from cdplab.calibration.checks import HELD_OUT
from cdplab.calibration.run import calibrate
from cdplab.calibration.statistics import otsu_flips
from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.data.dataset import Dataset
from cdplab.images import Pairs, Scans, cell_means
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.studies.presets.fitting import LEARN, Sample

Printing = Callable[[Sample], Pairs]

# Each setting of a preset is multiplied by a lognormal factor with this deviation.
PRINTER_CHANGES = dict.fromkeys(["dot_spread_um", "threshold", "light_scatter_um"], 0.15) | {
    **dict.fromkeys(["jitter_um", "jitter_size_um", "grain_sd", "grain_size_um", "softness"], 0.3),
    **dict.fromkeys(["dot_amount_sd", "mottle_sd", "print_amount_sd", "run_amount_sd"], 0.3),
    "ink_absorption": 0.07,
}
SCANNER_CHANGES = {"blur_um": 0.2, "noise_sd": 0.4, "gamma": 0.1, "sharpen": 0.3, "shift_um": 0.3}


@dataclass(frozen=True)
class Case:
    printer: str | None
    """None is `inkjet`."""
    scanner: str = ""
    pairs: int = 10
    other_scanner: str | None = None
    """Also predicts scans by this one, with the printer as written and with its alternatives."""
    rescans: bool = False


CASES = {
    "indigo": Case("indigo5500", "v850-2400", other_scanner="v850-6400"),
    "phaser": Case("phaser6500", "v850-9600"),
    "phaser-2400": Case("phaser6500", "v850-2400"),
    "phone": Case("indigo5500", "phone"),
    "indigo-one": Case("indigo5500", "v850-2400", pairs=1),
    "phaser-one": Case("phaser6500", "v850-9600", pairs=1),
    "rescans": Case("indigo5500", "v850-2400", other_scanner="v850-6400", rescans=True),
    "inkjet": Case(None),
}


def inkjet(sample: Sample) -> Pairs:
    """A channel of another form: hard elliptical drops that overlap, miss and throw satellites,
    banding, a box of a lens, additive noise, the sRGB curve and JPEG. 4 px per symbol."""
    fine, k, scans = 12, 4, []
    for code, template in enumerate(sample.templates):
        random = sample.seed.child("inkjet", code).generator()
        ink = np.zeros(np.multiply(template.shape, fine), np.uint8)
        size, bands = random.normal(0.68, 0.015), random.normal(0, 0.07, len(template))
        for row, column in np.argwhere(template & (random.random(template.shape) > 0.01)):
            centre = np.array([column, row + bands[row]]) + 0.5 + random.normal(0, 0.17, 2)
            radius = size * random.uniform(0.75, 1.25)
            drops = [(centre, radius)] + [(centre + np.array([1.1, 0]), 0.25)] * (
                random.random() < 0.1
            )
            for place, reach in drops:
                box = (tuple(place * fine - 0.5), (2.2 * reach * fine, 1.8 * reach * fine), 0)
                cv2.ellipse(ink, box, 1, -1)
        light = cv2.blur(np.where(ink, 0.04, 0.85), (9, 9))
        light = cell_means(light, fine // k)
        light = np.clip(light + random.normal(0, 0.015, light.shape), 0, 1)
        tone = np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        _, jpeg = cv2.imencode(
            ".jpg", np.uint8(np.round(255 * tone)), [cv2.IMWRITE_JPEG_QUALITY, 90]
        )
        scans.append(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return Pairs(sample.templates, Scans(np.stack(scans), k))


def hidden_devices(case: Case, seed: Seed) -> tuple[PrinterSpec, ScannerSpec]:
    random = seed.child("devices", str(case.printer), case.scanner).generator()
    printer, scanner = (
        {name: float(random.lognormal(0, sd)) for name, sd in changes.items()}
        for changes in (PRINTER_CHANGES, SCANNER_CHANGES)
    )
    return load_printer(case.printer, scale=printer), load_scanner(case.scanner, scale=scanner)


def simulated(printer: PrinterSpec, scanner: ScannerSpec) -> Printing:
    return partial(Sample.scanned, channel=Channel(printer, scanner))


def bers(channel: Printing, seed: Seed, neural: bool = True) -> np.ndarray:
    """Of Otsu, LDA F3 and the compact network in %, learnt and tested on fresh codes."""
    training, test = channel(Sample(seed.child("train"), 240, 32)), channel(Sample(seed, 240, 32))
    runtime, errors = Runtime(seed, "cpu"), [otsu_flips(test)]
    for attack in [LDA(), LEARN.using(runtime)][: 1 + neural]:
        attack.fit(*training.arrays, validation=training[:1].arrays)
        errors.append(attack.estimate(test.scans.pixels) != test.templates)
    return 100 * np.mean(errors, axis=(1, 2, 3))


def run(name: str, seed: Seed) -> None:
    case, sample, rescans = CASES[name], Sample(seed.child("real"), CASES[name].pairs, 64), {}
    truth, dpi = inkjet, 600.0
    if case.printer:
        printer, scanner = hidden_devices(case, seed)
        truth, dpi = simulated(printer, scanner), printer.resolution_dpi
    if case.rescans:
        finer = load_scanner("v850-9600")
        rescans["repeats"] = sample.scanned(Channel(printer, scanner), scan="again").scans.pixels
        rescans["high_resolution"] = sample.scanned(
            Channel(printer, finer), scan="finer"
        ).scans.pixels
    real = truth(sample)
    data = Dataset(real.templates, real.scans.pixels, printer_dpi=dpi, **rescans)

    started = time.process_time()
    calibration = calibrate(data)
    seconds = time.process_time() - started
    fit, checks = calibration.fit, calibration.checks
    told = checks.classifier
    fresh = seed.child("fresh")
    errors = checks.predictions.groupby("codes")[["calibrated_rmse", "linear_rmse"]].mean()
    print(f"{name}: {seconds:.0f} s of CPU, misfit {fit.misfit:.2f}")
    print("  true BERs     ", bers(truth, fresh).round(1))
    print("  predicted BERs", bers(simulated(fit.printer, fit.scanner), fresh).round(1))
    used = checks.statistics.set_index(["codes", "statistic"]).loc["fitted", "Otsu BER"]
    print(f"  Otsu BER of the fitted prints themselves {100 * used['real']:.1f}")
    print("  held-out RMSE, calibrated and linear", errors.loc[HELD_OUT].to_numpy().round(4))
    print(f"  classifier {told.rate:.2f} ({told.low:.2f} to {told.high:.2f})")
    if case.other_scanner:
        other = load_scanner(case.other_scanner)
        printers = {"true": printer, "as written": fit.printer}
        printers |= {label: each.printer for label, each in fit.alternatives.items()}
        for label, each in printers.items():
            print(
                f"  with {case.other_scanner}, {label}",
                bers(simulated(each, other), fresh, False).round(1),
            )
        for setting in ("blur_um", "noise_sd"):
            values = [getattr(each.scanner, setting) for each in (fit, *fit.alternatives.values())]
            print(f"  {setting}: true {getattr(scanner, setting):.3g}, fits {values}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--seed", type=int, default=1, help="Chooses the hidden channels.")
    arguments = parser.parse_args()
    for case_name in arguments.cases or CASES:
        run(case_name, Seed(arguments.seed))
