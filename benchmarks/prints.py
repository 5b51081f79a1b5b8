"""Simulated prints, as the files that a user would have."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cdplab.channel.simulate import print_and_scan
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.data.image_files import read_scan, write_scan
from cdplab.images import Pairs, Patterns, Pixels, Scans, enlarge
from cdplab.scans.sheets.layout import SheetSpec
from cdplab.scans.sheets.writing import tiff_path, write_sheet
from cdplab.seeds import Seed
from cdplab.verification.settings import QUICK, Effort

# Quick to enroll, and as slow to verify with as a model of full effort.
BRIEF_BUT_WIDE = QUICK.model_copy(update={"width": Effort().width})


@dataclass(frozen=True)
class Shop:
    printer: str
    seed: Seed

    def templates(self, purpose: str, count: int, side: int = 64) -> Patterns:
        return self.seed.child(purpose).generator().random((count, side, side)) < 0.5

    def scan(self, patterns: Patterns, purpose: str, scanner: str, name: str = "") -> Scans:
        prints = [self.seed.child(purpose, number) for number in range(len(patterns))]
        devices = load_printer(self.printer), load_scanner(scanner)
        return print_and_scan(patterns, *devices, prints, scan=name)

    def pairs(self, purpose: str, count: int, scanner: str, side: int) -> Pairs:
        templates = self.templates(purpose, count, side)
        return Pairs(templates, self.scan(templates, purpose, scanner))

    def write(self, folder: Path, count: int, scanner: str, side: int = 64) -> None:
        templates = self.templates("enrolled", count, side)
        for number, pixels in enumerate(self.scan(templates, "enrolled", scanner).pixels):
            write_scan(folder / f"templates/{number}.png", ~templates[number] * np.uint8(255))
            write_scan(folder / f"originals/{number}.png", pixels)


def posed(image: Pixels, generator: np.random.Generator, zoom: float, kernel: int) -> Pixels:
    """On white paper, turned by any angle and seen a little from the side."""
    side, corners = len(image), np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    angle, size = generator.uniform(0, 2 * np.pi), int(1.7 * side * zoom)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = (corners + generator.uniform(-0.03, 0.03, (4, 2))) @ turn * side * zoom / 2 + size / 2
    warp = cv2.getPerspectiveTransform(np.float32((corners + 1) * side / 2), np.float32(moved))
    return cv2.warpPerspective(image, warp, (size, size), flags=kernel, borderValue=255)


def write_a4(folder: Path) -> None:
    """A sheet, and its first page at 2400 ppi as scan.tif: blurred and turned, not simulated."""
    sheet = write_sheet(SheetSpec(count=364), folder)
    page = cv2.blur(enlarge(read_scan(tiff_path(folder, sheet, 1)), 4), (5, 5))
    turn = cv2.getRotationMatrix2D((page.shape[1] / 2, page.shape[0] / 2), 1, 1)
    write_scan(folder / "scan.tif", cv2.warpAffine(page, turn, page.shape[::-1], borderValue=255))
