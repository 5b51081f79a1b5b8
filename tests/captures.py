"""Simulated photos of codes and scans of sheets, whose true geometry is known."""

import functools
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.data.image_files import read_scan, read_template
from cdplab.images import Scans, binarise, bit_error_rates
from cdplab.scans.sheets.layout import SheetSpec, lay_out
from cdplab.scans.sheets.writing import draw_page
from cdplab.seeds import Seed

QUIET_SYMBOLS = 8
TILE_PX = 1024
SHARED = Path(__file__).parents[2] / "shared/data"
DAMAGES = ("pen", "scratch", "curved scratch", "scribble", "glare", "blot", "sticker")


@dataclass(frozen=True)
class Geometry:
    """From an image to the paper: a homography, and then waves of (height, length) on the paper."""

    homography: np.ndarray
    waves: tuple = ()
    phase: float = 0.0

    def to_paper(self, x, y):
        u, v, w = (a * x + b * y + c for a, b, c in self.homography)
        u, v = u / w, v / w
        for height, length in self.waves:
            s, t = (2 * np.pi * each / length + self.phase for each in (u, v))
            u, v = u + height * np.sin(t + 0.4 * s), v + height * np.cos(s - 0.6 * t)
        return u, v

    def errors(self, placement, origin=(0, 0), dots_per_symbol=1):
        """For each symbol, how many symbols from its true centre the placement reads it."""
        u, v = self.to_paper(*placement.positions(placement.shape).astype(float))
        y, x = np.indices(placement.shape) + 0.5
        return np.hypot(
            (u - origin[0]) / dots_per_symbol - x, (v - origin[1]) / dots_per_symbol - y
        )

    def render(self, paper, px_per_unit, shape, margin=0):
        """The image of `paper`, whose first `margin` units lie before the origin."""
        image = np.empty(shape, paper.dtype)
        for top in range(0, shape[0], TILE_PX):
            for left in range(0, shape[1], TILE_PX):
                tile = image[top : top + TILE_PX, left : left + TILE_PX]
                y, x = np.indices(tile.shape) + 0.5
                maps = [
                    ((each + margin) * px_per_unit - 0.5).astype(np.float32)
                    for each in self.to_paper(x + left, y + top)
                ]
                tile[:] = cv2.remap(paper, *maps, cv2.INTER_LANCZOS4, None, cv2.BORDER_REPLICATE)
        return image


def random_template(shape, seed, ink_density=0.5):
    shape = (shape, shape) if isinstance(shape, int) else shape
    return Seed(seed).child("template").generator().random(shape) < ink_density


def scanned(patterns, printer, scanner, seed, dots_per_symbol=1):
    """Prints within a quiet zone, scanned with no offset so that the symbols' places are known."""
    padded = np.pad(patterns, [(0, 0), (QUIET_SYMBOLS,) * 2, (QUIET_SYMBOLS,) * 2])
    seeds = [Seed(seed).child(code) for code in range(len(patterns))]
    devices = load_printer(printer), load_scanner(scanner, offset_um=0, shift_um=0)
    return print_and_scan(padded, *devices, seeds, dots_per_symbol=dots_per_symbol)


@functools.cache
def printed(shape, seed, printer="indigo5500", scanner="v850-2400", wrong=0.0):
    """A template, and the scan of a print in which a share of its symbols are `wrong`."""
    template = random_template(shape, seed)
    flips = Seed(seed).child("flips").generator().random(template.shape) < wrong
    return template, scanned((template ^ flips)[None], printer, scanner, seed)


def cropped(scans):
    rim = QUIET_SYMBOLS * scans.px_per_symbol
    return scans.pixels[0, rim:-rim, rim:-rim].copy()


def photograph(template, scans, seed, *, zoom=1.2, tilt=0.07, wave=0.3, field=2.0, quiet=5.0):
    """The code turned, perhaps mirrored, tilted, stretched, wrinkled and unevenly lit.

    Clutter begins `quiet` symbols from it, and the image is `field` times as wide as the code.
    """
    generator, (rows, columns) = Seed(seed).child("photo").generator(), template.shape
    scale = scans.px_per_symbol * zoom
    side = round(max(rows, columns) * scale * field)
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    corners = (square - 0.5 + generator.uniform(-tilt, tilt, (4, 2))) * (columns, rows) * scale
    corners *= generator.choice([-1, 1]), generator.uniform(1, 1 + 3 * tilt)
    corners = corners @ _turn(generator.uniform(0, 360)) + side / 2
    homography = cv2.getPerspectiveTransform(
        corners.astype(np.float32), (square * (columns, rows)).astype(np.float32)
    )
    geometry = Geometry(homography, ((wave, 1.2 * max(rows, columns)),), generator.uniform(0, 7))

    paper = scans.pixels[0].astype(np.float32)
    if zoom < 1:
        paper = cv2.GaussianBlur(paper, (0, 0), 0.4 / zoom)
    image = geometry.render(paper, scans.px_per_symbol, (side, side), QUIET_SYMBOLS)
    y, x = np.indices(image.shape) + 0.5
    u, v = geometry.to_paper(x, y)
    beyond = np.maximum.reduce([-u, -v, u - columns, v - rows]) > quiet
    blocks = generator.uniform(30, 230, (14, 14))
    image[beyond] = cv2.resize(blocks, (side, side), interpolation=cv2.INTER_NEAREST)[beyond]
    lit = image * (0.45 + 0.55 * x / side) + generator.normal(0, 2, image.shape)
    return lit.clip(0, 255).astype(np.uint8), geometry


