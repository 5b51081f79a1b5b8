"""Enrolls, and verifies fresh originals, fakes and bad captures.

PYTHONPATH=tests python benchmarks/verification.py [--seed N] [--pairs N] [--fresh N] [CASE ...]

Real fakes are real scans shown with wrong templates. Simulated ones come from the true channel and
an attacker of their own, which `enroll` never sees.
"""

import argparse
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import captures
import ordeals
from cdplab import CdplabError, Verifier, enroll, load_printer
from cdplab.attacks import Compact, Copier
from cdplab.data.image_files import read_scan, read_template, write_scan
from cdplab.images import Patterns, Pixels, enlarge
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.verification import batch
from cdplab.verification.settings import Effort, Settings
from cdplab.verification.summary import summary
from prints import BRIEF_BUT_WIDE, Shop, posed

# Printer, the verifier's scanner and the attacker's.
CASES = {
    "indigo": ("indigo5500", "v850-2400", "v850-6400"),
    "phaser": ("phaser6500", "v850-2400", "v850-9600"),
    "phone": ("indigo5500", "phone", "v850-6400"),
}
FEW = 10
REAL_SCANS = range(101, 401)
OTHER_SHEETS = range(201, 401, 10)  # the method was tuned on scans up to 200


def tally(
    label: str, verifier: Verifier, *columns: Iterable[Pixels | Patterns], count: int | None = None
) -> None:
    rows = list(zip(*columns, strict=False))[:count]
    verdicts = Counter(str(verifier.verify(*row).verdict) for row in rows)
    counts = (f"{name} {verdicts[name]:3}" for name in ("genuine", "fake", "too_poor"))
    print(f"{label:44}", *counts, sep="   ", flush=True)


def enrolled(name: str, folder: Path, settings: Settings, kept: Path | None) -> Verifier:
    if kept and (kept / name).exists():
        return Verifier.load(kept / name)
    started = time.process_time()
    try:
        verifier = enroll(folder, settings)
    except CdplabError as error:
        print(error)
        verifier = enroll(folder, settings.model_copy(update={"against": "photocopy"}))
    print(f"\n{name}: enrolled in {time.process_time() - started:.0f} CPU s")
    print("\n".join(summary(verifier.record)), end="\n\n")
    if kept:
        verifier.save(kept / name)
    return verifier


def real_model(first: int, kept: Path | None, count: int = 100, side: int = 100) -> Verifier:
    with tempfile.TemporaryDirectory() as folder:
        ordeals.write_real(Path(folder), range(first, first + count), side)
        return enrolled(f"real-{first}-{count}-{side}", Path(folder), Settings(), kept)


def tally_real(label: str, verifier: Verifier, numbers: Sequence[int], shares, spoil=None) -> None:
    pairs = [ordeals.real_pair(number, verifier.record.symbols[0]) for number in numbers]
    scans = [spoil(x, 4, n) if spoil else x for n, (_, x) in zip(numbers, pairs, strict=True)]
    for share in shares:
        templates = [ordeals.wrong(template, share) for template, _ in pairs]
        tally(f"{label}, {share:.0%} wrong", verifier, templates, scans)


def measure_blocks(kept: Path | None) -> None:
    for first in 101, 201, 301:
        others = [n for n in REAL_SCANS if not first <= n < first + 100]
        verifier = real_model(first, kept)
        tally_real(f"enrolled from {first}", verifier, others, (0, 0.01, 0.02))
        templates, scans = zip(*map(captures.real_scan, others), strict=True)
        tally(
            "2% wrong, all holes",
            verifier,
            [ordeals.holes_added(t, 0.02) for t in templates],
            scans,
        )


def measure_ordeals(table: dict, kept: Path | None) -> None:
    verifier = real_model(101, kept)
    for name, spoil in table.items():
        tally_real(name, verifier, OTHER_SHEETS, (0, 0.02), spoil)


def measure_cover_ups(kept: Path | None) -> None:
    verifier, rows = real_model(101, kept), defaultdict(list)
    for template, scan in map(captures.real_scan, OTHER_SHEETS[::4]):
        for name, image in ordeals.cover_ups(template, scan, 0.02):
            rows[name].append((ordeals.wrong(template, 0.02), image))
    for name, pairs in rows.items():
        tally(name, verifier, *zip(*pairs, strict=True))


def measure_marked(kept: Path | None) -> None:
    """A small code, enrolled with and without a pen line on one scan in ten."""
    clean = real_model(101, kept, count=60, side=48)
    with tempfile.TemporaryDirectory() as name:
        ordeals.write_real(Path(name), range(101, 161), 48)
        marks = captures.SHARED / "hard-captures/marked"
        shutil.copytree(marks, Path(name, "originals"), dirs_exist_ok=True)
        marked = enrolled("marked", Path(name), Settings(), kept)
    for label, verifier in ("clean", clean), ("marked", marked):
        tally_real(label, verifier, range(201, 401), (0, 0.01, 0.02))


