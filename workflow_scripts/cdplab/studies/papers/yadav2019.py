"""Yadav et al. (2019): their Tables 1 to 5, and their Figures 2, 4 and 5."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cdplab.evaluation.summary import at_largest_area, first_point
from cdplab.evaluation.threats import SWAPPED
from cdplab.report.pictures import Specimen, original_picture
from cdplab.report.score_plots import detector_figure, draw_roc
from cdplab.report.style import Plot
from cdplab.studies.papers.published import CastResults, Measured, comparable

PX_PER_SYMBOL = 16  # 9600 spi


def measure(figure: Any, results: CastResults) -> Measured:
    part, cast = figure["attack"], results.cast
    if part not in ("original", *cast.attacks):
        return Measured()
    if figure["table"] in ("Table 4", "Table 5"):
        return _verified(figure, results)
    rows = results.estimation[results.estimation["attack_part"] == part]
    if figure["metric"] == "training_images":
        values = cast.images_per_code[part] * rows["training_codes"]
    else:
        values = rows[figure["metric"]]
    return Measured(values.mean(), tuple(cast.attacker_px[part]))


def _verified(figure: Any, results: CastResults) -> Measured:
    """What the verifier's own binarisation makes of originals and fakes."""
    part, cast = figure["attack"], results.cast
    if not (authenticator := cast.authenticators.get(figure["authenticator"])):
        return Measured()
    attack = cast.attacks.get(part, "original")
    ber = -_scores(results, authenticator, attack)
    accepted = (ber.round(9) <= figure["epsilon"]).mean()
    figures = {
        "ber": ber.mean(),
        "ber_std": ber.std(),
        "accepted": accepted,
        "rejected": 1 - accepted,
    }
    copied_from = [] if part == "original" else cast.attacker_px[part]
    return Measured(figures[figure["metric"]], (*cast.verifier_px, *copied_from), (attack,))


def _scores(results: CastResults, authenticator: str, attack: str) -> "pd.Series[float]":
    """Of printed codes at the largest area, or none if the claim about them is withdrawn."""
    own = "authenticator == @authenticator and attack == @attack"
    rows = at_largest_area(results.scores[results.scores["threat"] != SWAPPED].query(own))
    if rows.empty or (attack != "original" and results.metrics.query(own).empty):
        return pd.Series(dtype=float)
    return pd.Series(np.concatenate(rows["scores"].tolist()))


def plots(scores: pd.DataFrame, specimens: list[Specimen]) -> Iterator[Plot]:
    caption = "After Figure 2 of Yadav et al.: a code before and after print and scan."
    yield Plot("yadav_figure2", original_picture(specimens[0]), caption)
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
