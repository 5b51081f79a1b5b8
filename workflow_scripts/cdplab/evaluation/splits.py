"""Sharing codes out among splits, so that a printer's drift can't flatter a result.

Prints of one run are alike, so whole runs go to one split where there are enough of them
(`deal_runs`). Otherwise the codes are put in an order and cut into stretches (`deal`). The order
says what a split is: a range of neighbours, or with `interleaved` a share of every group.

The planner uses this module, so it imports no numpy.
"""

import math
import random
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

Code = TypeVar("Code")


class Quota(NamedTuple):
    """What one split asks for, in codes."""

    wanted: int
    fewest: int = 0
    """It takes runs until it has this many, however few that leaves for later splits."""
    most: float = math.inf
    """A run that would take it beyond this is left for a later split."""
    fewest_runs: int = 1


def fewest_for_threshold(miss_rate: float) -> int:
    """The originals that it takes: a new score falls below the lowest of n once in n + 1."""
    return math.ceil(round(1 / miss_rate, 6)) - 1


def grouped(codes: Iterable[Code], key: Callable[[Code], Hashable]) -> list[list[Code]]:
    """The codes of each run, or of whatever `key` gives, in the order in which they come."""
    groups: dict[Hashable, list[Code]] = {}
    for code in codes:
        groups.setdefault(key(code), []).append(code)
    return list(groups.values())


def deal_runs(
    runs: Sequence[Sequence[Code]], quotas: Mapping[str, Quota], seed: int
) -> dict[str, list[Code]]:
    """Whole runs, drawn at random, to each split in turn. Check that the sizes will do."""
    waiting, splits = random.Random(seed).sample(runs, len(runs))[::-1], {}
    for name, quota in quotas.items():
        # Runs overshoot, so what is left is shared out afresh. The last split takes it all.
        wanted = sum(each.wanted for other, each in quotas.items() if other not in splits)
        count = max(sum(map(len, waiting)) * quota.wanted // wanted, quota.fewest)
        own: list[Code] = []
        left, taken = [], 0
        for run in waiting:
            short = len(own) < count or taken < quota.fewest_runs
            if short and len(own) + len(run) <= quota.most:
                own += run
                taken += 1
            else:
                left.append(run)
        splits[name], waiting = own, left
    return splits


def deal(order: Iterable[Code], counts: Mapping[str, int]) -> dict[str, list[Code]]:
    """The next stretch of `order` to each split in turn."""
    waiting = iter(order)
    return {name: list(islice(waiting, count)) for name, count in counts.items()}


def interleaved(codes: Sequence[Code], group_of: Callable[[Code], Hashable]) -> list[Code]:
    """An order in which any stretch has its share of each group. Each group keeps its own order."""
    groups = grouped(codes, group_of)
    places = {code: (n + 0.5) / len(group) for group in groups for n, code in enumerate(group)}
    return sorted(codes, key=places.__getitem__)


def spread_over(codes: Sequence[Code], most: int) -> list[Code]:
    """Up to `most` of `codes`, evenly spaced from the first to the last."""
    count = min(most, len(codes))
    step = (len(codes) - 1) / max(count - 1, 1)
    return [codes[round(n * step)] for n in range(count)]


def hold_out(codes: Sequence[Code], share: float, keep: Collection[Code] = ()) -> list[Code]:
    """A share of the codes, and at least one, from all along them and so from every run.

    None of `keep` is among them, unless there is no other.
    """
    spare = [code for code in codes if code not in keep] or codes[-1:]
    return spread_over(spare[::-1], max(1, round(share * len(codes))))
