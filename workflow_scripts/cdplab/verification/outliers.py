"""The originals that would spoil an enrolment: damaged, badly captured, or no originals at all."""

from collections.abc import Sequence

import numpy as np

from cdplab.verification.captures import Capture
from cdplab.verification.clusters import clusters
from cdplab.verification.damage import describe
from cdplab.verification.judging import refusal
from cdplab.verification.quality import Gate
from cdplab.verification.reading import Reader, Reading
from cdplab.verification.thresholds import Spread

FAR_SDS, ODD_SDS = 6.0, 4.0
# Scores that agree very closely would otherwise make an outlier of any blemish.
SMALLEST_SD_NATS = 0.001
# A detector that has learnt from a damaged code no longer finds it odd.
HARMFUL_REACH = 0.09


def find_outliers(originals: Sequence[Capture], reader: Reader, gate: Gate) -> dict[int, str]:
    """The reason for each, by its place. A harmless speck is none: later captures have them too."""
    scores = reader.detector.of(originals)
    usual = Spread.of(scores)
    shortfalls = (usual.median - scores) / max(usual.sd, SMALLEST_SD_NATS)
    readings = [reader.read(original) for original in originals]
    # A finder that has had little training sees some damage everywhere.
    harmful = HARMFUL_REACH + 3 * np.quantile([each.damage.reach for each in readings], 0.75)
    reasons = (
        _reason(reading, gate, sds, harmful)
        for reading, sds in zip(readings, shortfalls, strict=True)
    )
    return {place: reason for place, reason in enumerate(reasons) if reason}


def _reason(reading: Reading, gate: Gate, shortfall_sds: float, harmful_reach: float) -> str | None:
    damage, odd = reading.damage, shortfall_sds > ODD_SDS
    large = damage.reach > harmful_reach and shortfall_sds > 0
    words = damage.words if odd or large else ""
    if odd and not words and (crowded := clusters(reading.suspicion)).any():
        words = describe(crowded, reading.capture)
    if words:
        return f"{words[0].upper()}{words[1:]}."
    if found := refusal(reading, gate):
        return found[1]
    if shortfall_sds > FAR_SDS:
        return "It matches its template far less well than the others do. Is it a copy?"
    return None
