"""Stand-ins for data sets: each layout's folders, names and formats, with simulated scans.

Fakes are reprints of templates with some symbols flipped, and no attack's work.
"""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from cdplab.channel.simulate import print_and_scan
from cdplab.channel.templates import draw_templates
from cdplab.config.preset_files import load_printer, load_scanner
from cdplab.config.templates import TemplateSpec
from cdplab.images import cell_means, enlarge
from cdplab.seeds import Seed

INDIGOS = {"55": "indigo5500", "76": "indigo7600"}
FLIPPED = 0.15


@dataclass
class StandIn:
    """What was written, keyed as in a Listing. Scans are aligned and in the order of `ids`."""

    folder: Path
    ids: list[str]
    templates: np.ndarray
    originals: dict = field(default_factory=dict)
    fakes: dict = field(default_factory=dict)


def write_stand_in(layout, folder, codes=6, symbols=32, seed=0, **options):
    """`layout` is own, indigo, pulfer, csgc or scantrust. Codes are numbered from 1."""
    root = Seed(seed).child("stand-in", options.get("density", 50))
    spec = TemplateSpec(symbols=symbols, ink_density=options.get("density", 50) / 100)
    templates = draw_templates(spec, [root.child(code) for code in range(codes)])
    written = StandIn(Path(folder), [str(code + 1) for code in range(codes)], templates)
    WRITERS[layout](written, root, **options)
    return written


def _own(written, root, extras=True):
    """Two print runs and two kinds of fake. Codes lie turned, with paper around them."""
    folder, templates, half = written.folder, written.templates, len(written.ids) // 2
    prints = root.child("print")
    scans = written.originals["real"] = _scan(templates, "indigo5500", prints)
    _save(folder / "templates", "{:04}.png", _as_file(templates))
    _save(folder / "originals/monday", "{:04}.png", _on_paper(scans[:half]))
    _save(folder / "originals/tuesday", "{:04}.png", _on_paper(scans[half:]), first=half + 1)
    for kind, printer in (("reprint", "indigo5500"), ("other_press", "indigo7600")):
        fakes = written.fakes[kind, "real", "real"] = _fake(templates, printer, root.child(kind))
        _save(folder / "fakes" / kind, "{}.tif", _on_paper(fakes))
    for name in ("enrolled", "repeats", "high_resolution") if extras else ():
        scanner = "v850-6400" if name == "high_resolution" else "v850-2400"
        again = _scan(templates, "indigo5500", prints, scanner, scan=name)
        _save(folder / name, "{:04}.png", _on_paper(again))


def _indigo(written, root, density=50):
    tail = f"des3_812.8dpi_2400dpi/dens{density}"
    templates = enlarge(_as_file(written.templates), 3)
    _save(written.folder / f"template_original/dens{density}", "{:04}.tiff", templates)
    originals, fakes = "print_original/HPI{}_" + tail, "print_fake/HPI{}_EHPI{}_" + tail
    _both_indigos(written, root, originals, fakes, "{:06}.tiff")


def _pulfer(written, root):
    _save(written.folder / "templates", "{}.tiff", _as_file(written.templates))
    _both_indigos(written, root, "originals_{}", "fakes_{}_{}", "{}.tiff")


def _both_indigos(written, root, originals, fakes, name):
    for a, printer in INDIGOS.items():
        scans = _scan(written.templates, printer, root.child(a), bits=16)
        written.originals[printer] = scans
        _save(written.folder / originals.format(a), name, scans)
        for d, copied in INDIGOS.items():
            scans = _fake(written.templates, printer, root.child(a, d), bits=16)
            written.fakes["real", copied, printer] = scans
            _save(written.folder / fakes.format(a, d), name, scans)


def _csgc(written, root):
    folder, name = written.folder / "2400dpi_NEW", "Scan{:05}.tif"
    scans = written.originals["phaser6500"] = _scan(written.templates, "phaser6500", root)
    templates = enlarge(_as_file(written.templates), 4)
    _save(folder / "bin_exact_crop_4", name, templates, dpi=(72, 72))
    _save(folder / "resize_exact_crop", name, scans, dpi=(72, 72))


def _scantrust(written, root):
    """Only the first half of the codes have fakes."""
    folder, name = written.folder / "unique_cdp", "{:05}.png"
    fine = _scan(written.templates, "indigo5500", root, "v850-6400")
    scans = written.originals["scantrust"] = np.rint(cell_means(fine, 2)).astype(np.uint8)
    _save(folder / "template", name, _as_file(written.templates))
    _save(folder / "original", name, scans)
    for kind in ("otsu", "neural"):
        some = written.templates[: len(written.ids) // 2]
        fine = _fake(some, "indigo5500", root.child(kind), scanner="v850-6400")
        fakes = np.rint(cell_means(fine, 2)).astype(np.uint8)
        written.fakes[kind, "scantrust", "scantrust"] = fakes
        _save(folder / "copy" / kind, name, fakes)


WRITERS = {
    "own": _own,
    "indigo": _indigo,
    "pulfer": _pulfer,
    "csgc": _csgc,
    "scantrust": _scantrust,
}


def _scan(patterns, printer, seed, scanner="v850-2400", bits=8, scan=""):
    device = load_scanner(scanner).model_copy(update={"bit_depth": bits})
    prints = [seed.child("print", code) for code in range(len(patterns))]
    return print_and_scan(patterns, load_printer(printer), device, prints, scan=scan).pixels


def _fake(templates, printer, seed, **scanning):
    wrong = seed.child("errors").generator().random(templates.shape) < FLIPPED
    return _scan(templates ^ wrong, printer, seed, **scanning)


def _as_file(templates):
    return ~templates * np.uint8(255)


def _on_paper(scans):
    paper = np.percentile(scans, 99.5)
    return [
        np.rot90(np.pad(scan, ((14, 19), (23, 16)), constant_values=paper), turns)
        for turns, scan in enumerate(scans)
    ]


def _save(folder, name, images, first=1, **tags):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "Thumbs.db").write_bytes(b"\xd0\xcf\x11\xe0")
    for number, image in enumerate(images, first):
        Image.fromarray(image).save(folder / name.format(number), **tags)
