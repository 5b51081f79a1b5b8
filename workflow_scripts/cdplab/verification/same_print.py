"""Whether a capture shows the very print that was enrolled."""

from collections.abc import Sequence

import numpy as np

from cdplab.authenticators import enrolled_print
from cdplab.images import Floats, Patterns
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, turned
from cdplab.verification.drift import drifted
from cdplab.verification.imitation import Rivals, Twins
from cdplab.verification.record import SamePrintRule
from cdplab.verification.settings import Protection
from cdplab.verification.thresholds import Spread

CHANCE_SDS, IMITATION_SDS = 5.0, 2.5
# Two real prints of one code may share more than two simulated ones do.
UNMODELLED_LIKENESS = 0.1


def likeness(capture: Capture, enrolled: Capture, hidden: Patterns | None = None) -> float:
    scans = capture.levelled, enrolled.levelled
    return enrolled_print.likeness(capture.inner_template, *scans, capture.px_per_symbol, hidden)


def likenesses(twins: Sequence[tuple[Capture, Capture]]) -> Floats:
    return np.array([likeness(*twin) for twin in twins])


def same_print_rule(
    rivals: Rivals, rescans: Twins, against: Protection, seed: Seed
) -> SamePrintRule:
    """In the gap between the fakes and second scans of one print. With no gap, above the fakes.

    If k of n real `rescans` fall short of it, at most k + 1 in n + 1 fresh ones are expected to.
    """
    others = likenesses(rivals.other_prints)
    chance = _ceiling(others, CHANCE_SDS)
    chance += UNMODELLED_LIKENESS * (1 - chance)
    fakes = chance
    if against != "photocopy":
        fakes = max(chance, _ceiling(likenesses(rivals.imitations), IMITATION_SDS))

    probes, references = zip(*(rescans or rivals.rescans), strict=True)
    as_is, askew, changed = (
        likenesses(list(zip(captures, references, strict=True)))
        for captures in (probes, turned(probes, seed), drifted(probes, seed))
    )
    lowest = Spread.of(changed).below(2)
    threshold = max(fakes, (fakes + lowest) / 2)
    fake_below = max(_ceiling(others, 2), Spread.of(changed).below(4))
    if not rescans:
        # How alike two real scans are is unknown, so only what is no better than chance is a fake.
        return SamePrintRule(
            threshold=threshold, rescans=0, missed=0, fake_below=min(chance, fake_below)
        )
    return SamePrintRule(
        threshold=threshold,
        rescans=len(rescans),
        missed=int((np.minimum(as_is, askew) < threshold).sum()),
        fake_below=min(threshold, fake_below),
    )


def _ceiling(correlations: Floats, sds: float) -> float:
    """Correlations are normal on Fisher's scale."""
    values = np.arctanh(correlations.clip(-0.999, 0.999))
    return float(np.tanh(values.mean() + sds * values.std(ddof=1)))
