"""Draws every figure, as PNG and PDF."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from cdplab.authenticators.interface import authenticator_module
from cdplab.config.authenticators import AuthenticatorSpec
from cdplab.evaluation.answers import read_answer
from cdplab.evaluation.summary import first_point
from cdplab.images import Floats, Pairs
from cdplab.report.arena_plots import cost_plots, heat_maps
from cdplab.report.design_plots import design_plots
from cdplab.report.network_plots import feature_plot, training_plot
from cdplab.report.papers import paper_report
from cdplab.report.roles import Roles
from cdplab.report.sample_pictures import (
    CORNER_SYMBOLS,
    Sample,
    attack_picture,
    map_picture,
    tuple_picture,
)
from cdplab.report.score_plots import score_plots
from cdplab.report.style import Plot
from cdplab.report.summary_plots import estimation_plot, trend_plots
from cdplab.report.theory_plots import theory_plots
from cdplab.seeds import Seed
from cdplab.stages.context import Context
from cdplab.storage.image_sets import read_codes, read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.scores import read_scores_and_features
from cdplab.storage.tables import read_tables


@dataclass(frozen=True)
class SampleFiles:
    printer: str
    attack: str
    template: Path
    original: Path
    estimate: Path | None
    fakes: dict[str, Path]

    def read(self, secret: bool) -> Sample | None:
        """The first code that all the files have. Of a `secret` one, a quarter at most."""
        paths = filter(None, [self.template, self.original, self.estimate, *self.fakes.values()])
        codes = {path: read_codes(path).tolist() for path in paths}
        if not (shared := set.intersection(*map(set, codes.values()))):
            return None
        rows = {path: each.index(min(shared)) for path, each in codes.items()}
        read = {path: read_image_set(path, slice(row, row + 1)) for path, row in rows.items()}
        sample = Sample(
            self.printer,
            self.attack,
            read[self.template],
            read[self.original],
            read[self.estimate] if self.estimate else None,
            {name: read[path] for name, path in self.fakes.items()},
        )
        half = min(sample.template.scans.symbols) // 2
        return sample.cut_to(min(CORNER_SYMBOLS, half)) if secret else sample


@dataclass(frozen=True)
class Mapper:
    """An authenticator that shows where a probe is wrong, with its model of the first printer."""

    name: str
    spec: AuthenticatorSpec
    model: Path

    def picture(self, job: Context, samples: list[Sample]) -> Plot:
        own = [sample for sample in samples if sample.printer == samples[0].printer]
        sample = next((each for each in own if each.attack == "compact"), own[-1])
        draw, model = authenticator_module(self.spec).suspect_map, read_model(self.model)
        maps = [
            draw(
                self.spec, model, Pairs(sample.template.patterns, probe.scans), job.runtime(Seed(0))
            )
            for probe in (sample.original, next(iter(sample.fakes.values())))
        ]
        return map_picture(self.name, sample, [each[0] for each in maps])


def run(
    job: Context,
    tables: Path,
    theory: Path | None,
    paper: str | None,
    roles: Roles,
    answers: list[Path],
    samples: list[SampleFiles],
    secret: bool,
    mapper: Mapper | None,
    models: dict[str, Path],
    features: dict[str, dict[str, Path]],
) -> None:
    folder = job.results / "figures"
    folder.mkdir(exist_ok=True)
    estimation, metrics, scores = read_tables(job.results, "estimation", "metrics", "scores")
    controls, defences = metrics.query("threat == 'control'")["attack"], roles.defences(metrics)
    scores = first_point(scores).query("replicate == 0 and split == 'test'")
    scores = scores[~scores["attack"].isin(controls)]
    pictured = [sample for files in samples if (sample := files.read(secret))]
    estimates = first_point(estimation).query("replicate == 0")
    captions = {}
    for plot in chain(
        *(design_plots(read_answer(path)) for path in answers),
        heat_maps(first_point(defences)),
        trend_plots(defences),
        cost_plots(estimation, defences),
        theory_plots(*read_tables(job.results, "theory", "minimax")) if theory else [],
        paper_report(paper).plots(scores, pictured) if paper else [],
        [mapper.picture(job, pictured)] if mapper else [],
        _pictures(pictured),
        [] if estimates.empty else [estimation_plot(estimates)],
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
