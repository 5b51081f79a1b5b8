"""Draws every figure, as PNG and PDF."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cdplab.authenticators.interface import authenticator_module
from cdplab.config.authenticators import AuthenticatorSpec
from cdplab.evaluation.summary import Evidence, Roles, at_largest_area, at_middle_area, first_point
from cdplab.evaluation.threats import SWAPPED
from cdplab.evaluation.trials import Source, Trial
from cdplab.images import Pairs
from cdplab.report.pictures import (
    CORNER_SYMBOLS,
    Specimen,
    attack_picture,
    map_picture,
    tuple_picture,
)
from cdplab.report.score_plots import Projection, feature_plot, score_plots, training_plot
from cdplab.report.style import Plot, save_all
from cdplab.report.table_plots import cost_plots, estimation_plot, heat_maps, trend_plots
from cdplab.seeds import Seed
from cdplab.storage.atomic import shared_folder
from cdplab.storage.image_sets import read_codes, read_image_set
from cdplab.storage.models import read_model
from cdplab.storage.tables import read_features, read_scores, read_tables
from cdplab.studies.design.answers import read_answer
from cdplab.studies.design.plots import design_plots
from cdplab.studies.papers.published import Paper
from cdplab.studies.papers.report import paper_plots
from cdplab.studies.theory.plots import theory_plots
from cdplab.workflow.jobs import FIGURES
from cdplab.workflow.stages.context import Context

SIMULATED = "With simulated fakes, for the defences whose control holds."
WITHDRAWN = "Where simulated fakes are withdrawn, they may be rejected merely for being simulated."


@dataclass(frozen=True)
class SampleFiles:
    printer: str
    attack: str
    template: Path
    original: Path
    estimate: Path | None
    fakes: dict[str, Path]

    def read(self, secret: bool) -> Specimen | None:
        """The first code that all the files have. Of a `secret` one, a quarter at most."""
        paths = filter(None, [self.template, self.original, self.estimate, *self.fakes.values()])
        codes = {path: read_codes(path).tolist() for path in paths}
        if not (shared := set.intersection(*map(set, codes.values()))):
            return None
        rows = {path: each.index(min(shared)) for path, each in codes.items()}
        read = {path: read_image_set(path, slice(row, row + 1)) for path, row in rows.items()}
        sample = Specimen(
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

    def picture(self, job: Context, samples: list[Specimen]) -> Plot:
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
    paper: Paper | None,
    roles: Roles,
    answers: list[Path],
    trials: list[Trial],
    samples: list[SampleFiles],
    secret: bool,
    mapper: Mapper | None,
    models: dict[str, Path],
    features: dict[str, dict[str, Path]],
) -> None:
    """`trials` are those of the first point and replicate."""
    estimation, metrics = read_tables(job.results, "estimation", "metrics")
    evidence = Evidence.of(roles.defences(metrics))
    scores = _scores(trials, first_point(metrics), swapped=False)
    swapped_scores = _scores(trials, first_point(metrics), swapped=True)
    pictured = [sample for files in samples if (sample := files.read(secret))]
    estimates = first_point(estimation).query("replicate == 0")
    plots = chain(
        *(design_plots(read_answer(path)) for path in answers),
        heat_maps(first_point(evidence.alike)),
        trend_plots(evidence.alike),
        _swapped_plots(evidence.swapped, swapped_scores),
        _marked(heat_maps(first_point(evidence.simulated)), "simulated", SIMULATED),
        _marked(trend_plots(evidence.simulated), "simulated", SIMULATED),
        cost_plots(estimation, pd.concat([evidence.alike, evidence.simulated])),
        theory_plots(*read_tables(job.results, "theory", "minimax")) if theory else [],
        paper_plots(paper, scores, pictured) if paper else [],
        [mapper.picture(job, pictured)] if mapper else [],
        _pictures(pictured),
        [] if estimates.empty else [estimation_plot(estimates)],
        _marked(score_plots(scores), "", WITHDRAWN * bool(scores["withdrawn"].any())),
        _network_plots(models, features),
    )
    with shared_folder(job.results / FIGURES) as folder:
        captions = save_all(plots, folder)
    job.vouch(captions=captions)


def _scores(trials: list[Trial], metrics: pd.DataFrame, swapped: bool) -> pd.DataFrame:
    """A row for each detector and source of probes but the controls, at one area."""
    of_kind = metrics[(metrics["threat"] == SWAPPED) == swapped]
    rows = []
    for trial in trials:
        own = of_kind[of_kind["authenticator"] == trial.labels["authenticator"]]
        # Where swapped roles don't track true fakes, their scores would show nothing.
        shown = set(own.loc[~(own["withdrawn"] & swapped) & (own["threat"] != "control"), "attack"])
        kind = [f for f in trial.fakes if f.attack in shown and (f.threat == SWAPPED) == swapped]
        if not kind:
            continue
        withdrawn = set() if swapped else set(own.loc[own["withdrawn"], "attack"])
        sources = {"original": trial.originals} | {fakes.attack: fakes.scores for fakes in kind}
        for attack, paths in sources.items():
            for source in _by_source(paths, at_middle_area if swapped else at_largest_area):
                rows.append(
                    trial.labels | {"attack": attack, "withdrawn": attack in withdrawn} | source
                )
    return pd.DataFrame(rows)


def _by_source(
    paths: list[Path], area: Callable[[pd.DataFrame], pd.DataFrame]
) -> Iterator[dict[str, Any]]:
    if paths:
        rows = area(read_scores(paths, [*Source._fields, "score"]))
        for names, own in rows.groupby(list(Source._fields), sort=False)["score"]:
            yield dict(zip(Source._fields, names, strict=True)) | {
                "scores": own.to_numpy(copy=True)
            }


def _swapped_plots(metrics: pd.DataFrame, scores: pd.DataFrame) -> Iterator[Plot]:
    if metrics.empty:
        return
    yield from _marked(trend_plots(metrics), SWAPPED, "With swapped roles.")
    middle = at_middle_area(first_point(metrics, every_area=True))
    side = middle["symbols"].iloc[0]
    plots = chain(heat_maps(middle), score_plots(scores))
    yield from _marked(plots, SWAPPED, f"With swapped roles, on {side} by {side} symbols.")


def _marked(plots: Iterable[Plot], kind: str, remark: str) -> Iterator[Plot]:
    """Plots of another kind of evidence have names of their own, and say which it is."""
    for plot in plots:
        name, caption = f"{plot.name}_{kind}" if kind else plot.name, f"{remark} {plot.caption}"
        yield replace(plot, name=name, caption=caption.strip())


def _pictures(samples: list[Specimen]) -> Iterator[Plot]:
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


def _features(by_attack: dict[str, Path]) -> Projection | None:
    probes, features = [], []
    for attack, path in by_attack.items():
        if (values := read_features(path)) is None:
            return None
        rows = read_scores([path], ["fake_printer", "symbols", "score"])
        largest = (rows["symbols"] == rows["symbols"].max()).to_numpy()
        probes.append(rows[largest].assign(attack=attack))
        features.append(values[largest])
    return Projection.of(pd.concat(probes, ignore_index=True), np.concatenate(features))
