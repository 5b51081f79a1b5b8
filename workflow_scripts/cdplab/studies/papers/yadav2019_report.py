"""Figures 2, 4 and 5 of Yadav et al. (2019), and how the run compares with their tables."""

from collections.abc import Iterator

import pandas as pd

from cdplab.evaluation.summary import first_point
from cdplab.report.pictures import Specimen, original_picture
from cdplab.report.score_plots import detector_figure, draw_roc
from cdplab.report.style import Plot
from cdplab.studies.papers.report import comparable


def plots(scores: pd.DataFrame, samples: list[Specimen]) -> Iterator[Plot]:
    caption = "After Figure 2 of Yadav et al.: a code before and after print and scan."
    yield Plot("yadav_figure2", original_picture(samples[0]), caption)
    strongest = scores["attack_part"].astype(str).str.fullmatch("lda_f3|sae.*", na=False)
    shown = scores[strongest | (scores["attack"] == "original")]
    for number, verifier in {4: "ber_127", 5: "ber_otsu"}.items():
        rows = shown[shown["authenticator_part"] == verifier]
        if rows["attack"].nunique() > 1:
            name = rows["authenticator"].iloc[0]
            caption = f"After Figure {number} of Yadav et al.: ROC curves of {name}."
            yield Plot(f"roc_yadav_figure{number}", detector_figure(rows, draw_roc), caption)


def findings(published: pd.DataFrame, metrics: pd.DataFrame) -> list[str]:
    rows = comparable(first_point(published))
    rows = rows.assign(gap=100 * (rows["measured"] - rows["published"]).abs())
    simulated = rows["origin"] == "simulated"
    mean_ber = simulated & (rows["metric"] == "ber")
    groups = {
        "mean bit error rates of Yadav et al. that the channel was fitted to": mean_ber
        & rows["fitted"],
        "of their mean bit error rates that it was not fitted to": mean_ber & ~rows["fitted"],
        "shares of accepted codes in their Table 5": simulated & (rows["metric"] == "accepted"),
        "mean bit error rates of Yadav et al. that were measured again on real scans": ~simulated
        & (rows["metric"] == "ber"),
    }
    return [
        f"The {chosen.sum()} {what} are missed by {rows.loc[chosen, 'gap'].mean():.1f} points on "
        f"average, and by {rows.loc[chosen, 'gap'].max():.1f} at most."
        for what, chosen in groups.items()
        if chosen.any()
    ]
