"""Sharing the originals out between training, validation and setting the threshold."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from cdplab.errors import CdplabError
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
        fewest, whole_runs = fewest_held_out(miss_rate), self.whole_runs
        while len(held_out) < fewest:
            held_out.append((training or validation).pop())
            whole_runs = False
        learning = validation + training
        while len(learning) < FEWEST_LEARNING:
            learning.append(held_out.pop())
            whole_runs = False
        checking = int(np.clip(len(validation), FEWEST_VALIDATION, len(learning) - FEWEST_TRAINING))
        return Split(learning[checking:], learning[:checking], held_out, whole_runs)


def fewest_held_out(miss_rate: float) -> int:
    """A new score falls below the lowest of n with probability 1 / (n + 1)."""
    return math.ceil(round(1 / miss_rate, 6)) - 1


def check_enough(count: int, miss_rate: float, whose: str) -> None:
    held_out = fewest_held_out(miss_rate)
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
    count, generator = len(runs), seed.generator()
    check_enough(count, miss_rate, "The set")
    fewest = fewest_held_out(miss_rate)
    wanted = max(fewest, count // 2, count - MOST_LEARNING)
    order = _interleaved(runs, generator)
    held_runs = _runs_to_hold_out(runs, wanted, fewest, generator)
    held_out = [i for i in order if runs[i] in held_runs] if held_runs else order[:wanted]
    taken = set(held_out)
    learning = [index for index in order if index not in taken][:MOST_LEARNING]
    checking = int(np.clip(VALIDATION_SHARE * len(learning), FEWEST_VALIDATION, MOST_VALIDATION))
    return Split(learning[checking:], learning[:checking], held_out, bool(held_runs))


def _interleaved(runs: Sequence[str], generator: np.random.Generator) -> list[int]:
    """Shuffled, so that any stretch has its share of each run."""
    sizes, seen, places = Counter(runs), Counter[str](), {}
    for index in generator.permutation(len(runs)).tolist():
        places[index] = (seen[runs[index]] + generator.random()) / sizes[runs[index]]
        seen[runs[index]] += 1
    return sorted(places, key=places.__getitem__)


def _runs_to_hold_out(
    runs: Sequence[str], wanted: int, fewest: int, generator: np.random.Generator
) -> set[str]:
    """None, unless two or more can be spared and still leave enough to learn from."""
    sizes, chosen, total = Counter(runs), set[str](), 0
    if len(sizes) < FEWEST_RUNS_TO_HOLD_OUT_WHOLE:
        return set()
    most = len(runs) - max(FEWEST_LEARNING, (len(runs) - wanted) // 2)
    for run in generator.permutation(sorted(sizes)).tolist():
        if (total < wanted or len(chosen) < 2) and total + sizes[run] <= most:
            chosen.add(run)
            total += sizes[run]
    return chosen if total >= fewest and len(chosen) >= 2 else set()
