"""What an enrolment learns from its originals, once the outliers among them are left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cdplab.errors import CdplabError
from cdplab.runtime import log
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture, turned
from cdplab.verification.devices import Devices
from cdplab.verification.drift import defocused, drifted
from cdplab.verification.forger import photocopies
from cdplab.verification.material import Material
from cdplab.verification.outliers import find_outliers
from cdplab.verification.quality import Gate
from cdplab.verification.reading import Reader
from cdplab.verification.settings import Settings
from cdplab.verification.split import Split, check_enough
from cdplab.verification.training import train_detector, train_finder

PRETRAIN_BELOW_SYMBOLS = 16 * 64 * 64
MOST_OUTLYING_SHARE = 0.4
DRIFTED_LOOKS, LOOK_SYMBOLS = 150, 128


@dataclass(frozen=True)
class Learnt:
    reader: Reader
    usual: Gate
    gate: Gate
    """`usual`, widened for drift."""
    split: Split
    outliers: dict[Path, str]
    pretrained: bool


def learn(
    folder: Path, material: Material, split: Split, devices: Devices, settings: Settings, seed: Seed
) -> Learnt:
    """It takes a model to find the outliers. If any was learnt from, the detector learns anew."""
    effort, originals = settings.effort, material.originals
    training, validation = material.parts(split.training, split.validation)
    count = max(2, effort.practice_codes // 4)
    presses = enumerate(devices.better_presses)
    finer = [
        each for n, press in presses for each in press.originals(count, seed.child("finer", n))
    ]
    copies = filter(None, photocopies(devices, 2 * count, seed.child("photocopies")))
    finder = train_finder([*training, *validation], [*finer, *copies], effort, seed.child("finder"))
    start = None
    if len(training) * training[0].template.size < PRETRAIN_BELOW_SYMBOLS:
        log.info("Pre-training the mismatch detector on the simulator")
        practice = devices.originals(effort.practice_codes, seed.child("practice"))
        start = train_detector(practice, validation, finer, effort, seed.child("pre-training"))

    found: dict[int, str] = {}
    while True:
        training, validation = material.parts(split.training, split.validation)
        log.info("Training on %d originals", len(training))
        detector = train_detector(training, validation, finer, effort, seed.child("own"), start)
        reader = Reader(detector, finder)
        usual, gate = _gates([*training, *validation], seed.child("gate"))
        found = find_outliers(originals, reader, gate) | found
        outliers = {material.paths[place]: found[place] for place in sorted(found)}
        _check_the_rest(folder, len(originals), outliers, settings.miss_rate)
        before, split = split, split.without(found, settings.miss_rate)
        if (split.training, split.validation) == (before.training, before.validation):
            return Learnt(reader, usual, gate, split, outliers, start is not None)


def _gates(originals: Sequence[Capture], seed: Seed) -> tuple[Gate, Gate]:
    usual = Gate.learn([originals, turned(originals, seed)])
    some = [originals[n % len(originals)].part(LOOK_SYMBOLS) for n in range(DRIFTED_LOOKS)]
    changed = drifted(some, seed)
    changed[::10] = [defocused(each) for each in some[::10]]
    return usual, usual.widened(some, changed)


def _check_the_rest(folder: Path, count: int, outliers: dict[Path, str], miss_rate: float) -> None:
    named = "".join(f"\n  {path}: {reason}" for path, reason in outliers.items())
    if len(outliers) > MOST_OUTLYING_SHARE * count:
        raise CdplabError(
            f"{folder}: {len(outliers)} of {count} originals are damaged or unlike the others. "
            f"Enroll clean scans of one printer, paper and scanner setting at a time.{named}"
        )
    try:
        check_enough(count - len(outliers), miss_rate, str(folder))
    except CdplabError as error:
        raise CdplabError(f"{error} These were left out:{named}") from None
