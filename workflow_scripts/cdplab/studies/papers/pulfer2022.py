"""Pulfer et al. (2022): their Table 1, their Figure 3, and their two research questions.

Their Figures 2 and 5 are the tuple picture and the PCA, which every experiment draws.
"""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from cdplab.evaluation.summary import at_largest_area, over_replicates, swept_columns
from cdplab.report.base import describe_point, percent
from cdplab.report.pictures import Specimen
from cdplab.report.score_plots import draw_kde, pooled_by_source
from cdplab.report.style import Plot, line_styles, panels, shared_legend, styled
from cdplab.studies.papers.published import CastResults, Measured

PX_PER_SYMBOL = 3  # 2400 ppi
RELIABLE_AUC = 0.99
# A model copes with a case if it gets no more than this share of either class wrong.
COPES_UP_TO = 0.1
SETUPS = ("resnet18", "resnet18_setup2", "resnet18_setup3")


def measure(figure: Any, results: CastResults) -> Measured:
    rows = results.metrics[results.metrics["authenticator_part"] == figure["authenticator"]]
    rows = _of_known_attacks(rows)
    if pd.notna(known := figure["trained_on_printer"]):
        models = rows.loc[rows["seen"] & (rows["fake_printer"] == known), "trained_on"]
        rows = rows[rows["trained_on"].isin(models)]
    keys = ["printer", "fake_printer"]
    rows = rows[(rows[keys] == figure[keys]).all(axis=1)]
    px_per_symbol = tuple(results.cast.verifier_px)
    return Measured(rows[figure["metric"]].mean(), px_per_symbol, tuple(rows["attack"]))


def _of_known_attacks(metrics: pd.DataFrame) -> pd.DataFrame:
    """Whole codes under an attack that the model was trained on, whichever printer reprints."""
    printed = metrics[~metrics["threat"].isin(["control", "swapped"])]
    known = printed.groupby(["authenticator", "trained_on", "attack"])["seen"].transform("any")
    return at_largest_area(printed[known.astype(bool)])


def plots(scores: pd.DataFrame, specimens: list[Specimen]) -> Iterator[Plot]:
    if not (rows := scores[scores["authenticator_part"] == "correlation"]).empty:
        yield _figure3(rows)


@styled()
def _figure3(rows: pd.DataFrame) -> Plot:
    genuine = rows["attack"] == "original"
    fakes = rows["attack"] + " fakes on " + rows["fake_printer"] + " from " + rows["printer"]
    rows = rows.assign(
        source=fakes.where(~genuine, "originals on " + rows["printer"]),
        family=rows["fake_printer"].where(~genuine, "originals"),
    )
    figure, [panel] = panels(1, size_inches=(7.5, 3.5))
    draw_kde(panel, pooled_by_source(rows), line_styles(rows[["source", "family"]]))
    panel.set_xlabel("Correlation with the template")
    shared_legend(figure)
    caption = "After Figure 3 of Pulfer et al.: correlation of originals and of all fakes."
    return Plot("kde_pulfer_figure3", figure, caption)


def findings(published: pd.DataFrame, metrics: pd.DataFrame) -> list[str]:
    networks = metrics[metrics["authenticator_part"].isin(SETUPS)]
    rows = over_replicates(networks.assign(authenticator=networks["authenticator_part"]))
    swept, sentences = swept_columns(metrics), []
    for point in [part for _, part in rows.groupby(swept, sort=False)] if swept else [rows]:
        point = _of_known_attacks(point)
        where = f" With {describe_point(point)}:" if swept else ""
        if not (seen := point[point["seen"]]).empty:
            question = "Can a classifier detect the kinds of fake that it was trained on?"
            sentences.append(f"{question}{where} {_first_answer(seen)}")
        if not (shifted := point[~point["seen"] & (point["authenticator"] == SETUPS[0])]).empty:
            question = "Does it detect fakes from a printer that it hasn't seen?"
            sentences.append(f"{question}{where} {_second_answer(shifted)}")
    return sentences


def _first_answer(seen: pd.DataFrame) -> str:
    lowest = seen["auc"].min()
    return (
        f"{'Yes' if lowest >= RELIABLE_AUC else 'Not reliably'}. Over {len(seen)} cases the lowest "
        f"AUC is {lowest:.3f}; at its threshold it rejects up to {percent(seen['p_miss'].max())} "
        f"of originals and accepts up to {percent(seen['p_fa'].max())} of fakes. Pulfer et al. "
        "answered yes."
    )


def _second_answer(shifted: pd.DataFrame) -> str:
    coped = int((shifted[["p_miss", "p_fa"]].max(axis=1) <= COPES_UP_TO).sum())
    verdict = "Yes" if coped == len(shifted) else "Not always" if coped else "No"
    return (
        f"{verdict}. In {coped} of {len(shifted)} cases both errors stay within {COPES_UP_TO:.0%}. "
        f"It accepts {percent(shifted['p_fa'].min())} to {percent(shifted['p_fa'].max())} of such "
        f"fakes, and the lowest AUC is {shifted['auc'].min():.3f}. Pulfer et al. found 1 of 4."
    )
