"""One detector against every attack: its score files, and its rows of metrics.csv."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import ScoreSample, measure
from cdplab.evaluation.threats import SWAPPED
from cdplab.evaluation.thresholds import threshold_for_miss_rate

Labels = dict[str, str | bool | int | float]


class Source(NamedTuple):
    """Whose codes some probes are, where they were reprinted if at all, and the area scored."""

    printer: str
    fake_printer: str
    symbols: int


Samples = dict[Source, ScoreSample]


@dataclass(frozen=True)
class Fakes:
    attack: str
    threat: str
    scanner: str
    """Beside real originals, simulated fakes have a simulated one."""
    seen_on: list[str]
    scores: list[Path]


@dataclass(frozen=True)
class Trial:
    """The scores that one detector gave to originals, and to each attack's fakes."""

    labels: Labels
    miss_rate: float
    fixed_threshold: float | None
    validation: list[Path]
    originals: list[Path]
    fakes: list[Fakes]
    swapped_tracks_below: float

    @property
    def test_scores(self) -> dict[str, list[Path]]:
        """Of what was printed, by attack, the originals first."""
        printed = {fakes.attack: fakes.scores for fakes in self.fakes if fakes.threat != SWAPPED}
        return {"original": self.originals} | printed

    def metrics(
        self, fakes: Fakes, forged: Samples, originals: Samples, validation: Samples
    ) -> Iterator[dict[str, Any]]:
        for source, sample in forged.items():
            genuine, threshold = self._originals(originals, source, "test"), self.fixed_threshold
            if threshold is None:
                threshold = self._threshold(validation, source)
            row = {
                "printer": source.printer,
                "attack": fakes.attack,
                "threat": fakes.threat,
                "fake_printer": source.fake_printer,
                "symbols": source.symbols,
                "seen": source.fake_printer in fakes.seen_on,
            }
            standing = {
                "constant": are_constant(genuine, sample),
                "fake_scanner": fakes.scanner,
                "swapped_tracks_below": self.swapped_tracks_below,
            }
            yield self.labels | row | measure(genuine, sample, threshold) | standing

    def _threshold(self, validation: Samples, source: Source) -> float:
        held_out = self._originals(validation, source, "validation").scores
        try:
            return threshold_for_miss_rate(held_out, self.miss_rate)
        except CdplabError as error:
            raise CdplabError(
                f"The validation split of {source.printer} with {self.labels['scanner']}: {error} "
                "Raise miss_rate or splits.validation."
            ) from None

    def _originals(self, samples: Samples, source: Source, split: str) -> ScoreSample:
        if (found := samples.get(source._replace(fake_printer=""))) is None:
            raise CdplabError(
                f"No original of {source.printer} in the {split} split was scored by "
                f"{self.labels['authenticator']} with {self.labels['scanner']}, so its rates "
                "can't be measured. With real data, check that those scans exist and register."
            )
        return found


def by_source(scores: pd.DataFrame) -> Samples:
    """Of the rows of score files, in the order in which sources first appear."""
    values = scores["score"].to_numpy()
    # Numbers sort faster than names.
    runs = pd.factorize(scores["run"], sort=True)[0]
    groups: dict[Any, Any] = scores.groupby(list(Source._fields), sort=False).indices
    return {
        Source(printer, fake_printer, int(symbols)): ScoreSample(values[rows], runs[rows])
        for (printer, fake_printer, symbols), rows in sorted(groups.items(), key=lambda g: g[1][0])
    }


def are_constant(originals: ScoreSample, fakes: ScoreSample) -> bool:
    return bool(np.ptp(np.concatenate([originals.scores, fakes.scores])) == 0)
