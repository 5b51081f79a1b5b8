"""From what was measured to a verdict, and its reason."""

from cdplab.verification.clusters import clusters
from cdplab.verification.damage import describe
from cdplab.verification.quality import Flaw, Gate, is_shaken
from cdplab.verification.reading import Reading
from cdplab.verification.record import Doubts, SamePrintRule
from cdplab.verification.verdicts import Verdict

Finding = tuple[Verdict, str]

WRONG_SYMBOLS = Verdict.FAKE, "It matches its template less well than originals do."
A_LITTLE_SHORT = (
    Verdict.TOO_POOR,
    "It falls a little short of the originals, as a dusty or scuffed one can. Wipe it, and capture "
    "it again.",
)
SPECKLED = (
    Verdict.TOO_POOR,
    "Its solid areas have more specks than an original's. Dust, a faint scratch or a sharpened "
    "capture can cause that, and so can a copy. Wipe it, and capture it again.",
)
UNLIKE = Verdict.FAKE, Flaw.UNLIKE.value
ANOTHER_PRINT = Verdict.FAKE, "It is another print than the one that was enrolled."
POOR_ENROLLED_SCAN = (
    Verdict.TOO_POOR,
    "It doesn't match its enrolled scan, but that scan is itself unlike a good one of an original.",
)
MAYBE_AN_IMITATION = (
    Verdict.TOO_POOR,
    "It is like its enrolled scan, but no more than an imitation of that print can be. Capture it "
    "again, as the enrolled scan was.",
)


def refusal(reading: Reading, gate: Gate) -> Finding | None:
    """What rules a capture out, whatever its score."""
    flaw = gate.flaw(reading.capture, reading.look)
    # Damage makes a capture rough and noisy, but not blurred or too perfect.
    if reading.damage.is_extensive and flaw in (None, Flaw.NOISY, Flaw.UNLIKE):
        return _too_damaged(reading.damage.words)
    return flaw and (Verdict.FAKE if flaw.shows_a_fake else Verdict.TOO_POOR, flaw.value)


def objection(
    reading: Reading, score: float, threshold: float, gate: Gate, doubts: Doubts | None
) -> Finding | None:
    """None if the capture matches its template. A doubt may turn `fake` into `too_poor`, but
    never into `genuine`."""
    doubts = doubts or Doubts(usual=gate, fake_below=threshold, least_legibility=0)
    found = refusal(reading, gate)
    if found and found != UNLIKE:
        return found
    legible = reading.legibility >= doubts.least_legibility
    if not found and score >= threshold:
        if not legible:
            return Verdict.TOO_POOR, Flaw.ILLEGIBLE.value
        return _speckled(reading, doubts) if doubts.is_speckled(reading.in_solid_areas) else None
    # Damage leaves the rest of a print legible, and a photocopier doesn't.
    if legible and (damage := _damage(reading, score, doubts)):
        return damage
    if gate.is_sharpened(reading.look):
        return Verdict.TOO_POOR, Flaw.SHARPENED.value
    if is_shaken(reading.capture):
        return Verdict.TOO_POOR, Flaw.SHAKEN.value
    if score >= doubts.fake_below and (flaw := _unusual(reading, doubts.usual)):
        return Verdict.TOO_POOR, flaw.value
    return found or (A_LITTLE_SHORT if score >= doubts.fake_below else WRONG_SYMBOLS)


def _speckled(reading: Reading, doubts: Doubts) -> Finding:
    if doubts.usual.is_sharpened(reading.look):
        return Verdict.TOO_POOR, Flaw.SHARPENED.value
    return _too_damaged(reading.damage.words) if reading.damage.words else SPECKLED


def _damage(reading: Reading, score: float, doubts: Doubts) -> Finding | None:
    """Any that would make an original fall as far short as this capture has."""
    if reading.damage.words and score >= doubts.fake_below:
        return _too_damaged(reading.damage.words)
    intact = ~reading.damage.hidden
    crowded = clusters(reading.suspicion * intact)
    if crowded.any() and reading.nats[intact & ~crowded].mean() >= doubts.fake_below:
        return _too_damaged(reading.damage.words or describe(crowded, reading.capture))
    return None


def objection_to_print(
    reading: Reading, likeness: float, rule: SamePrintRule, doubts: Doubts | None, poor_scan: bool
) -> Finding | None:
    """None if the capture shows the enrolled print."""
    if likeness >= rule.threshold:
        return None
    if poor_scan:
        return POOR_ENROLLED_SCAN
    # Noise and blur hide the very flaws that are compared.
    if doubts and (flaw := _unusual(reading, doubts.usual)):
        return Verdict.TOO_POOR, flaw.value
    doubtful = rule.fake_below is not None and likeness >= rule.fake_below
    return MAYBE_AN_IMITATION if doubtful else ANOTHER_PRINT


def _unusual(reading: Reading, usual: Gate) -> Flaw | None:
    flaw = usual.flaw(reading.capture, reading.look)
    if flaw and not flaw.shows_a_fake:
        return flaw
    return Flaw.SHARPENED if usual.is_sharpened(reading.look) else None


def _too_damaged(words: str) -> Finding:
    return Verdict.TOO_POOR, f"It can't be judged by its intact part: {words}."
