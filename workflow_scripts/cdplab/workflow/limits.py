"""Limits on products of settings, each of which may be within its own range."""

import math

from cdplab.config.attacks import AttackSpec, CompactSpec, LdaSpec, NeuralReprint, SaeSpec, UNetSpec
from cdplab.config.authenticators import (
    AuthenticatorSpec,
    ResNet18Spec,
    Svm,
    SymbolGridAuthenticator,
)
from cdplab.config.devices import (
    UM_PER_INCH,
    PrinterSpec,
    ScannerSpec,
    check_print_blurs,
    check_scan_blurs,
)
from cdplab.config.spec import Spec
from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.errors import CdplabError
from cdplab.workflow.survey import Survey

# 4 GB for one layer of a network, and training holds many layers.
MAX_BATCH_VALUES = 2**30
# An SVM's training grows with the square of its scans, and with `c`. This much takes minutes.
MAX_SVM_SCANS, USUAL_SVM_C = 50_000, 10
MAX_LDA_FEATURES = 5200
# Each is set against thousands of support vectors. This much takes half a minute a code.
MAX_SVM_FEATURES_PER_CODE = 2**26


class Demands(Spec):
    """The methods and simulated devices of an experiment, whose cost grows with its codes."""

    attacks: dict[str, AttackSpec]
    authenticators: dict[str, AuthenticatorSpec]
    printers: dict[str, PrinterSpec]
    scanners: dict[str, ScannerSpec]

    def check_real(self, survey: Survey) -> None:
        px = {role: scans.px_per_symbol for role, scans in survey.formats.items()}
        side_dots = math.sqrt(math.prod(survey.symbols)) * survey.dots_per_symbol
        if self.attacks and side_dots > MAX_DOTS_PER_SIDE:
            raise CdplabError(
                f"data: its codes have {side_dots:.0f} dots a side, and fakes can be simulated for "
                f"at most {MAX_DOTS_PER_SIDE}. Cut the codes into smaller ones."
            )
        self.check_devices(side_dots, survey.dpi)
        attack_px = dict.fromkeys(self.attacks, px["attacker"])
        self.check_methods(min(survey.symbols), attack_px, px["verifier"])

    def check_devices(self, side_dots: float, code_dpi: float) -> None:
        pitch_um = UM_PER_INCH / code_dpi
        for name, printer in self.printers.items():
            if (dots := round(side_dots * printer.resolution_dpi / code_dpi)) > MAX_DOTS_PER_SIDE:
                raise CdplabError(
                    f"fake_printers: {name} would reprint a code made for {code_dpi:g} dpi with "
                    f"{dots} dots a side, and at most {MAX_DOTS_PER_SIDE} are allowed."
                )
            check_print_blurs(name, printer, side_dots * pitch_um)
        for name, scanner in self.scanners.items():
            check_scan_blurs(name, scanner, side_dots * pitch_um, pitch_um)

    def check_methods(self, symbols: int, attack_px: dict[str, int], verifier_px: int) -> None:
        """Takes the pixels per symbol of each attack's scans, and of the verifier's."""
        for name, attack in self.attacks.items():
            if isinstance(attack, LdaSpec) and attack.features != "f3":
                _check_features(name, attack, symbols, attack_px[name])
            _check_batch(f"attacks.{name}", attack, symbols, attack_px[name])
        for name, authenticator in self.authenticators.items():
            _check_batch(f"authenticators.{name}", authenticator, symbols, verifier_px)


def _check_features(name: str, attack: LdaSpec, symbols: int, px_per_symbol: int) -> None:
    if (count := px_per_symbol**2 * (1 if attack.features == "f1" else 9)) > MAX_LDA_FEATURES:
        raise CdplabError(
            f"attacks.{name}: {attack.features} has {count} features at {px_per_symbol} px per "
            f"symbol, and at most {MAX_LDA_FEATURES} are allowed. Use f3."
        )
    kept = min(count, attack.components) if attack.features in ("f4", "f5") else count
    if attack.classifier == "svm" and (per_code := kept * symbols**2) > MAX_SVM_FEATURES_PER_CODE:
        raise CdplabError(
            f"attacks.{name}: an SVM would read {per_code:,} features in each code, and at "
            f"most {MAX_SVM_FEATURES_PER_CODE:,} are allowed. Use f3, or LDA."
        )


def _check_batch(within: str, method: Spec, symbols: int, px_per_symbol: int) -> None:
    match method:
        case SaeSpec() | UNetSpec():
            setting, side = "patch_px", min(method.patch_px, symbols * px_per_symbol)
        case ResNet18Spec():
            crop = min(method.crop_symbols or symbols, symbols)
            setting, side = "crop_symbols", crop * px_per_symbol
        case CompactSpec() | NeuralReprint() | SymbolGridAuthenticator():
            setting, side = "crop_symbols", min(method.crop_symbols, symbols)
        case _:
            return
    if (values := method.batch_size * method.width * side**2) > MAX_BATCH_VALUES:
        raise CdplabError(
            f"{within}: a batch of {method.batch_size:,} at {side} x {side} and a width of "
            f"{method.width} has {values:,} values in one layer, and at most "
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
