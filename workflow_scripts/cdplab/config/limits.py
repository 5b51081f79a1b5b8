"""Limits on products of settings, each of which may be within its own range."""

import math

from cdplab.config.attacks import CompactSpec, NeuralReprint, SaeSpec, UNetSpec
from cdplab.config.authenticators import ResNet18Spec, Svm, SymbolGridAuthenticator
from cdplab.config.devices import UM_PER_INCH, PrinterSpec, ScannerSpec
from cdplab.config.experiment import ExperimentSpec
from cdplab.errors import CdplabError

# A blur's work grows with its length times the image's area. This much takes seconds a print.
MAX_BLURRED_DOTS = 2**24
MAX_BLURRED_PX = 2**33
# 4 GB for one layer of a network, and training holds many layers.
MAX_BATCH_VALUES = 2**30
# An SVM's training grows with the square of its scans, and with `c`. This much takes minutes.
MAX_SVM_SCANS, USUAL_SVM_C = 50_000, 10

_PRINTER_BLURS = ("dot_spread_um", "jitter_size_um", "grain_size_um", "light_scatter_um")


def check_print_blurs(name: str, printer: PrinterSpec, side_um: float) -> None:
    lengths_um = {setting: getattr(printer, setting) for setting in _PRINTER_BLURS}
    _check_blurs(name, lengths_um, side_um, printer.dot_pitch_um, MAX_BLURRED_DOTS)


def check_scan_blurs(name: str, scanner: ScannerSpec, side_um: float, dot_pitch_um: float) -> None:
    widest_um = scanner.blur_um * math.exp(3 * scanner.scan_blur_sd)
    optics = {"blur_um, widened by three times scan_blur_sd,": widest_um}
    _check_blurs(name, optics, side_um, dot_pitch_um, MAX_BLURRED_DOTS)
    if scanner.sharpen:
        mask = {"sharpen_radius_um": scanner.sharpen_radius_um}
        _check_blurs(name, mask, side_um, UM_PER_INCH / scanner.resolution_ppi, MAX_BLURRED_PX)


def check_batches(spec: ExperimentSpec, attack_px: dict[str, int], verifier_px: int) -> None:
    """Takes the pixels per symbol of each attack's scans, and of the verifier's."""
    symbols = spec.templates.symbols
    for table in ("attacks", "authenticators"):
        for name, method in getattr(spec, table).items():
            match method:
                case SaeSpec() | UNetSpec():
                    setting, side = "patch_px", min(method.patch_px, symbols * attack_px[name])
                case ResNet18Spec():
                    crop = min(method.crop_symbols or symbols, symbols)
                    setting, side = "crop_symbols", crop * verifier_px
                case CompactSpec() | NeuralReprint() | SymbolGridAuthenticator():
                    setting, side = "crop_symbols", min(method.crop_symbols, symbols)
                case _:
                    continue
            if (values := method.batch_size * method.width * side**2) > MAX_BATCH_VALUES:
                raise CdplabError(
                    f"{table}.{name}: a batch of {method.batch_size:,} at {side} x {side} and a "
                    f"width of {method.width} has {values:,} values in one layer, and at most "
                    f"{MAX_BATCH_VALUES:,} are allowed. Lower batch_size, width or {setting}."
                )


def check_svm(name: str, spec: Svm, scans: int) -> None:
    c = max(getattr(spec, "c", 0), USUAL_SVM_C)
    if scans > (most := int(MAX_SVM_SCANS * math.sqrt(USUAL_SVM_C / c))):
        advice = "c or splits.train" if c > USUAL_SVM_C else "splits.train"
        raise CdplabError(
            f"authenticators.{name} would train an SVM on {scans:,} scans, and at most {most:,} "
            f"are allowed. Lower {advice}, or train it on fewer attacks."
        )


def _check_blurs(
    device: str, lengths_um: dict[str, float], side_um: float, pitch_um: float, limit: int
) -> None:
    longest_um = limit * pitch_um**3 / side_um**2
    for setting, length_um in lengths_um.items():
        if length_um > longest_um:
            raise CdplabError(
                f"{device}: {setting} is {length_um:,.0f} um, and a code of {side_um / 1000:.1f} "
                f"mm allows at most {longest_um:,.0f}. Lower it, or use a smaller code."
            )