def seeded_sheet(seed, **settings):
    sheet = lay_out(SheetSpec(**settings), f"seed{seed}")
    templates = {
        code.id: random_template(sheet.symbols, seed * 10_000 + number)
        for number, code in enumerate(sheet.codes)
    }
    return sheet, templates


def scan_sheet(sheet, templates, printer, scanner, degrees, *, page=1, mirrored=False, seed=0):
    """A page turned, stretched by 0.5% along one axis, and warped by 50 and 4 micrometres.

    The codes and their quiet zones pass through the channel. Text and marks are only enlarged.
    """
    codes, dots = sheet.on_page(page), sheet.dots_per_symbol
    scans = scanned(np.array([templates[c.id] for c in codes]), printer, scanner, seed, dots)
    k = scans.px_per_symbol // dots
    assert k * dots == scans.px_per_symbol
    white = np.uint8(np.median(scans.pixels[:, 0]))
    paper = np.where(draw_page(sheet, page, templates), white, np.uint8(40))
    paper = cv2.resize(paper, None, fx=k, fy=k, interpolation=cv2.INTER_LINEAR)
    for code, pixels in zip(codes, scans.pixels, strict=True):
        top, left = ((n - QUIET_SYMBOLS * dots) * k for n in (code.top_dots, code.left_dots))
        paper[top : top + len(pixels), left : left + len(pixels)] = pixels

    forward = _turn(degrees) @ np.diag([-k if mirrored else k, 1.005 * k])
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * paper.shape[::-1] / k @ forward.T
    homography = np.linalg.inv([*np.column_stack([forward, -corners.min(axis=0)]), [0, 0, 1]])
    per_mm = sheet.printer_dpi / 25.4
    waves = ((0.05 * per_mm, 40 * per_mm), (0.004 * per_mm, 8 * per_mm))
    geometry = Geometry(homography, waves, seed)
    shape = tuple(np.ptp(corners, axis=0)[::-1].astype(int))
    return geometry.render(paper, k, shape), geometry


def sheet_errors(page, geometry):
    """For each code found, the root mean square and the largest of its symbols' errors."""
    errors = [
        geometry.errors(
            page.found[code.id].placement,
            (code.left_dots, code.top_dots),
            page.sheet.dots_per_symbol,
        )
        for code in page.sheet.codes
        if code.id in page.found
    ]
    return np.array([(np.sqrt(np.mean(each**2)), each.max()) for each in errors]).T


def real_photos():
    """Each photo in shared/data/photos after its template, or nothing if they are absent."""
    return [
        (read_template(path.with_name(path.name.replace("photo", "template")), 64), read_scan(path))
        for path in sorted(SHARED.glob("photos/*_photo.png"))
    ]


def real_scan(number):
    """A template of shared/data/csgc, from 101 to 400, and its scan at 4 px per symbol."""
    folder, name = SHARED / "csgc/2400dpi_NEW", f"Scan{number:05}.tif"
    template = read_template(folder / "bin_exact_crop_4" / name, 400)
    return template, read_scan(folder / "resize_exact_crop" / name)


def on_paper(image):
    return np.pad(image, len(image) // 10, constant_values=235)


def darkened(image, levels):
    """As from a sheet with more ink, whose darkest parts the scanner clips to black."""
    return (image.astype(int) - levels).clip(0).astype(np.uint8)


def damaged(image, kind, seed):
    """A cropped scan with one of `DAMAGES`, at a random place, and sized in proportion to it."""
    generator, side = Seed(seed).child(kind).generator(), len(image)
    y, x = (np.indices(image.shape) + 0.5) / side - generator.uniform(0.15, 0.85, (2, 1, 1))
    angle = generator.uniform(0, np.pi) if seed % 4 else seed % 8 / 8 * np.pi
    along, across = np.tensordot(_turn(np.degrees(angle)), [x, y], 1)
    if kind == "glare":
        return (image + 400 * np.exp(-(x**2 + y**2) / 0.02)).clip(0, 255).astype(np.uint8)
    covered, level = {
        "pen": (np.abs(across) < 0.02, 12),
        "scratch": (np.abs(across) < 0.012, 240),
        "curved scratch": (np.abs(across - 0.8 * along**2) < 0.012, 240),
        "scribble": ((np.abs(across - 0.06 * np.sin(70 * along)) < 0.025) & (along**2 < 0.03), 250),
        "blot": (np.hypot(x, y) < 0.15, 12),
        "sticker": (np.maximum(np.abs(along), np.abs(across)) < 0.2, 230),
    }[kind]
    opacity = cv2.GaussianBlur(covered.astype(np.float32), (0, 0), 0.7)
    paint = generator.normal(level, 2, image.shape)
    return (image + opacity * (paint - image)).clip(0, 255).astype(np.uint8)


def odd_columns_shifted(image, pixels):
    image = image.copy()
    image[:, 1::2] = np.roll(image[:, 1::2], pixels, axis=0)
    return image


def partly_another(template, part):
    other = template.copy()
    other[part] = random_template(template.shape, 999)[part]
    return other


def otsu_ber(template, registered):
    estimate = binarise(Scans(registered.pixels[None], registered.px_per_symbol), None)
    return bit_error_rates(estimate, template[None])[0]


def _turn(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, -sin], [sin, cos]])
