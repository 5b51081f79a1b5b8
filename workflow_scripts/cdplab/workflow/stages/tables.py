"""Gathers estimates and scores into the result tables, holding one attack's scores at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdplab.errors import CdplabError
from cdplab.evaluation.summary import with_claims_withdrawn
from cdplab.evaluation.trials import (
    EvaluatedAttack,
    EvaluatedDetector,
    Labels,
    ProbeGroup,
    Samples,
    by_source,
    estimation_row,
    no_estimates,
)
from cdplab.images import Floats, bit_error_rates
from cdplab.storage.image_sets import read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.tables import COLUMNS, read_scores, table_in_parts, write_table
from cdplab.studies.papers.published import Reproduction, published_table
from cdplab.workflow.stages import Context
from cdplab.workflow.survey import read_survey

SCORE_COLUMNS = (*COLUMNS, "tile")


@dataclass(frozen=True)
class EstimateFiles:
    labels: Labels
    model: Path | None
    shards: list[tuple[Path, Path]]
    """The templates, and their estimates."""
    swapped: list[tuple[Path, Path]]
    """The same for the estimates that swapped roles use."""

    def row(self) -> dict[str, Any]:
        samples = read_model(self.model).samples if self.model else {}
        ber, ink = _errors_and_ink(self.shards)
        return estimation_row(self.labels, samples, ber, ink, _errors_and_ink(self.swapped)[0])


@dataclass(frozen=True)
class AttackScoreFiles(EvaluatedAttack):
    scores: list[Path]


@dataclass(frozen=True)
class DetectorScoreFiles(EvaluatedDetector):
    validation: list[Path]
    originals: list[Path]
    fakes: list[AttackScoreFiles]


@dataclass(frozen=True)
class PlannedReproduction(Reproduction):
    surveys: list[Path | None]
    """For each cast that has real scans, whose resolution planning doesn't know."""

    def surveyed(self) -> Reproduction:
        casts = []
        for cast, survey in zip(self.casts, self.surveys, strict=True):
            if survey:
                formats = [read_survey(survey).formats[role] for role in ("verifier", "attacker")]
                # Enlarging a scan adds no detail.
                sizes = [min(each.px_per_symbol, each.native_px_per_symbol) for each in formats]
                cast = cast.on_real_scans(*sizes)
            casts.append(cast)
        return Reproduction(self.name, casts)


def write_tables(
    job: Context,
    estimations: list[EstimateFiles],
    trials: list[DetectorScoreFiles],
    paper: PlannedReproduction | None,
) -> None:
    estimation = pd.DataFrame(files.row() for files in estimations)
    # Through one table, so that a swept setting has the same type in every row.
    labels = pd.DataFrame(trial.labels for trial in trials)
    columns = [*labels.columns, "split", "attack", *SCORE_COLUMNS]
    with table_in_parts(job.results / "scores.csv", columns) as append:
        metrics = pd.DataFrame(
            row
            for trial, own in zip(trials, labels.itertuples(index=False, name=None), strict=True)
            for row in _metrics_rows(trial, own, append)
        )
        if metrics.empty:
            raise CdplabError(
                "No fake of the test split was scored, so no rate can be measured. With real "
                "data, check that the test codes have fakes and that those register."
            )
    if estimation.empty:
        estimation = no_estimates(metrics)
    metrics = with_claims_withdrawn(metrics, estimation)
    write_table(job.results / "estimation.csv", estimation)
    write_table(job.results / "metrics.csv", metrics)
    if paper:
        published = published_table(paper.surveyed(), estimation, metrics, read_test_scores(trials))
        write_table(job.results / "published.csv", published)
    job.record()


def read_test_scores(trials: list[DetectorScoreFiles]) -> pd.DataFrame:
    """A row for each detector, attack and group of probes but controls. `scores` is an array."""
    rows = []
    for trial in trials:
        files = {("original", ""): trial.originals}
        files |= {(each.attack, each.threat): each.scores for each in trial.fakes}
        for (attack, threat), paths in files.items():
            if paths and threat != "control":
                names = trial.labels | {"attack": attack, "threat": threat}
                scores = read_scores(paths, [*ProbeGroup._fields, "run", "score"])
                for group, sample in by_source(scores).items():
                    rows.append(names | group._asdict() | {"scores": sample.scores})
    return pd.DataFrame(rows)


def _metrics_rows(
    trial: DetectorScoreFiles,
    labels: Sequence[Any],
    append: Callable[[Sequence[Any], pd.DataFrame], None],
) -> Iterator[dict[str, Any]]:
    """Reads each score file once, and appends its rows to scores.csv on the way."""

    def read(split: str, attack: str, paths: list[Path]) -> Samples:
        if not paths:
            return {}
        scores = read_scores(paths, SCORE_COLUMNS)
        append([*labels, split, attack], scores)
        return by_source(scores)

    validation = read("validation", "original", trial.validation)
    originals = read("test", "original", trial.originals)
    for attack in trial.fakes:
        fakes = read("test", attack.attack, attack.scores)
        yield from trial.metrics(attack, fakes, originals, validation)


def _errors_and_ink(shards: list[tuple[Path, Path]]) -> tuple[Floats, Floats]:
    """Each code's bit error rate, and its share of ink."""
    rates: list[float] = []
    inked: list[float] = []
    for templates, estimates in (map(read_image_set, shard) for shard in shards):
        truth = templates.of(estimates.codes).patterns
        rates += bit_error_rates(estimates.patterns, truth).tolist()
        inked += truth.mean(axis=(1, 2)).tolist()
    return np.array(rates), np.array(inked)
