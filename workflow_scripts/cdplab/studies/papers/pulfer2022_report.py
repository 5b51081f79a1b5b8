"""Figure 3 of Pulfer et al. (2022), and their two research questions answered from the run.

Their Figures 2 and 5 are the tuple picture and the PCA, which every experiment draws.
"""

from collections.abc import Iterator

import pandas as pd

from cdplab.evaluation.summary import over_replicates, swept_columns
from cdplab.report.base import describe_point, percent
from cdplab.report.pictures import Specimen
from cdplab.report.score_plots import draw_kde, pooled_by_source
from cdplab.report.style import Plot, line_styles, panels, shared_legend
from cdplab.studies.papers.pulfer2022 import of_known_attacks

RELIABLE_AUC = 0.99
# A model copes with a case if it gets no more than this share of either class wrong.
COPES_UP_TO = 0.1
SETUPS = ("resnet18", "resnet18_setup2", "resnet18_setup3")


def plots(scores: pd.DataFrame, samples: list[Specimen]) -> Iterator[Plot]:
    rows = scores[scores["authenticator_part"] == "correlation"]
    if rows.empty:
        return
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
    yield Plot("kde_pulfer_figure3", figure, caption)


def findings(published: pd.DataFrame, metrics: pd.DataFrame) -> list[str]:
    networks = metrics[metrics["authenticator_part"].isin(SETUPS)]
    rows = over_replicates(networks.assign(authenticator=networks["authenticator_part"]))
    swept, sentences = swept_columns(metrics), []
    for point in [part for _, part in rows.groupby(swept, sort=False)] if swept else [rows]:
        point = of_known_attacks(point)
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
