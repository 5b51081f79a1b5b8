"""Enrolls on simulated prints, and verifies fresh originals, fakes and bad captures.

python benchmarks/verification.py [--seed N] [--pairs N] [--fresh N] [CASE ...]

The fakes come from the true channel and an attacker of their own, which `enroll` never sees.
"""

import argparse
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import cv2
import numpy as np

from cdplab.attacks import compact, copier
from cdplab.config.attacks import CompactSpec, CopierSpec
from cdplab.config.preset_files import load_printer
from cdplab.images import Pairs, Patterns, Pixels, enlarge
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification import batch
from cdplab.verification.enrolment import enroll
from cdplab.verification.settings import Effort, Settings
from cdplab.verification.summary import summary
from cdplab.verification.verifier import Verifier
from prints import BRIEF_BUT_WIDE, Shop, posed

# Printer, the verifier's scanner and the attacker's.
CASES = {
    "indigo": ("indigo5500", "v850-2400", "v850-6400"),
    "phaser": ("phaser6500", "v850-2400", "v850-9600"),
    "phone": ("indigo5500", "phone", "v850-6400"),
}
FEW = 10


def tally(
    label: str, verifier: Verifier, *columns: Iterable[Pixels | Patterns], count: int | None = None
) -> None:
    rows = list(zip(*columns, strict=False))[:count]
    verdicts = Counter(str(verifier.verify(*row).verdict) for row in rows)
    counts = (f"{name} {verdicts[name]:3}" for name in ("genuine", "fake", "too_poor"))
    print(f"{label:38}", *counts, sep="   ", flush=True)


def spoilers(k: int, generator: np.random.Generator) -> dict[str, Callable[[Pixels], Pixels]]:
    def blurred(symbols: float) -> Callable[[Pixels], Pixels]:
        return lambda image: cv2.GaussianBlur(image, (0, 0), symbols * k)

    def noisy(levels: float) -> Callable[[Pixels], Pixels]:
        return lambda x: np.uint8((x + generator.normal(0, levels, x.shape)).clip(0, 255))

    return {
        "JPEG at 85": lambda x: cv2.imdecode(cv2.imencode(".jpg", x, [1, 85])[1], 0),
        "half the contrast": lambda image: image // 2 + 40,
        **{f"blur of {s} symbols": blurred(s) for s in (0.2, 0.3, 0.5, 1.0)},
        **{f"noise of {n} levels": noisy(n) for n in (10, 20, 60)},
        "half the size": lambda x: cv2.resize(x, None, fx=0.5, fy=0.5, interpolation=3),
    }


def measure(case: str, seed: Seed, pairs: int, fresh: int) -> None:
    printer, scanner, fine = CASES[case]
    shop, generator = Shop(printer, seed.child(case)), seed.child("captures").generator()
    with tempfile.TemporaryDirectory() as folder:
        shop.write(Path(folder), pairs, scanner)
        started = time.process_time()
        verifier = enroll(folder, Settings(printer_dpi=load_printer(printer).resolution_dpi))
    print(f"\n{case}: enrolled {pairs} pairs in {time.process_time() - started:.0f} CPU s")
    print("\n".join(summary(verifier.record)), end="\n\n")

    templates, half = shop.templates("fresh", fresh), fresh // 2
    originals = shop.scan(templates, "fresh", scanner).pixels
    tally("originals, aligned", verifier, templates, originals)
    for label, zoom, kernel in (("bilinear", 1, 1), ("bicubic, 1.3 times", 1.3, 2)):
        turned = [posed(image, generator, zoom, kernel) for image in originals[:half]]
        tally(f"originals, turned, {label}", verifier, templates, turned)

    own = shop.templates("attacker", 44)
    own_pairs, runtime = Pairs(own, shop.scan(own, "attacker", fine)), Runtime(seed, "cpu")
    estimator = compact.fit(CompactSpec(), own_pairs[4:], own_pairs[:4], runtime)
    stolen = shop.scan(templates[:half], "fresh", fine)
    guesses = compact.estimate(CompactSpec(), estimator, stolen, runtime)
    fakes = shop.scan(guesses, "fake", scanner).pixels
    tally(
        f"neural fakes, BER {np.mean(guesses != templates[:half]):.1%}", verifier, templates, fakes
    )
    for mode in ("threshold", "error_diffusion"):
        dots = copier.estimate(CopierSpec(halftone=mode), Model(), stolen[: half // 2], runtime)
        tally(f"photocopies, {mode}", verifier, templates, shop.scan(dots, mode, scanner).pixels)

    some, k = templates[: 3 * FEW], verifier.record.px_per_symbol
    for label, purpose in (("the same print", "fresh"), ("another print", "second")):
        again = shop.scan(some, purpose, scanner, "again").pixels
        tally(f"--enrolled, {label}", verifier, some, again, originals)
    for label, spoil in spoilers(k, generator).items():
        for kind, images in (("originals", originals), ("fakes", fakes)):
            tally(f"{kind}, {label}", verifier, templates, map(spoil, images[:FEW]))
    digital = enlarge(~some, k) * np.uint8(255)
    for label, images in {
        "blank": np.full_like(originals[:1], 230),
        "noise": generator.integers(256, size=digital.shape, dtype=np.uint8),
        "another code": originals[1:],
        "negative": ~originals,
        "digital template": digital,
        "digital template, blurred": [cv2.GaussianBlur(x, (0, 0), 0.35 * k) for x in digital],
    }.items():
        tally(label, verifier, templates, images, count=FEW // 2)


def measure_speed(seed: Seed, effort: Effort) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        Shop("indigo5500", seed).write(folder, 40, "v850-2400", side=228)
        verifier = enroll(folder, Settings(effort=effort))
        items = batch.find_items(folder / "templates", folder / "originals")
        wall, cpu = time.perf_counter(), time.process_time()
        verdicts = Counter(str(result.verdict) for _, result in batch.verify_items(verifier, items))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    print(f"228x228: {len(items) / wall:.1f} a second, {cpu / len(items):.3f} CPU s each", verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"{', '.join(CASES)} or speed; by default all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--fresh", type=int, default=200)
    arguments = parser.parse_args()
    for case in arguments.cases or [*CASES, "speed"]:
        if case == "speed":
            measure_speed(Seed(arguments.seed), BRIEF_BUT_WIDE)
        else:
            measure(case, Seed(arguments.seed), arguments.pairs, arguments.fresh)
