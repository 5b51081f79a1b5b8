"""Gathers estimates and scores into the result tables, holding one attack's scores at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdplab.data.binarise import bit_error_rates
from cdplab.errors import CdplabError
from cdplab.evaluation.summary import Evidence, with_claims_withdrawn
from cdplab.evaluation.trials import Labels, Samples, Trial, by_source
from cdplab.images import Floats
from cdplab.storage.image_sets import read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.tables import COLUMNS, read_scores, table_in_parts, write_table
from cdplab.studies.papers.published import Paper, published_table
from cdplab.workflow.stages.context import Context

SCORE_COLUMNS = (*COLUMNS, "tile")


@dataclass(frozen=True)
class Estimation:
    labels: Labels
    model: Path | None
    shards: list[tuple[Path, Path]]
    """The templates, and their estimates."""
    swapped: list[tuple[Path, Path]]
    """The same for the estimates that swapped roles use."""


def run(
    job: Context, estimations: list[Estimation], trials: list[Trial], paper: Paper | None
) -> None:
    estimation = _estimation_table(estimations, trials[0].labels)
    # Through one table, so that a swept setting has the same type in every row.
    labels = pd.DataFrame(trial.labels for trial in trials)
    columns = [*labels.columns, "split", "attack", *SCORE_COLUMNS]
    with table_in_parts(job.results / "scores.csv", columns) as append:
        metrics = pd.DataFrame(
            row
            for trial, own in zip(trials, labels.itertuples(index=False, name=None), strict=True)
            for row in _metrics_rows(trial, partial(_copy_scores, append, own))
        )
        if metrics.empty:
            raise CdplabError(
                "No fake of the test split was scored, so no rate can be measured. With real "
                "data, check that the test codes have fakes and that those register."
            )
    write_table(job.results / "estimation.csv", estimation)
    metrics = with_claims_withdrawn(metrics, estimation)
    write_table(job.results / "metrics.csv", metrics)
    if paper:
        published = published_table(paper, estimation, Evidence.of(metrics).printed, trials)
        write_table(job.results / "published.csv", published)
    job.vouch()


def _metrics_rows(
    trial: Trial, read: Callable[[str, str, list[Path]], Samples]
) -> Iterator[dict[str, Any]]:
    validation = read("validation", "original", trial.validation)
    originals = read("test", "original", trial.originals)
    for fakes in trial.fakes:
        forged = read("test", fakes.attack, fakes.scores)
        yield from trial.metrics(fakes, forged, originals, validation)


def _copy_scores(
    append: Callable[[Sequence[Any], pd.DataFrame], None],
    labels: Sequence[Any],
    split: str,
    attack: str,
    paths: list[Path],
) -> Samples:
    """Reads score files, and adds their rows to scores.csv."""
    if not paths:
        return {}
    scores = read_scores(paths, SCORE_COLUMNS)
    append([*labels, split, attack], scores)
    return by_source(scores)


def _estimation_table(estimations: list[Estimation], like: Labels) -> pd.DataFrame:
    if estimations:
        return pd.DataFrame(map(_estimation_row, estimations))
    # Real fakes come with no estimates.
    leading = list(like)[: list(like).index("replicate") + 1]
    names = ["printer", "attack", "attacker_scanner", "prints_used"]
    return pd.DataFrame(columns=[*leading, *names, "ber", "ber_std", "ber_best", "ber_worst"])


def _estimation_row(estimation: Estimation) -> dict[str, Any]:
    labels, (rates, inked) = estimation.labels, _errors_and_ink(estimation.shards)
    if not len(rates):
        raise CdplabError(
            f"attacks.{labels['attack']}: no test code of {labels['printer']} has a scan for the "
            "attacker. With real data, check that those scans exist and register."
        )
    ink, swapped = inked.mean(), _errors_and_ink(estimation.swapped)[0]
    samples = read_model(estimation.model).samples if estimation.model else {}
    return labels | {
        "training_samples": samples.get("training", 0),
        "validation_samples": samples.get("validation", 0),
        "codes": len(rates),
        "ber": rates.mean(),
        "ber_std": rates.std(ddof=1) if len(rates) > 1 else np.nan,
        "ber_best": rates.min(),
        "ber_worst": rates.max(),
        "ber_guessing": min(ink, 1 - ink),
        "ber_swapped": swapped.mean() if len(swapped) else np.nan,
    }


def _errors_and_ink(shards: list[tuple[Path, Path]]) -> tuple[Floats, Floats]:
    """Each code's bit error rate, and its share of ink."""
    rates: list[float] = []
    inked: list[float] = []
    for templates, estimates in (map(read_image_set, shard) for shard in shards):
        truth = templates.of(estimates.codes).patterns
        rates += bit_error_rates(estimates.patterns, truth).tolist()
        inked += truth.mean(axis=(1, 2)).tolist()
    return np.array(rates), np.array(inked)
