"""The rows of metrics.csv and estimation.csv: one detector, or one estimator, at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import ScoreSample, measure
from cdplab.evaluation.summary import swept_columns
from cdplab.evaluation.thresholds import threshold_for_miss_rate
from cdplab.images import Floats

Labels = dict[str, str | bool | int | float]


class ProbeGroup(NamedTuple):
    """Whose codes some probes are, where they were reprinted if at all, and the area scored."""

    printer: str
    fake_printer: str
    symbols: int


Samples = dict[ProbeGroup, ScoreSample]


def by_source(scores: pd.DataFrame) -> Samples:
    """Of a row for each probe and area, in the order in which the groups first appear."""
    values = scores["score"].to_numpy()
    # Numbers sort faster than names.
    runs = pd.factorize(scores["run"], sort=True)[0]
    groups: dict[Any, Any] = scores.groupby(list(ProbeGroup._fields), sort=False).indices
    return {
        ProbeGroup(printer, fake_printer, int(symbols)): ScoreSample(values[rows], runs[rows])
        for (printer, fake_printer, symbols), rows in sorted(groups.items(), key=lambda g: g[1][0])
    }


@dataclass(frozen=True)
class EvaluatedAttack:
    """An attack, or a control, as one detector meets it."""

    attack: str
    threat: str
    scanner: str
    """Beside real originals, simulated fakes have a simulated one."""
    seen_on: list[str]
    """The reprinters whose fakes of this attack the detector was trained on."""


@dataclass(frozen=True)
class EvaluatedDetector:
    """The names of a trained authenticator, and how its threshold is set."""

    labels: Labels
    miss_rate: float
    fixed_threshold: float | None
    swapped_tracks_below: float

    def metrics(
        self, attack: EvaluatedAttack, fakes: Samples, originals: Samples, validation: Samples
    ) -> Iterator[dict[str, Any]]:
        """A row for each group of `fakes`, against the originals of its printer and area."""
        for group, forged in fakes.items():
            genuine = self._originals(originals, group, "test")
            yield {
                **self.labels,
                "printer": group.printer,
                "attack": attack.attack,
                "threat": attack.threat,
                "fake_printer": group.fake_printer,
                "symbols": group.symbols,
                "seen": group.fake_printer in attack.seen_on,
                **measure(genuine, forged, self._threshold(validation, group)),
                "constant": are_constant(genuine, forged),
                "fake_scanner": attack.scanner,
                "swapped_tracks_below": self.swapped_tracks_below,
            }

    def _threshold(self, validation: Samples, group: ProbeGroup) -> float:
        if self.fixed_threshold is not None:
            return self.fixed_threshold
        held_out = self._originals(validation, group, "validation").scores
        try:
            return threshold_for_miss_rate(held_out, self.miss_rate)
        except CdplabError as error:
            raise CdplabError(
                f"The validation split of {group.printer} with {self.labels['scanner']}: {error} "
                "Raise miss_rate or splits.validation."
            ) from None

    def _originals(self, samples: Samples, group: ProbeGroup, split: str) -> ScoreSample:
        if (found := samples.get(group._replace(fake_printer=""))) is None:
            raise CdplabError(
                f"No original of {group.printer} in the {split} split was scored by "
                f"{self.labels['authenticator']} with {self.labels['scanner']}, so its rates "
                "can't be measured. With real data, check that those scans exist and register."
            )
        return found


def are_constant(originals: ScoreSample, fakes: ScoreSample) -> bool:
    return bool(np.ptp(np.concatenate([originals.scores, fakes.scores])) == 0)


def estimation_row(
    labels: Labels, samples: dict[str, int], ber: Floats, ink: Floats, ber_swapped: Floats
) -> dict[str, Any]:
    """From each test code's bit error rate and share of ink. `samples` are a network's."""
    if not len(ber):
        raise CdplabError(
            f"attacks.{labels['attack']}: no test code of {labels['printer']} has a scan for the "
            "attacker. With real data, check that those scans exist and register."
        )
    return labels | {
        "training_samples": samples.get("training", 0),
        "validation_samples": samples.get("validation", 0),
        "codes": len(ber),
        "ber": ber.mean(),
        "ber_std": ber.std(ddof=1) if len(ber) > 1 else np.nan,
        "ber_best": ber.min(),
        "ber_worst": ber.max(),
        "ber_guessing": min(ink.mean(), 1 - ink.mean()),
        "ber_swapped": ber_swapped.mean() if len(ber_swapped) else np.nan,
    }


def no_estimates(metrics: pd.DataFrame) -> pd.DataFrame:
    """The empty estimation.csv of a run whose fakes are all real."""
    names = ["replicate", "printer", "attack", "attacker_scanner", "prints_used"]
    rates = ["ber", "ber_std", "ber_best", "ber_worst"]
    return pd.DataFrame(columns=[*swept_columns(metrics), *names, *rates])
