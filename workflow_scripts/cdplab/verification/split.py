"""Sharing the originals out between training, validation and setting the threshold."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from cdplab.errors import CdplabError
from cdplab.evaluation.splits import Quota, deal_runs, fewest_for_threshold, grouped, interleaved
from cdplab.seeds import Seed

FEWEST_TRAINING, FEWEST_VALIDATION = 3, 2
FEWEST_LEARNING = FEWEST_TRAINING + FEWEST_VALIDATION
MOST_LEARNING, MOST_VALIDATION = 120, 24
VALIDATION_SHARE = 0.25
FEWEST_RUNS_TO_HOLD_OUT_WHOLE = 4


@dataclass(frozen=True)
class Split:
    """Places in the list of originals."""

    training: list[int]
    validation: list[int]
    """These stop the training."""
    held_out: list[int]
    """These set the threshold, and nothing else."""
    whole_runs: bool

    def without(self, outliers: Collection[int], miss_rate: float) -> "Split":
        """The others keep their parts as far as they can, so that an outlier changes little."""
        training, validation, held_out = (
            [index for index in part if index not in outliers]
            for part in (self.training, self.validation, self.held_out)
        )
        fewest, whole_runs = fewest_for_threshold(miss_rate), self.whole_runs
        while len(held_out) < fewest:
            held_out.append((training or validation).pop())
            whole_runs = False
        learning = validation + training
        while len(learning) < FEWEST_LEARNING:
            learning.append(held_out.pop())
            whole_runs = False
        checking = int(np.clip(len(validation), FEWEST_VALIDATION, len(learning) - FEWEST_TRAINING))
        return Split(learning[checking:], learning[:checking], held_out, whole_runs)


def check_enough(count: int, miss_rate: float, whose: str) -> None:
    held_out = fewest_for_threshold(miss_rate)
    if count >= held_out + FEWEST_LEARNING:
        return
    advice = f"Add {held_out + FEWEST_LEARNING - count}"
    if count > FEWEST_LEARNING:
        advice += f", or use --miss-rate {math.ceil(1000 / (count - FEWEST_LEARNING + 1)) / 1000:g}"
    raise CdplabError(
        f"{whose} has {count} usable original{'s' * (count != 1)}. A miss rate of "
        f"{100 * miss_rate:g}% needs at least {held_out + FEWEST_LEARNING}: {held_out} held out "
        f"for the threshold, and {FEWEST_LEARNING} to learn from. {advice}."
    )


def split_originals(runs: Sequence[str], miss_rate: float, seed: Seed) -> Split:
    """Holds out about half: whole print runs if there are enough, or else some of every run."""
    count, shuffle = len(runs), int(seed.generator().integers(2**63))
    check_enough(count, miss_rate, "The set")
    fewest = fewest_for_threshold(miss_rate)
    wanted = max(fewest, count // 2, count - MOST_LEARNING)
    order = interleaved(range(count), runs.__getitem__, shuffle)

    # Whole runs serve only if two or more can be spared, and still leave enough to learn from.
    groups = grouped(range(count), runs.__getitem__)
    most = count - max(FEWEST_LEARNING, (count - wanted) // 2)
    quotas = {"held out": Quota(wanted, most=most, fewest_runs=2), "rest": Quota(count - wanted)}
    held_out = deal_runs(groups, quotas, shuffle)["held out"]
    whole_runs = (
        len(groups) >= FEWEST_RUNS_TO_HOLD_OUT_WHOLE
        and len(held_out) >= fewest
        and len({runs[place] for place in held_out}) >= 2
    )
    taken = set(held_out if whole_runs else order[:wanted])
    held_out = [place for place in order if place in taken]
    learning = [place for place in order if place not in taken][:MOST_LEARNING]
    checking = int(np.clip(VALIDATION_SHARE * len(learning), FEWEST_VALIDATION, MOST_VALIDATION))
    return Split(learning[checking:], learning[:checking], held_out, whole_runs)
