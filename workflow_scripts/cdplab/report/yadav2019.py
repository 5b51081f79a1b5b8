"""Figures 2, 4 and 5 of Yadav et al. (2019), and how the run compares with their tables."""

from collections.abc import Iterator

import pandas as pd

from cdplab.evaluation.summary import first_point
from cdplab.report.papers import over_replicates
from cdplab.report.sample_pictures import Sample, original_picture
from cdplab.report.score_plots import detector_figure, draw_roc
from cdplab.report.style import Plot


def plots(scores: pd.DataFrame, samples: list[Sample]) -> Iterator[Plot]:
    caption = "Figure 2 of Yadav et al., simulated: a code before and after print and scan."
    yield Plot("yadav_figure2", original_picture(samples[0]), caption)
    shown = scores[scores["attack"].str.fullmatch("original|lda_f3|sae.*")]
    for number, verifier in {4: "ber_127", 5: "ber_otsu"}.items():
        rows = shown[shown["authenticator"] == verifier]
        if rows["attack"].nunique() > 1:
            caption = f"Figure {number} of Yadav et al., simulated: ROC curves of {verifier}."
            yield Plot(f"roc_yadav_figure{number}", detector_figure(rows, draw_roc), caption)


def findings(published: pd.DataFrame, metrics: pd.DataFrame) -> list[str]:
    rows = over_replicates(first_point(published))
    rows = rows.assign(gap=100 * (rows["simulated"] - rows["published"]).abs())
    mean_ber = rows["metric"] == "ber"
    groups = {
        "mean bit error rates of Yadav et al. that the channel was fitted to": mean_ber
        & rows["fitted"],
        "of their mean bit error rates that it was not fitted to": mean_ber & ~rows["fitted"],
        "shares of accepted codes in their Table 5": rows["metric"] == "accepted",
    }
    return [
        f"The {chosen.sum()} {what} are missed by {rows.loc[chosen, 'gap'].mean():.1f} points on "
        f"average, and by {rows.loc[chosen, 'gap'].max():.1f} at most."
        for what, chosen in groups.items()
        if chosen.any()
    ]
