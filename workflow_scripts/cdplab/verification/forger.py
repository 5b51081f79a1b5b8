"""A simulated forger, who has a better scanner, and the user's own printer or a better one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cdplab.attacks import compact, copier
from cdplab.config.attacks import CompactSpec, CopierSpec
from cdplab.images import Pairs
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from cdplab.verification.captures import Capture
from cdplab.verification.devices import Devices
from cdplab.verification.settings import Effort
from cdplab.verification.training import schedule

PHOTOCOPY, REPRINT, BETTER_PRESS = "photocopy", "estimated reprint", "reprint on a better press"
VALIDATION_SHARE = 8


@dataclass(frozen=True)
class Forger:
    devices: Devices
    spec: CompactSpec
    estimator: Model

    @classmethod
    def train(cls, devices: Devices, effort: Effort, seed: Seed) -> Self:
        own = _seen_finely(devices, effort.practice_codes + 1, seed)
        spec = CompactSpec.model_validate(schedule(effort.attacker_steps))
        checking = max(1, len(own) // VALIDATION_SHARE)
        model = compact.fit(spec, own[checking:], own[:checking], Runtime(seed, "cpu"))
        return cls(devices, spec, model)

    def reprints(self, count: int, seed: Seed) -> tuple[list[Capture | None], float]:
        """Each from one print of a fresh code. Also the share of symbols estimated wrongly."""
        stolen = _seen_finely(self.devices, count, seed)
        guesses = compact.estimate(self.spec, self.estimator, stolen.scans, Runtime(seed, "cpu"))
        fakes = self.devices.capture(stolen.templates, guesses, seed.child("fake"))
        return fakes, float(np.mean(guesses != stolen.templates))

    def better_reprints(self, count: int, seed: Seed) -> list[Capture | None]:
        """Cleaner prints can make up for wrong symbols."""
        stolen = _seen_finely(self.devices, count, seed)
        guesses = compact.estimate(self.spec, self.estimator, stolen.scans, Runtime(seed, "cpu"))
        return [
            fake
            for n, press in enumerate(self.devices.better_presses[:count])
            for fake in press.capture(stolen.templates[n::2], guesses[n::2], seed.child("fake", n))
        ]


def photocopies(devices: Devices, count: int, seed: Seed) -> list[Capture | None]:
    """In a copier's text mode and its photo mode by turns."""
    stolen = _seen_finely(devices, count, seed)
    modes = CopierSpec(halftone="threshold"), CopierSpec(halftone="error_diffusion")
    dots = [
        copier.estimate(modes[n % 2], Model(), stolen.scans[n : n + 1], Runtime(seed))[0]
        for n in range(count)
    ]
    return devices.capture(stolen.templates, np.stack(dots), seed.child("fake"))


def _seen_finely(devices: Devices, count: int, seed: Seed) -> Pairs:
    templates = devices.templates(count, seed)
    return Pairs(templates, devices.scan(templates, seed, devices.forgers_scanner, "forger"))
