"""A quick stand-in for the SAE, which takes too long to train at every step of a fit."""

from dataclasses import dataclass, field

import numpy as np

from cdplab.attacks import compact
from cdplab.config.attacks import CompactSpec
from cdplab.images import Pairs, Patterns, Scans, cell_means
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.models import Model

# Ink spreads so far that finer pixels add little but time.
PX_PER_SYMBOL = 4

LEARN = CompactSpec(epochs=1, steps_per_epoch=600, batch_size=8, augment=False, conditioned=False)
ADAPT = LEARN.model_copy(update={"steps_per_epoch": 30, "learning_rate": 1e-3})


@dataclass
class StandIn:
    """The compact estimator. It learns a channel in seconds, and adapts to a near one quicker."""

    seed: Seed
    _learnt: Model | None = field(default=None, init=False)

    def learn(self, training: Pairs, scans: Scans) -> Patterns:
        """Estimates the templates of `scans`, after training from scratch."""
        self._learnt = self._train(LEARN, training, None)
        return compact.estimate(LEARN, self._learnt, _coarse(scans), self._runtime)

    def adapt(self, training: Pairs, scans: Scans) -> Patterns:
        """The same, after a few more steps from what it last learnt, which stays as it was."""
        adapted = self._train(ADAPT, training, self._learnt)
        return compact.estimate(ADAPT, adapted, _coarse(scans), self._runtime)

    @property
    def _runtime(self) -> Runtime:
        return Runtime(self.seed, "cpu")

    def _train(self, spec: CompactSpec, training: Pairs, start: Model | None) -> Model:
        pairs = Pairs(training.templates, _coarse(training.scans))
        # With one epoch there is nothing for validation to choose, so it needs no codes of its own.
        return compact.fit(spec, pairs, pairs[:1], self._runtime, start)


def _coarse(scans: Scans) -> Scans:
    means = cell_means(scans.pixels, scans.px_per_symbol // PX_PER_SYMBOL)
    return Scans(np.round(means).astype(scans.pixels.dtype), PX_PER_SYMBOL)
