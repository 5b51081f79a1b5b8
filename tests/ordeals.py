"""What a verifier is put through. None of it shares code with what `enroll` trains on.

Each ordeal takes a cropped 8-bit scan, its pixels per symbol and a seed.
"""

import cv2
import numpy as np

import captures
from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.data.image_files import write_scan
from cdplab.images import enlarge
from cdplab.seeds import Seed
from cdplab.verification.settings import QUICK

# The least that makes a sound model of clear prints.
BRIEF = QUICK.model_copy(
    update={"attacker_steps": 100, "practice_codes": 8, "choice_codes": 4}
    | {"reprints": 8, "photocopies": 6, "imitations": 4}
)


def real_pair(number, side):
    """The top left of a real template and of its scan."""
    template, scan = captures.real_scan(number)
    return template[:side, :side], scan[: 4 * side, : 4 * side]


def write_real(folder, numbers, side):
    for place, number in enumerate(numbers):
        template, scan = real_pair(number, side)
        write_scan(folder / f"templates/{place}.png", ~template * np.uint8(255))
        write_scan(folder / f"originals/{place}.png", scan)


def finer_press(printer, times, **settings):
    own = load_printer(printer)
    lengths = "dot_spread_um", "jitter_um", "jitter_size_um"
    smaller = {name: getattr(own, name) / times for name in lengths}
    return own.model_copy(
        update=smaller | settings | {"resolution_dpi": own.resolution_dpi * times}
    )


def reprinted(patterns, press, printer, scanner, symbols):
    """On `press`, at the size that the codes have on `printer`."""
    prints = [Seed(8).child("reprint", number) for number in range(len(patterns))]
    size = {"symbols_per_side": symbols, "code_dpi": load_printer(printer).resolution_dpi}
    return print_and_scan(patterns, press, load_scanner(scanner), prints, **size).pixels


def imitations(fine_scans, symbols, times, printer, scanner):
    """Copies of the prints' pictures, on a press `times` as fine."""
    size = (symbols * times,) * 2
    pictures = [cv2.resize(scan, size, interpolation=cv2.INTER_AREA) for scan in fine_scans]
    dots = np.array([each < np.quantile(each, 0.55) for each in pictures])
    return reprinted(dots, finer_press(printer, times, threshold=0.5), printer, scanner, symbols)


def isolated(template, share, seed=0):
    """That share of the symbols, those with the most neighbours of the other colour first."""
    padded, (rows, columns) = np.pad(template, 1, "edge"), template.shape
    unlike = sum(padded[y : y + rows, x : x + columns] != template for y, x in np.ndindex(3, 3))
    order = unlike + np.random.default_rng(seed).random(template.shape)
    return order > np.quantile(order, 1 - share)


def wrong(template, share):
    """Swapped roles: beside this template, an original is a fake with `share` wrong symbols."""
    return template ^ isolated(template, share) if share else template


def holes_added(template, share):
    """Beside this template, an original has `share` lone holes too many: the faintest of errors."""
    inked = cv2.boxFilter(template.astype(np.float32), -1, (3, 3), normalize=False)
    order = np.where(template, -1, inked + np.random.default_rng(0).random(template.shape))
    return template | (order > np.quantile(order, 1 - share))


def _shaken(image, length):
    return cv2.blur(image, (length, 1))


def _bytes(image):
    return np.rint(image).clip(0, 255).astype(np.uint8)


def blurred(image, sd):
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), sd)


def jpeg(image, quality):
    return cv2.imdecode(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], 0)


def _inked(image, k, symbols):
    """Ink spreads by that much of a symbol each way, or shrinks."""
    fine = cv2.resize(image, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * round(abs(4 * k * symbols)) + 1,) * 2)
    moved = (cv2.erode if symbols > 0 else cv2.dilate)(fine, disc)
    return cv2.resize(moved, image.shape[::-1], interpolation=cv2.INTER_AREA)


def _noisy(image, levels, seed):
    return _bytes(image + np.random.default_rng(seed).normal(0, levels, image.shape))


def _sharpened(image, k, amount):
    return _bytes(image + amount * (image - blurred(image, k / 2)))


def _banded(image, k, seed):
    return _bytes(image * (1 + 0.2 * np.sin(np.arange(len(image)) / 2 / k + seed))[:, None])


