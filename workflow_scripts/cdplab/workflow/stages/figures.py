"""Draws every figure, as PNG and PDF."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cdplab.authenticators.base import AnyAuthenticator
from cdplab.evaluation.summary import Roles, first_point
from cdplab.report.pictures import (
    Specimen,
    best_estimated,
    code_pictures,
    map_picture,
)
from cdplab.report.score_plots import (
    Projection,
    feature_plot,
    score_plots,
    shown_scores,
    training_plot,
)
from cdplab.report.style import Plot, save_all
from cdplab.report.table_plots import estimation_plot, overview_plots
from cdplab.seeds import Seed
from cdplab.storage.atomic import shared_folder
from cdplab.storage.image_sets import read_codes, read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.tables import read_features, read_scores, read_tables
from cdplab.studies.design.answers import read_answer
from cdplab.studies.design.plots import design_plots
from cdplab.studies.papers.published import Reproduction
from cdplab.studies.theory.plots import theory_plots
from cdplab.workflow.jobs import FIGURES
from cdplab.workflow.stages import Context
from cdplab.workflow.stages.tables import DetectorScoreFiles, read_test_scores


@dataclass(frozen=True)
class SpecimenFiles:
    printer: str
    attack: str
    template: Path
    original: Path
    estimate: Path | None
    fakes: dict[str, Path]

    def read(self, secret: bool) -> Specimen | None:
        """The first code that all the files have."""
        paths = filter(None, [self.template, self.original, self.estimate, *self.fakes.values()])
        codes = {path: read_codes(path).tolist() for path in paths}
        if not (shared := set.intersection(*map(set, codes.values()))):
            return None
        rows = {path: each.index(min(shared)) for path, each in codes.items()}
        read = {path: read_image_set(path, slice(row, row + 1)) for path, row in rows.items()}
        specimen = Specimen(
            self.printer,
            self.attack,
            read[self.template],
            read[self.original],
            read[self.estimate] if self.estimate else None,
            {name: read[path] for name, path in self.fakes.items()},
        )
        return specimen.redacted() if secret else specimen


@dataclass(frozen=True)
class Mapper:
    """An authenticator that shows where a probe is wrong, with its model of the first printer."""

    name: str
    spec: AnyAuthenticator
    model: Path | None

    def picture(self, job: Context, specimen: Specimen) -> Plot:
        method = self.spec.restored(self.model).using(job.runtime(Seed(0)))
        return map_picture(self.name, specimen, lambda pairs: method.suspect_map(*pairs.arrays))


def draw_figures(
    job: Context,
    tables: Path,
    theory: Path | None,
    paper: Reproduction | None,
    roles: Roles,
    answers: list[Path],
    trials: list[DetectorScoreFiles],
    samples: list[SpecimenFiles],
    secret: bool,
    mapper: Mapper | None,
    models: dict[str, Path],
    features: dict[str, dict[str, Path]],
) -> None:
    """`trials` are those of the first point and replicate."""
    estimation, metrics = read_tables(job.results, "estimation", "metrics")
    estimates = first_point(estimation).query("replicate == 0")
    scores = read_test_scores(trials)
    printed = shown_scores(scores, first_point(metrics), swapped=False)
    swapped = shown_scores(scores, first_point(metrics), swapped=True)
    specimens = [specimen for files in samples if (specimen := files.read(secret))]

    def plots() -> Iterator[Plot]:
        """In the report's order, and one at a time, since figures are large."""
        for path in answers:
            yield from design_plots(read_answer(path))
        yield from overview_plots(estimation, roles.defences(metrics), swapped)
        if theory:
            yield from theory_plots(*read_tables(job.results, "theory", "minimax"))
        if paper:
            standing = paper.casts[0].rows(printed[~printed["withdrawn"]])
            yield from paper.module.plots(standing, specimens)
        if mapper:
            yield mapper.picture(job, best_estimated(specimens, estimates))
        yield from code_pictures(specimens)
        if not estimates.empty:
            yield estimation_plot(estimates)
        yield from score_plots(printed)
        yield from _network_plots(models, features)

    with shared_folder(job.results / FIGURES) as folder:
        captions = save_all(plots(), folder)
    job.record(captions=captions)


def _network_plots(models: dict[str, Path], features: dict[str, dict[str, Path]]) -> Iterator[Plot]:
    histories = {title: read_model(path).history for title, path in models.items()}
    if histories := {title: history for title, history in histories.items() if history}:
        yield training_plot(histories)
    if found := {
        title: each for title, files in features.items() if (each := _read_projection(files))
    }:
        yield feature_plot(found)


def _read_projection(by_attack: dict[str, Path]) -> Projection | None:
    probes, features = [], []
    for attack, path in by_attack.items():
        if (values := read_features(path)) is None:
            return None
        rows = read_scores([path], ["fake_printer", "symbols", "score"])
        largest = (rows["symbols"] == rows["symbols"].max()).to_numpy()
        probes.append(rows[largest].assign(attack=attack))
        features.append(values[largest])
    return Projection.of(pd.concat(probes, ignore_index=True), np.concatenate(features))
