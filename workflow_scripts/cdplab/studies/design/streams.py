"""Scoring as many fresh codes as are asked for, a chunk at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd

from cdplab.evaluation.intervals import ScoreSample, clopper_pearson
from cdplab.images import Floats
from cdplab.runtime import progress
from cdplab.workflow.jobs import Job
from cdplab.workflow.planning.fresh import UNCHANGED, Change, Judge

# Runs scoring jobs with all that they need, and keeps none of the images.
Bench = Callable[[Sequence[Job]], list[pd.DataFrame]]


class Probes(NamedTuple):
    """Originals, or one attack's fakes."""

    attack: str
    change: Change = UNCHANGED


class Kind(NamedTuple):
    """Probes from one printer. Originals have no `fake_printer`."""

    attack: str
    fake_printer: str = ""
    change: Change = UNCHANGED


def stream(
    bench: Bench, judge: Judge, split: str, counts: Mapping[Probes, int]
) -> Iterator[dict[Kind, Floats]]:
    """The scores so far, after each chunk. Probes of one chunk share their codes and prints."""
    scores: dict[Kind, Floats] = {}
    starts = range(0, max(counts.values()), judge.chunk_size)
    # The first chunk may have models to train, and so says nothing of the time left.
    later = progress(starts[1:], len(starts) - 1, f"more chunks of {split} codes")
    for start in chain(starts[:1], later):
        jobs = {
            probes: judge.scores(probes.attack, split, shard, probes.change)
            for probes, count in counts.items()
            if (shard := range(start, min(start + judge.chunk_size, count)))
        }
        for probes, table in zip(jobs, bench(list(jobs.values())), strict=True):
            for fake_printer, rows in table.groupby("fake_printer", sort=False):
                kind = Kind(probes.attack, str(fake_printer), probes.change)
                scores[kind] = np.append(scores.get(kind, []), rows["score"])
        yield scores


def draw(
    bench: Bench, judge: Judge, split: str, counts: Mapping[Probes, int]
) -> dict[Kind, ScoreSample]:
    *_, scores = stream(bench, judge, split, counts)
    return {kind: independent(values) for kind, values in scores.items()}


def independent(scores: Floats) -> ScoreSample:
    """Every fresh code is a print run of its own."""
    return ScoreSample(scores, np.arange(len(scores)))


def measured(name: str, errors: int, codes: int) -> dict[str, float]:
    low, high = clopper_pearson(errors / codes, codes)
    return {name: errors / codes, f"{name}_low": low, f"{name}_high": high}
