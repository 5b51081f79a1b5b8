"""Draws every figure, as PNG and PDF."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from cdplab.evaluation.summary import first_point
from cdplab.images import Floats
from cdplab.report.network_plots import feature_plot, training_plot
from cdplab.report.papers import paper_report
from cdplab.report.sample_pictures import Sample, attack_picture, tuple_picture
from cdplab.report.score_plots import score_plots
from cdplab.report.style import Plot
from cdplab.report.summary_plots import estimation_plot, trend_plots
from cdplab.report.theory_plots import theory_plots
from cdplab.stages.context import Context
from cdplab.storage.image_sets import read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.scores import read_scores_and_features
from cdplab.storage.tables import read_tables


@dataclass(frozen=True)
class SampleFiles:
    printer: str
    attack: str
    template: Path
    original: Path
    estimate: Path
    fakes: dict[str, Path]

    def read(self) -> Sample:
        paths = [self.template, self.original, self.estimate, *self.fakes.values()]
        template, original, estimate, *fakes = (read_image_set(path, slice(1)) for path in paths)
        by_printer = dict(zip(self.fakes, fakes, strict=True))
        return Sample(self.printer, self.attack, template, original, estimate, by_printer)


def run(
    job: Context,
    tables: Path,
    theory: Path | None,
    paper: str | None,
    samples: list[SampleFiles],
    models: dict[str, Path],
    features: dict[str, dict[str, Path]],
) -> None:
    folder = job.results / "figures"
    folder.mkdir(exist_ok=True)
    estimation, metrics, scores = read_tables(job.results, "estimation", "metrics", "scores")
    controls = metrics.loc[metrics["threat"] == "control", "attack"]
    scores = first_point(scores).query("replicate == 0 and split == 'test'")
    scores = scores[~scores["attack"].isin(controls)]
    pictured = [sample.read() for sample in samples]
    captions = {}
    for plot in chain(
        theory_plots(*read_tables(job.results, "theory", "minimax")) if theory else [],
        paper_report(paper).plots(scores, pictured) if paper else [],
        _pictures(pictured),
        [estimation_plot(first_point(estimation).query("replicate == 0"))],
        trend_plots(metrics),
        score_plots(scores),
        _network_plots(models, features),
    ):
        plot.save(folder)
        captions[plot.name] = plot.caption
    job.vouch(captions=captions)


def _pictures(samples: list[Sample]) -> Iterator[Plot]:
    printers = dict.fromkeys(sample.printer for sample in samples)
    for printer in printers:
        yield attack_picture([sample for sample in samples if sample.printer == printer])
    if len(printers) > 1:
        yield tuple_picture([sample for sample in samples if sample.attack == samples[-1].attack])


def _network_plots(models: dict[str, Path], features: dict[str, dict[str, Path]]) -> Iterator[Plot]:
    histories = {title: read_model(path).history for title, path in models.items()}
    if histories := {title: history for title, history in histories.items() if history}:
        yield training_plot(histories)
    if found := {title: each for title, files in features.items() if (each := _features(files))}:
        yield feature_plot(found)


def _features(by_attack: dict[str, Path]) -> tuple[pd.DataFrame, Floats] | None:
    probes, features = [], []
    for attack, path in by_attack.items():
        rows, values = read_scores_and_features(path)
        if values is None:
            return None
        largest = (rows["symbols"] == rows["symbols"].max()).to_numpy()
        probes.append(rows[largest].assign(attack=attack))
        features.append(values[largest])
    return pd.concat(probes, ignore_index=True), np.concatenate(features)
