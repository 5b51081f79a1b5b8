"""What a run found, in plain sentences made from its own tables."""

from typing import Any

import pandas as pd

from cdplab.evaluation.summary import (
    CONTROL_TOLERANCE,
    failed_controls,
    over_replicates,
    swept_columns,
    worst_attacks,
)

# Error rates that decide the opening verdict.
HOLDS_BELOW = 0.05
FAILS_ABOVE = 0.1


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}%"


def with_interval(row: Any, rate: str) -> str:
    low, high = (f"{100 * row[f'{rate}_{end}']:.1f}" for end in ("low", "high"))
    return f"{percent(row[rate])} ({low} to {high})"


def findings(estimation: pd.DataFrame, metrics: pd.DataFrame) -> list[str]:
    """The tables hold one point of a sweep and one area, without template-blind scores."""
    sentences = [_estimation(estimation)]
    if metrics.empty:
        return sentences
    worst = worst_attacks(metrics).sort_values("eer", kind="stable")
    # A defence is as good as its worst case, over printers and models too.
    headlines = worst.drop_duplicates("authenticator", keep="last")
    best = headlines.iloc[0]
    attacks = over_replicates(metrics[metrics["threat"] != "control"])
    # The EER picks a threshold for each attack, so a verdict needs the real threshold's rates too.
    most_accepted = attacks.loc[attacks.groupby("authenticator")["p_fa"].idxmax()]
    most_accepted = most_accepted.set_index("authenticator", drop=False)
    own = attacks[attacks["authenticator"] == best["authenticator"]]
    if best["eer_high"] < HOLDS_BELOW and own[["p_miss", "p_fa"]].to_numpy().max() <= FAILS_ABOVE:
        sentences.append(f"{best['authenticator']} makes few mistakes on any kind of fake here.")
    elif best["eer_low"] > FAILS_ABOVE:
        sentences.append("No defence here tells the best fakes from originals reliably.")
    elif len(headlines) > 1:
        sentences.append(f"{best['authenticator']} separates fakes from originals best.")
    sentences += [
        _defence(row, most_accepted.loc[row["authenticator"]]) for _, row in headlines.iterrows()
    ]
    return sentences + _generalisation(attacks)


def warnings(metrics: pd.DataFrame, ignoring_template: list[str]) -> list[str]:
    """Signs that figures in the tables shouldn't be taken at face value."""
    blind = metrics["authenticator"].isin(ignoring_template)
    sentences = []
    for _, row in (
        failed_controls(metrics[~blind]).drop_duplicates(["authenticator", "attack"]).iterrows()
    ):
        if row["attack"] == "true_template":
            fault = f"tells true reprints from originals (AUC {row['auc']:.2f}), so something leaks"
        else:
            fault = f"accepts {percent(row['p_fa'])} of the prints of other templates"
        sentences.append(f"A control failed: {row['authenticator']} on {row['printer']} {fault}.")
    for name in metrics.loc[metrics["constant"], "authenticator"].unique():
        sentences.append(
            f"{name} gave originals and fakes one and the same score: see metrics.csv."
        )
    return sentences


def controls(metrics: pd.DataFrame, ignoring_template: list[str]) -> list[str]:
    blind = metrics["authenticator"].isin(ignoring_template)
    sentences = []
    checks = metrics[~blind & (metrics["threat"] == "control")]
    if not checks.empty:
        auc = checks.loc[checks["attack"] == "true_template", "auc"]
        accepted = checks.loc[checks["attack"] == "other_template", "p_fa"].max()
        reach = CONTROL_TOLERANCE * ((checks["auc_high"] - checks["auc_low"])[auc.index] / 2).max()
        verdict = "pass" if failed_controls(checks).empty else "do not all pass"
        sentences.append(
            f"The controls {verdict}. Reprints of the true template give an AUC of {auc.min():.2f} "
            f"to {auc.max():.2f}, where 0.5 is expected and this many codes allow about "
            f"{reach:.2f} either way. At most {percent(accepted)} of the prints of another "
            "template are accepted."
        )
    for name, rows in metrics[blind & (metrics["threat"] != "control")].groupby("authenticator"):
        row = rows.iloc[int((rows["auc"] - 0.5).abs().argmax())]
        sentences.append(
            f"{name} ignores the template, so it measures a shortcut. It strays furthest from "
            f"chance, to an AUC of {row['auc']:.2f}, on {_fakes(row)}."
        )
    return sentences


def describe_point(table: pd.DataFrame) -> str:
    return ", ".join(f"{key} = {table[key].iloc[0]}" for key in swept_columns(table))


def _estimation(estimation: pd.DataFrame) -> str:
    ber = estimation.groupby("attack")["ber"].mean().sort_values()
    if len(ber) == 1:
        return f"The {ber.index[0]} attack gets {percent(ber.iloc[0])} of symbols wrong."
    return (
        f"The best attack, {ber.index[0]}, gets {percent(ber.iloc[0])} of symbols wrong, and the "
        f"weakest, {ber.index[-1]}, {percent(ber.iloc[-1])}."
    )


def _defence(row: Any, most_accepted: Any) -> str:
    how = f"does worst against {_fakes(row)}" if row["eer"] else "ranks originals above all fakes"
    if not row["eer"]:
        row = most_accepted
    sentence = (
        f"{row['authenticator']} {how}, with an equal error rate of {with_interval(row, 'eer')}. "
        f"At its threshold it accepts {'' if row['eer'] else 'at most '}{percent(row['p_fa'])} of "
        f"them and rejects {percent(row['p_miss'])} of originals."
    )
    if most_accepted["p_fa"] > row["p_fa"]:
        same_model = most_accepted["trained_on"] == row["trained_on"]
        subject = "It" if same_model else f"Trained on {most_accepted['trained_on']}, it"
        share = percent(most_accepted["p_fa"])
        sentence += f" {subject} accepts more, {share}, of {_fakes(most_accepted)}."
    return sentence


def _generalisation(attacks: pd.DataFrame) -> list[str]:
    sentences = []
    for name, own in attacks.groupby("authenticator", sort=False):
        lowest = own.groupby("seen")["auc"].min()
        if True in lowest:
            unseen = f", and {lowest[False]:.3f} on other kinds" if False in lowest else ""
            sentences.append(
                f"The lowest AUC of {name} is {lowest[True]:.3f} on the kinds of fake that it was "
                f"trained on{unseen}."
            )
    return sentences


def _fakes(row: Any) -> str:
    return f"{row['attack']} fakes of {row['printer']} codes reprinted on {row['fake_printer']}"
