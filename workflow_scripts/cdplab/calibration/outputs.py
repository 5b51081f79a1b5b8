"""The files that a calibration writes. It imports little, so a command can check them at once."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from cdplab.config.devices import PrinterSpec, ScannerSpec, Uncertainty
from cdplab.config.preset_files import (
    PRESET_FORMAT_VERSION,
    PRINTER_FILE,
    SCANNER_FILE,
    UNCERTAINTY_KEY,
)
from cdplab.config.yaml_files import with_end_mark
from cdplab.errors import CdplabError
from cdplab.storage.atomic import atomic_path

FINE_SCANNER_FILE, REPORT_FILE = "high_resolution_scanner.yaml", "report.html"
FIGURE_FOLDER = "figures"


def check_nothing_is_replaced(folder: Path) -> None:
    names = (PRINTER_FILE, SCANNER_FILE, FINE_SCANNER_FILE, REPORT_FILE, FIGURE_FOLDER)
    if found := [name for name in names if (folder / name).exists()]:
        raise CdplabError(
            f"{folder} already has {' and '.join(found)}. Choose another folder, or add --force "
            "to replace the calibration in it."
        )


@contextmanager
def replacing_calibration(folder: Path) -> Iterator[Path]:
    """A hidden folder to write in, whose files move to `folder` if the block succeeds.

    The old presets go first and the new printer comes last, so two calibrations are never mixed.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(".partial", ".", folder) as name:
        draft = Path(name)
        yield draft
        for old in (PRINTER_FILE, SCANNER_FILE, FINE_SCANNER_FILE, REPORT_FILE):
            (folder / old).unlink(missing_ok=True)
        files = [path for path in draft.rglob("*") if path.is_file()]
        for path in sorted(files, key=lambda path: path.name == PRINTER_FILE):
            target = folder / path.relative_to(draft)
            target.parent.mkdir(exist_ok=True)
            path.replace(target)


def write_preset(
    path: Path,
    device: PrinterSpec | ScannerSpec,
    header: str,
    assumed: Collection[str] = (),
    uncertainty: Uncertainty | None = None,
) -> None:
    """A comment marks each of the device's settings that is in `assumed`."""
    settings = {"format_version": PRESET_FORMAT_VERSION} | device.model_dump()
    lines = yaml.safe_dump(settings, sort_keys=False).splitlines()
    text = header + "".join(
        f"{line}  # assumed\n" if f"{device.kind}.{name}" in assumed else f"{line}\n"
        for name, line in zip(settings, lines, strict=True)
    )
    if uncertainty:
        block = {UNCERTAINTY_KEY: uncertainty.model_dump(exclude_none=True)}
        text += yaml.safe_dump(block, sort_keys=False)
    with atomic_path(path) as partial:
        partial.write_text(with_end_mark(text), encoding="utf-8")