def measure_phone_prints(kept: Path | None) -> None:
    """Enrolled on six codes, each capture turned or mirrored to make its template distinct."""
    source = captures.SHARED / "phone-prints"
    names = sorted(path.stem for path in (source / "templates").iterdir())

    def pairs(kind: str, codes: Sequence[str]) -> list[tuple[int, Patterns, Pixels]]:
        return [
            (number, read_template(source / f"templates/{code}.png", 400), read_scan(path))
            for code in codes
            for number, path in enumerate(sorted(source.glob(f"{kind}/{code}_*.png")))
        ]

    with tempfile.TemporaryDirectory() as name:
        for place, (number, template, image) in enumerate(pairs("originals", names[:6])):
            for kind, pixels in ("templates", ~template * np.uint8(255)), ("originals", image):
                turned = np.rot90(pixels if number < 4 else pixels.T, number)
                write_scan(Path(name, kind, f"{place}.png"), np.ascontiguousarray(turned))
        verifier = enrolled("phone-prints", Path(name), Settings(), kept)
    for kind, share in ("originals", 0), ("fakes", 0), ("originals", 0.05):
        _, templates, images = zip(*pairs(kind, names[6:]), strict=True)
        shown = [ordeals.wrong(template, share) for template in templates]
        tally(f"{kind}, {share:.0%} wrong", verifier, shown, images)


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


def measure(case: str, seed: Seed, pairs: int, fresh: int, kept: Path | None) -> None:
    printer, scanner, fine = CASES[case]
    shop, generator = Shop(printer, seed.child(case)), seed.child("captures").generator()
    with tempfile.TemporaryDirectory() as folder:
        shop.write(Path(folder), pairs, scanner)
        settings = Settings(printer_dpi=load_printer(printer).resolution_dpi)
        verifier = enrolled(f"{case}-{pairs}", Path(folder), settings, kept)

    templates, half = shop.templates("fresh", fresh), fresh // 2
    originals = shop.scan(templates, "fresh", scanner).pixels
    tally("originals, aligned", verifier, templates, originals)
    for label, zoom, kernel in (("bilinear", 1, 1), ("bicubic, 1.3 times", 1.3, 2)):
        turned = [posed(image, generator, zoom, kernel) for image in originals[:half]]
        tally(f"originals, turned, {label}", verifier, templates, turned)

    own = shop.templates("attacker", 44)
    attack = Compact(validation_codes=4).using(Runtime(seed, "cpu"))
    attack.fit(own, shop.scan(own, "attacker", fine).pixels)
    stolen = shop.scan(templates[:half], "fresh", fine).pixels
    guesses = attack.using(px_per_symbol=attack.px_per_symbol).estimate(stolen)
    fakes = shop.scan(guesses, "fake", scanner).pixels
    tally(
        f"neural fakes, BER {np.mean(guesses != templates[:half]):.1%}", verifier, templates, fakes
    )
    press = ordeals.finer_press(printer, 2)
    better = ordeals.reprinted(guesses[: half // 2], press, printer, scanner, templates.shape[-1])
    tally("the same, on a press twice as fine", verifier, templates, better)
    for mode in ("threshold", "error_diffusion"):
        copier = Copier(halftone=mode).using(px_per_symbol=attack.px_per_symbol)
        dots = copier.estimate(stolen[: half // 2])
        tally(f"photocopies, {mode}", verifier, templates, shop.scan(dots, mode, scanner).pixels)

    some, k = templates[: 3 * FEW], verifier.record.px_per_symbol
    for label, purpose in (("the same print", "fresh"), ("another print", "second")):
        again = shop.scan(some, purpose, scanner, "again").pixels
        tally(f"--enrolled, {label}", verifier, some, again, originals)
    for finer in 2, 4:
        copies = ordeals.imitations(stolen[:FEW], some.shape[-1], finer, printer, scanner)
        tally(f"imitations, {finer} times as fine", verifier, some, copies)
        tally("the same, with --enrolled", verifier, some, copies, originals)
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


REAL_CASES = {
    "blocks": measure_blocks,
    "drift": partial(measure_ordeals, ordeals.DRIFTS),
    "damage": partial(measure_ordeals, ordeals.DAMAGES),
    "cover-ups": measure_cover_ups,
    "marked": measure_marked,
    "phone-prints": measure_phone_prints,
}

if __name__ == "__main__":
    everything = [*REAL_CASES, *CASES, "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"{', '.join(everything)}; by default all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--fresh", type=int, default=200)
    parser.add_argument("--keep", type=Path, help="A folder in which to keep and reuse the models.")
    asked = parser.parse_args()
    for case in asked.cases or everything:
        if case == "speed":
            measure_speed(Seed(asked.seed), BRIEF_BUT_WIDE)
        elif case in REAL_CASES:
            REAL_CASES[case](asked.keep)
        else:
            measure(case, Seed(asked.seed), asked.pairs, asked.fresh, asked.keep)
