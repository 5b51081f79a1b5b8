"""The settings that the fit moves, their priors, and the devices that their values make.

Lengths are in dots here, since the simulation depends on nothing else.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from cdplab.config.devices import LONGEST_UM, UM_PER_INCH, PrinterSpec, ScannerSpec
from cdplab.errors import CdplabError
from cdplab.images import Floats, Scans, grey
from cdplab.studies.presets.problem import Values, settings_of

# The scanner's levels undo any change of it, so no scan can tell.
PAPER_WHITE = 0.93
FURTHEST_WIDTHS = 4.0

PRINTER, SCANNER, REPEATS, FINE_SCANNER = "printer", "scanner", "repeats", "high_resolution"


@dataclass(frozen=True)
class Prior:
    """Lognormal with median `centre`, or normal if `additive`."""

    centre: float
    width: float
    highest: float = math.inf
    additive: bool = False

    def value(self, widths: float) -> float:
        change = self.width * widths
        return self.centre + change if self.additive else self.centre * math.exp(change)

    def position(self, value: float) -> float:
        change = value - self.centre if self.additive else math.log(value / self.centre)
        return change / self.width


PRINTER_PRIORS = {
    "dot_amount_sd": Prior(0.1, 0.9, 1),
    "mottle_sd": Prior(0.06, 1.0, 1),
    "mottle_size_um": Prior(3, 0.35),
    "dot_spread_um": Prior(0.5, 0.4),
    "jitter_um": Prior(0.17, 0.7, 1),
    "jitter_size_um": Prior(0.9, 0.4),
    "grain_sd": Prior(0.22, 0.7, 1.5),
    "grain_size_um": Prior(0.2, 0.45),
    "threshold": Prior(0.35, 0.35, 0.9),
    "softness": Prior(0.15, 0.5, 0.9),
    "ink_transmittance": Prior(0.25, 0.3, 0.8),
    "light_scatter_um": Prior(0.45, 0.4),
}


class Unknowns:
    """Priors by "owner.setting". A position is each one's distance from its centre, in widths."""

    def __init__(self, views: Mapping[str, Scans], printer_dpi: float) -> None:
        self.views, self.printer_dpi = views, printer_dpi
        self.pitch_um = UM_PER_INCH / printer_dpi
        owners = {PRINTER: PRINTER_PRIORS} | {
            view: _scan_priors(scans) | ({} if view == REPEATS else _scanner_priors(scans))
            for view, scans in views.items()
        }
        if REPEATS in views:
            owners[REPEATS]["focus"] = Prior(1, 0.1)
        self.priors = {
            f"{owner}.{name}": prior for owner in owners for name, prior in owners[owner].items()
        }
        self.names = list(self.priors)
        self._ceiling = [min(FURTHEST_WIDTHS, p.position(p.highest)) for p in self.priors.values()]

    def values(self, position: Floats) -> Values:
        return {
            name: prior.value(float(widths))
            for (name, prior), widths in zip(self.priors.items(), position, strict=True)
        }

    def position(self, values: Values) -> Floats:
        """Where `values` are, with the settings that they leave out at their centres."""
        return np.array([p.position(values.get(name, p.centre)) for name, p in self.priors.items()])

    def within_limits(self, position: Floats) -> Floats:
        return np.clip(position, -FURTHEST_WIDTHS, self._ceiling)

    def printer(self, values: Values) -> PrinterSpec:
        """The printer, with no variation from print to print."""
        settings = self._in_micrometres(settings_of(PRINTER, values))
        return PrinterSpec(
            resolution_dpi=self.printer_dpi,
            ink_absorption=1 - settings.pop("ink_transmittance"),
            paper_white=PAPER_WHITE,
            print_amount_sd=0,
            run_amount_sd=0,
            print_jitter_sd=0,
            **settings,
        )

    def scanner(self, values: Values, view: str) -> ScannerSpec:
        """A view's scanner, with no misregistration and no variation from scan to scan."""
        own = settings_of(view, values)
        settings = settings_of(SCANNER, values) if view == REPEATS else own
        settings["blur_um"] *= own.get("focus", 1)
        del settings["down"], settings["across"]
        # Fitting the greys of solid ink and bare paper keeps them still while the rest moves.
        black, contrast = settings.pop("black"), settings.pop("contrast")
        bare, solid = _flat_reflectances(self.printer(values)) ** settings["gamma"]
        gain = min(contrast / (bare - solid), 20)
        scans = self.views[view]
        return ScannerSpec.model_validate(
            self._in_micrometres(settings)
            | {
                "resolution_ppi": self._resolution_ppi(scans),
                "shift_um": 0,
                "scan_blur_sd": 0,
                "gain": gain,
                "mid": np.clip(solid + (0.5 - black) / gain, 0, 1),
                "bit_depth": 8 * scans.pixels.itemsize,
            }
        )

    def _in_micrometres(self, settings: Values) -> dict[str, float]:
        return {
            name: min(value * self.pitch_um, LONGEST_UM) if name.endswith("_um") else value
            for name, value in settings.items()
        }

    def _resolution_ppi(self, scans: Scans) -> float:
        ppi = round(self.printer_dpi * scans.px_per_symbol / scans.dots_per_symbol, 2)
        if not 72 <= ppi <= 25_600:
            raise CdplabError(
                f"{scans.px_per_symbol} px per symbol of {scans.dots_per_symbol} dots at "
                f"{self.printer_dpi:g} dpi is {ppi:.0f} ppi, and a scanner has 72 to 25,600. "
                "Check the printer's dpi and the dots per symbol."
            )
        return ppi


def _scan_priors(scans: Scans) -> dict[str, Prior]:
    offset = Prior(0, 0.2 * max(1, scans.dots_per_symbol / scans.px_per_symbol), additive=True)
    return {"down": offset, "across": offset}


def _scanner_priors(scans: Scans) -> dict[str, Prior]:
    pixel_dots = scans.dots_per_symbol / scans.px_per_symbol
    black, white = np.quantile(grey(scans.pixels[:, ::3, ::3]), [0.02, 0.995]).tolist()
    contrast = max(white - black, 0.02)
    return {
        "blur_um": Prior(math.hypot(0.2, 0.55 * pixel_dots), 0.5),
        "noise_sd": Prior(0.025, 0.9, 1),
        "gamma": Prior(0.6, 0.35),
        "sharpen": Prior(0.4, 1.5, 15),
        "sharpen_radius_um": Prior(math.hypot(0.45, 0.7 * pixel_dots), 0.5),
        "black": Prior(black, 0.25 * contrast, additive=True),
        "contrast": Prior(1.1 * contrast, 0.35),
    }


def _flat_reflectances(printer: PrinterSpec) -> Floats:
    """Of bare paper and of solid ink."""
    coverage = expit((np.array([0, 1]) - printer.threshold) / printer.softness)
    return printer.paper_white * (1 - printer.ink_absorption * coverage) ** 2
