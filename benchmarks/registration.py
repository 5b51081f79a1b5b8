"""Measures registration on real scans and photos, and on simulated captures of known geometry.

PYTHONPATH=tests python benchmarks/registration.py [PART ...]

The parts are scans, spoilt, photos, sheets, scenes and aligned.
"""

import contextlib
import re
import sys
import time
from collections import Counter, defaultdict

import cv2
import numpy as np

import captures
from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.scans.registration.single import RegistrationError, register
from cdplab.scans.registration.whole_sheet import locate_page
from cdplab.seeds import Seed

FIRST_SEED = 5000  # apart from the tests' seeds
REAL_SCANS = range(101, 401)
HELD_OUT = range(251, 401, 6)  # the limits were set on scans up to 250


def attempt(template, image):
    """The result or None, and the CPU seconds that it took."""
    found, started = None, time.process_time()
    with contextlib.suppress(RegistrationError):
        found = register(template, image)
    return found, time.process_time() - started


def outcome(template, image, true_positions=None):
    """The start of the refusal, or else whether the placement is right to a quarter of a symbol."""
    try:
        found = register(template, image, refine=true_positions is not None)
    except RegistrationError as error:
        return re.split("[:.]", str(error))[0]
    if true_positions is None:
        return "registers"
    apart = np.hypot(*(found.placement.positions(template.shape) - true_positions)) / 4
    return "registers" if np.sqrt(np.mean(apart**2)) < 0.25 else "MISPLACED"


def scans():
    pairs = [captures.real_scan(number) for number in REAL_SCANS]
    for levels in (0, 50):
        for name, lay in [("bare", np.asarray), ("on paper", captures.on_paper)]:
            counts = Counter(outcome(t, lay(captures.darkened(i, levels))) for t, i in pairs)
            print(f"scans, {name}, {levels} levels darker: {dict(counts)}")


def spoilt():
    counts = defaultdict(Counter)
    for number in HELD_OUT:
        template, scan = captures.real_scan(number)
        paper = captures.on_paper(scan)
        truth = register(template, paper).placement.positions(template.shape)
        images = {
            **{k: captures.on_paper(captures.damaged(scan, k, number)) for k in captures.DAMAGES},
            **{f"blur of {n} symbols": cv2.GaussianBlur(paper, (0, 0), 4 * n) for n in (1, 2, 4)},
            **{f"odd columns {n} px off": captures.odd_columns_shifted(paper, n) for n in (2, 12)},
            "negative": ~paper,
        }
        templates = {
            "another template": captures.real_scan(number - 1)[0],
            **{
                f"template wrong in {n}x{n}": captures.partly_another(template, np.s_[-n:, -n:])
                for n in (50, 20, 14)
            },
        }
        for name, image in images.items():
            counts[name][outcome(template, image, truth)] += 1
        for name, other in templates.items():
            counts[name][outcome(other, paper)] += 1
    for name, each in counts.items():
        print(f"{name}: {dict(each)}")


def photos():
    pairs = captures.real_photos()
    own = [(template, *attempt(template, image)) for template, image in pairs]
    bers = np.array([captures.otsu_ber(t, found) if found else 1 for t, found, _ in own])
    print(
        f"photos: {(bers <= 0.03).sum()} of {len(pairs)} within 3%, median BER "
        f"{np.median(bers):.2%}, worst {bers.max():.2%}, {np.median([s for *_, s in own]):.2f} s"
    )
    codes = {template.tobytes(): template for template, _ in pairs}
    others = [
        attempt(other, image)
        for template, image in pairs
        for key, other in codes.items()
        if key != template.tobytes()
    ]
    print(
        f"against other codes: {sum(found is not None for found, _ in others)} of {len(others)} "
        f"register, {np.median([s for _, s in others]):.2f} s"
    )


def sheets():
    for printer, scanner, dots in [
        ("phaser6500", "v850-2400", 1),
        ("phaser6500", "v850-2400", 2),
        ("indigo5500", "v850-2400", 1),
        ("phaser6500", "phone", 1),
    ]:
        dpi, errors, codes = load_printer(printer).resolution_dpi, [], 0
        for seed, degrees in enumerate([1.5, 93, 184], FIRST_SEED):
            sheet, templates = captures.seeded_sheet(
                seed, printer_dpi=dpi, dots_per_symbol=dots, paper="110x110"
            )
            image, geometry = captures.scan_sheet(
                sheet, templates, printer, scanner, degrees, mirrored=degrees > 180, seed=seed
            )
            errors.append(captures.sheet_errors(locate_page([sheet], templates, image), geometry))
            codes += len(sheet.on_page(1))
        rms, worst = np.hstack(errors)
        print(
            f"{printer} {scanner} {dots} dots: {len(rms)} of {codes} found, {(rms <= 0.1).sum()} "
            f"within 0.1; RMS median {np.median(rms):.3f}, largest {rms.max():.3f}; worst symbol "
            f"median {np.median(worst):.2f}, largest {worst.max():.2f}"
        )


def scenes():
    for printer, scanner in [
        ("indigo5500", "v850-2400"),
        ("phaser6500", "v850-2400"),
        ("indigo5500", "phone"),
    ]:
        for symbols, count in [(32, 20), (64, 20), (228, 4)]:
            for wrong in (0, 0.1, 0.25):
                errors, seconds = [], []
                for seed in range(FIRST_SEED, FIRST_SEED + count):
                    template, scans = captures.printed(symbols, seed, printer, scanner, wrong)
                    image, geometry = captures.photograph(template, scans, seed)
                    found, took = attempt(template, image)
                    seconds.append(took)
                    if found:
                        errors.append(np.sqrt(np.mean(geometry.errors(found.placement) ** 2)))
                median, largest = np.quantile(errors or [np.nan], [0.5, 1])
                print(
                    f"{printer} {scanner} {symbols} symbols, {wrong:.0%} wrong: {len(errors)} of "
                    f"{count}; RMS median {median:.2f}, largest {largest:.2f}; "
                    f"{np.median(seconds):.2f} s"
                )


def aligned():
    for symbols, count in [(64, 200), (228, 40)]:
        seeds = range(FIRST_SEED, FIRST_SEED + count)
        templates = np.array([captures.random_template(symbols, seed) for seed in seeds])
        devices = load_printer("indigo5500"), load_scanner("v850-2400")
        scans = print_and_scan(templates, *devices, [Seed(seed) for seed in seeds]).pixels
        results = [attempt(*pair) for pair in zip(templates, scans, strict=True)]
        found = [each for each, _ in results if each]
        others = [attempt(templates[n - 1], scans[n]) for n in range(10)]
        print(
            f"aligned, {symbols} symbols: {len(found)} of {count} register, "
            f"{sum(not each.resampled for each in found)} untouched, mean "
            f"{1000 * np.mean([s for _, s in results]):.0f} ms; against another code "
            f"{sum(each is not None for each, _ in others)} of 10, "
            f"{np.mean([s for _, s in others]):.2f} s"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scans, spoilt, photos, sheets, scenes, aligned)}
    for part in sys.argv[1:] or parts:
        parts[part]()