def _stroked(image, width, level, seed, count=1):
    generator, side, image = np.random.default_rng(seed), len(image), image.copy()
    for _ in range(count):
        middle, angle = generator.uniform(0.25, 0.75, 2) * side, generator.uniform(0, np.pi)
        ends = middle + np.outer([-side, side], [np.cos(angle), np.sin(angle)])
        cv2.line(image, *ends.astype(int).tolist(), level, max(1, round(width)), cv2.LINE_AA)
    return image


def _dusty(image, k, seed):
    generator, image = np.random.default_rng(seed), image.copy()
    for _ in range(image.size // k**2 // 700):
        place = generator.integers(len(image), size=2).tolist()
        cv2.circle(image, place, round(k * generator.uniform(0.5, 1.5)), 235, -1)
    return image


def _thumbed(image, k, seed):
    centre = np.random.default_rng(seed).uniform(0.25, 0.75, (2, 1, 1)) * len(image)
    radius = np.hypot(*(np.indices(image.shape) - centre))
    return _bytes(image * (1 - 0.8 * (radius < len(image) / 5) * (np.sin(radius / k) > 0)))


DRIFTS = {
    "more ink, 0.2 symbols": lambda x, k, seed: _inked(x, k, 0.2),
    "less ink, 0.2 symbols": lambda x, k, seed: _inked(x, k, -0.2),
    "blur of 0.4 symbols": lambda x, k, seed: _bytes(blurred(x, 0.4 * k)),
    "gamma 0.6": lambda x, k, seed: _bytes(255 * (x / 255) ** 0.6),
    "gamma 1.6": lambda x, k, seed: _bytes(255 * (x / 255) ** 1.6),
    "30 levels darker": lambda x, k, seed: captures.darkened(x, 30),
    "bands of 20%": _banded,
    "noise of 12 levels": lambda x, k, seed: _noisy(x, 12, seed),
    "JPEG at 75": lambda x, k, seed: jpeg(x, 75),
    "ink, blur and tone together": lambda x, k, seed: captures.darkened(
        _bytes(blurred(_inked(x, k, 0.1), 0.25 * k)), 12
    ),
}
DAMAGES = {
    **{
        kind: lambda x, k, seed, kind=kind: captures.damaged(x, kind, seed)
        for kind in captures.DAMAGES
    },
    "thin black pen": lambda x, k, seed: _stroked(x, 1.2 * k, 0, seed),
    "three pen lines": lambda x, k, seed: _stroked(x, 2.5 * k, 10, seed, count=3),
    "shake": lambda image, k, seed: _shaken(image, 3 * k - 1),
    "dust": _dusty,
    "fingerprint": _thumbed,
    "sharpened": lambda x, k, seed: _sharpened(x, k, 2),
    "sharpened hard": lambda x, k, seed: _sharpened(x, k, 6),
    "on paper": lambda x, k, seed: captures.on_paper(x),
    "blur of 0.7 symbols": lambda x, k, seed: _bytes(blurred(x, 0.7 * k)),
    "out of focus": lambda x, k, seed: _bytes(blurred(captures.on_paper(x), 1.25 * k)),
    "JPEG at 20": lambda x, k, seed: jpeg(x, 20),
    "odd columns shifted": lambda x, k, seed: captures.odd_columns_shifted(captures.on_paper(x), k),
    "negative": lambda x, k, seed: ~x,
}


def covered(image, symbols, side, paint):
    """A forger's fake, with a square of `side` symbols of `paint` over each of `symbols`."""
    k = len(image) // len(symbols)
    hidden = enlarge(cv2.dilate(symbols.astype(np.uint8), np.ones((side, side), np.uint8)) > 0, k)
    black, white = np.quantile(image, [0.01, 0.99])
    paints = {"black": black, "grey": image.mean(), "white": white, "blur": blurred(image, 1.5 * k)}
    return _bytes(np.where(hidden, paints[paint], image))


def cover_ups(template, image, share):
    """Of a fake with `share` wrong symbols, whose forger doubts those and as many again.

    He can afford to cover some or all of them, and knows better than a real one could which.
    """
    doubtful, lots = isolated(template, 2 * share), np.random.default_rng(1).random(template.shape)
    choices = {
        "a fifth of the wrong": isolated(template, share) & (lots < 0.2),
        "all the doubtful": doubtful,
    }
    for name, symbols in choices.items():
        for side in 1, 3:
            for paint in "black", "grey", "white", "blur":
                yield f"{name}, {paint}, {side} wide", covered(image, symbols, side, paint)
