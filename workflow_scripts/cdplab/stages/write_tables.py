"""Gathers estimates and scores into the result tables."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdplab.evaluation.intervals import Sample
from cdplab.evaluation.measures import measure
from cdplab.evaluation.published import Tables, published_table
from cdplab.evaluation.rates import threshold_for_miss_rate
from cdplab.scans.binarise import bit_error_rates
from cdplab.stages.context import Context, Labels
from cdplab.storage.image_sets import read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.scores import read_scores
from cdplab.storage.tables import write_table


@dataclass(frozen=True)
class Estimation:
    labels: Labels
    model: Path | None
    shards: list[tuple[Path, Path]]
    """The templates, and their estimates."""


@dataclass(frozen=True)
class Fakes:
    attack: str
    threat: str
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


def run(
    job: Context, estimations: list[Estimation], trials: list[Trial], paper: str | None
) -> None:
    scores = [_read_trial(trial) for trial in trials]
    rows = (row for pair in zip(trials, scores, strict=True) for row in _metrics_rows(*pair))
    tables = {
        "estimation": _estimation_table(estimations, trials[0].labels),
        "metrics": pd.DataFrame(rows),
        "scores": pd.concat(scores, ignore_index=True),
    }
    if paper:
        tables["published"] = published_table(paper, Tables(**tables))
    for name, table in tables.items():
        write_table(job.results / f"{name}.csv", table)
    job.vouch()


def _estimation_table(estimations: list[Estimation], like: Labels) -> pd.DataFrame:
    if estimations:
        return pd.DataFrame(map(_estimation_row, estimations))
    # Real fakes come with no estimates.
    leading = list(like)[: list(like).index("replicate") + 1]
    names = ["printer", "attack", "attacker_scanner", "prints_used"]
    return pd.DataFrame(columns=[*leading, *names, "ber", "ber_std", "ber_best", "ber_worst"])


def _estimation_row(estimation: Estimation) -> dict[str, Any]:
    shards = (map(read_image_set, shard) for shard in estimation.shards)
    rates = np.concatenate(
        [
            bit_error_rates(estimates.patterns, templates.of(estimates.codes).patterns)
            for templates, estimates in shards
        ]
    )
    samples = read_model(estimation.model).samples if estimation.model else {}
    return estimation.labels | {
        "training_samples": samples.get("training", 0),
        "validation_samples": samples.get("validation", 0),
        "codes": len(rates),
        "ber": rates.mean(),
        "ber_std": rates.std(ddof=1),
        "ber_best": rates.min(),
        "ber_worst": rates.max(),
    }


def _metrics_rows(trial: Trial, scores: pd.DataFrame) -> Iterator[dict[str, Any]]:
    originals = _samples(scores, "test", "original")
    validation = _samples(scores, "validation", "original")
    for fakes in trial.fakes:
        for (printer, fake_printer, symbols), sample in _samples(
            scores, "test", fakes.attack
        ).items():
            genuine, threshold = originals[printer, "", symbols], trial.fixed_threshold
            if threshold is None:
                held_out = validation[printer, "", symbols].scores
                threshold = threshold_for_miss_rate(held_out, trial.miss_rate)
            row = {
                "printer": printer,
                "attack": fakes.attack,
                "threat": fakes.threat,
                "fake_printer": fake_printer,
                "symbols": symbols,
                "seen": fake_printer in fakes.seen_on,
            }
            constant = np.ptp(np.concatenate([genuine.scores, sample.scores])) == 0
            yield trial.labels | row | measure(genuine, sample, threshold) | {"constant": constant}


def _samples(scores: pd.DataFrame, split: str, attack: str) -> dict[Any, Sample]:
    chosen = scores[(scores["split"] == split) & (scores["attack"] == attack)]
    groups = chosen.groupby(["printer", "fake_printer", "symbols"], sort=False)
    return {key: Sample(rows["score"].to_numpy(), rows["run"].to_numpy()) for key, rows in groups}


def _read_trial(trial: Trial) -> pd.DataFrame:
    """Its rows of scores.csv."""
    parts = [("validation", "original", trial.validation), ("test", "original", trial.originals)]
    parts += [("test", fakes.attack, fakes.scores) for fakes in trial.fakes]
    frames = []
    for split, attack, paths in parts:
        if paths:
            scores, labels = read_scores(paths), trial.labels | {"split": split, "attack": attack}
            frames.append(scores.assign(**labels)[[*labels, *scores.columns]])
    return pd.concat(frames, ignore_index=True)
