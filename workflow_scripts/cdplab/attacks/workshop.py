"""What an attacker who tunes the reprint has to work with."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.storage.models import Model

if TYPE_CHECKING:
    from cdplab.learning.tensors import Scorer


@dataclass(frozen=True)
class Workshop:
    estimator: Model
    """What the attack that this one builds on has learnt."""
    printer: PrinterSpec
    """The printer of the fakes."""
    code_dpi: float
    """The resolution of the defender's printer."""
    own_scanner: ScannerSpec
    verifier_scanner: ScannerSpec | None = None
    detector: "Scorer | None" = None
    """A copy of the detector. Only an adaptive attacker has it, and knows its scanner."""
