"""What a run found, in plain sentences made from its own tables."""

from typing import Any

import pandas as pd

from cdplab.evaluation.summary import (
    SEVERAL,
    Roles,
    StandingRows,
    adaptive_gains,
    at_middle_area,
    first_point,
    highest,
    of_basic_threat,
    over_replicates,
    unlike_the_attack,
    worst_attacks,
)
from cdplab.evaluation.threats import SWAPPED
from cdplab.report.base import attack_of, fakes_of, listed, percent, rates_of, with_interval

# Error rates that decide the opening verdict.
HOLDS_BELOW = 0.05
FAILS_ABOVE = 0.1
# The table has the rest.
DEFENCES_DESCRIBED = 3
STRONGER_THREATS = {
    "multi_print": "an attacker who averages several prints",
    "adaptive": "an attacker with a copy of the detector (where one was tried)",
}
CANNOT_SHOW = (
    "Swapped roles stand for a forger with the defender's own printer. They can't show what "
    "another printer, a photocopier or a forger who adapts to the detector would achieve."
)


def findings(estimation: pd.DataFrame, metrics: pd.DataFrame, roles: Roles) -> list[str]:
    """Of a sweep's first point: the estimates, then each kind of evidence in turn."""
    estimation, defences = first_point(estimation), roles.defences(metrics)
    evidence = StandingRows.of(roles.defences(first_point(metrics)))
    sentences = [] if estimation.empty else [_estimation(estimation)]
    by_scanner = evidence.alike.groupby("scanner", sort=False)
    for scanner, rows in by_scanner:
        lead = f"With {scanner}: " if by_scanner.ngroups > 1 else ""
        sentences += [lead + sentence for sentence in _of_one_verifier(rows, roles)]
    return sentences + _swapped_roles(estimation, defences) + _simulated_fakes(evidence.simulated)


def _estimation(estimation: pd.DataFrame) -> str:
    fewest = estimation["prints_used"].min()
    alike = estimation[estimation["prints_used"] == fewest]
    ber = alike.groupby("attack")["ber"].mean().sort_values()
    scope = " from one print" * bool(fewest == 1 and len(alike) < len(estimation))
    if len(ber) == 1:
        return f"The {ber.index[0]} attack gets {percent(ber.iloc[0])} of symbols wrong."
    if ber.iloc[0] == ber.iloc[-1]:
        return f"Every attack{scope} gets {percent(ber.iloc[0])} of symbols wrong."
    best, weakest = (" or ".join(ber.index[ber == rate]) for rate in ber.iloc[[0, -1]])
    return (
        f"The best attack{scope}, {best}, gets {percent(ber.iloc[0])} of symbols wrong, "
        f"and the weakest, {weakest}, {percent(ber.iloc[-1])}."
    )


def _of_one_verifier(defences: pd.DataFrame, roles: Roles) -> list[str]:
    basic = of_basic_threat(defences)
    sentences = _basic_threat(basic, basic["threat"].iloc[0] == "single_print")
    for threat, attacker in STRONGER_THREATS.items():
        stronger = defences.drop(basic.index).query(f"threat == '{threat}'")
        if stronger.empty:
            continue
        # A stronger attacker can still do what a weaker one does.
        rows = pd.concat([basic, stronger]).assign(threat=threat)
        if threat == "adaptive":  # of which a defence that nobody copied has shown nothing
            rows = rows[rows["authenticator"].isin([target for *_, target in roles.adaptive])]
        if not rows.empty:
            sentences.append(_stronger_threat(rows, attacker))
    return sentences + _adaptation(defences, roles) + _true_reprints(defences, roles)


def _best_first(metrics: pd.DataFrame) -> pd.DataFrame:
    """A defence is as good as its worst case, over printers and models too."""
    return worst_attacks(metrics, ["authenticator"]).sort_values("eer", kind="stable")


def _basic_threat(metrics: pd.DataFrame, from_one_print: bool) -> list[str]:
    sentences, kind = [], "fake made from one print" if from_one_print else "fake"
    headlines = _best_first(metrics)
    best = headlines.iloc[0]
    attacks = over_replicates(metrics)
    # The EER picks a threshold for each attack, so a verdict needs the real threshold's rates too.
    most_accepted = highest(attacks, ["p_fa"], ["authenticator"])
    most_accepted = most_accepted.set_index("authenticator", drop=False)
    own = attacks[attacks["authenticator"] == best["authenticator"]]
    if best["eer_high"] < HOLDS_BELOW and own[["p_miss", "p_fa"]].to_numpy().max() <= FAILS_ABOVE:
        sentences.append(f"{best['authenticator']} makes few mistakes on any {kind} here.")
    elif best["eer_low"] > FAILS_ABOVE:
        sentences.append("No defence here tells the best fakes from originals reliably.")
    elif len(headlines) > 1:
        level = headlines.loc[headlines["eer"] == best["eer"], "authenticator"]
        verb = "separates" if len(level) == 1 else "separate"
        sentences.append(f"{listed(level.tolist())} {verb} fakes from originals best.")
    sentences += [
        _defence(row, most_accepted.loc[row["authenticator"]])
        for _, row in headlines.head(DEFENCES_DESCRIBED).iterrows()
    ]
    return sentences + _generalisation(attacks)


def _defence(row: Any, most_accepted: Any) -> str:
    if row["constant"]:
        return f"{row['authenticator']} gave originals and {fakes_of(row)} one and the same score."
    how = f"does worst against {fakes_of(row)}" if row["eer"] else "ranks originals above all fakes"
    eer = with_interval(row, "eer")
    if not row["eer"]:
        row = most_accepted
    sentence = (
        f"{row['authenticator']} {how}, with an equal error rate of {eer}. "
        f"At its threshold it accepts {'' if row['eer'] else 'at most '}{percent(row['p_fa'])} of "
        f"them and rejects {percent(row['p_miss'])} of originals."
    )
    if most_accepted["p_fa"] > row["p_fa"]:
        same_model = most_accepted["trained_on"] in (row["trained_on"], SEVERAL)
        subject = "It" if same_model else f"Trained on {most_accepted['trained_on']}, it"
        share = percent(most_accepted["p_fa"])
        sentence += f" {subject} accepts more, {share}, of {fakes_of(most_accepted)}."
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


def _stronger_threat(metrics: pd.DataFrame, attacker: str) -> str:
    worst = _best_first(metrics)
    holding = worst.loc[worst["eer_high"] < HOLDS_BELOW, "authenticator"]
    sentence = f"Against {attacker}, "
    if holding.empty:
        sentence += f"no defence surely keeps its equal error rate under {HOLDS_BELOW:.0%}."
    else:
        sentence += f"the equal error rate stays under {HOLDS_BELOW:.0%} for {', '.join(holding)}."
    if len(holding) < len(worst):
        row = worst[worst["eer_high"] >= HOLDS_BELOW].iloc[0]
        sentence += (
            f" The {'best' if holding.empty else 'next best'}, {row['authenticator']}, has "
            f"{with_interval(row, 'eer')} against {attack_of(row)}."
        )
    return sentence


def _adaptation(metrics: pd.DataFrame, roles: Roles) -> list[str]:
    if (gains := adaptive_gains(metrics, roles.adaptive)).empty:
        return []
    gains = gains.assign(gain=gains["p_fa"] - gains["p_fa_plain"]).sort_values("gain")
    sentences = []
    for _, row in gains.drop_duplicates("attack", keep="last").iloc[::-1].iterrows():
        plain = {key: row[f"{key}_plain"] for key in ("p_fa", "p_fa_low", "p_fa_high")}
        gain = "a gain" if row["p_fa_low"] > plain["p_fa_high"] else "no gain"
        models = gains.loc[gains["attack"] == row["attack"], "replicate"].nunique()
        subject = row["authenticator"] + f", in the worst of {models} replicates," * (models > 1)
        sentences.append(
            f"{subject} accepts {with_interval(row, 'p_fa')} of {fakes_of(row)}, and "
            f"{with_interval(plain, 'p_fa')} of plain {row['attack_plain']} fakes reprinted on "
            f"{row['fake_printer_plain']}: {gain} beyond the intervals."
        )
    return sentences


def _true_reprints(metrics: pd.DataFrame, roles: Roles) -> list[str]:
    rows = over_replicates(metrics[roles.true_reprints_to_reject(metrics)]).sort_values("auc")
    return [
        f"Even against an attacker who knows the template exactly, {row['authenticator']} has an "
        f"AUC of {row['auc']:.3f}, and accepts {with_interval(row, 'p_fa')} of the fakes."
        for _, row in rows.drop_duplicates("authenticator").iterrows()
    ]


def _swapped_roles(estimation: pd.DataFrame, defences: pd.DataFrame) -> list[str]:
    """Of originals checked against a forger's estimates, and of where that shows nothing."""
    rows = first_point(defences[defences["threat"] == SWAPPED], every_area=True)
    if rows.empty:
        return []
    sentences = []
    if not (tracked := at_middle_area(rows[~rows["withdrawn"]])).empty:
        ranked = _best_first(tracked)
        used = estimation.merge(tracked[["attack"]].drop_duplicates())
        side, ber = tracked["symbols"].iloc[0], used["ber_swapped"].min()
        sentences += [
            f"With swapped roles, on {side} by {side} symbols, the equal error rate against the "
            f"worst attack is {rates_of(ranked)}. The best estimates have {percent(ber)} of their "
            "symbols wrong.",
            CANNOT_SHOW,
        ]
    unlike = estimation[unlike_the_attack(estimation)].drop_duplicates("attack")
    if not unlike.empty:
        rates = [
            f"{row['attack']} ({percent(row['ber_swapped'])} against {percent(row['ber'])})"
            for row in unlike.to_dict("records")
        ]
        sentences.append(
            f"Swapped roles aren't used with {listed(rates)}: it errs too differently on simulated "
            "prints and on real ones, so the simulated devices are unlike the real."
        )
    rows = rows[~rows["attack"].isin(unlike["attack"])]
    withdrawn = rows.groupby("authenticator", sort=False)["withdrawn"]
    wholly, partly = withdrawn.all(), withdrawn.any() & ~withdrawn.all()
    untracked = [f"for {listed(wholly.index[wholly].tolist())}"] if wholly.any() else []
    if partly.any():
        untracked.append(f"for {listed(partly.index[partly].tolist())} against crude estimates")
    if untracked:
        sentences.append(
            f"Swapped roles aren't used {', nor '.join(untracked)}. In simulation, with such "
            "estimates, they don't give the error rates that true fakes do."
        )
    return sentences


def _simulated_fakes(defences: pd.DataFrame) -> list[str]:
    """Of simulated fakes beside real originals. With some defences withdrawn, none is the best."""
    rows = of_basic_threat(defences)
    if rows.empty:
        return []
    worst, side = _best_first(rows), rows["symbols"].iloc[0]
    sentence = (
        f"With simulated fakes, on {side} by {side} symbols, the defences whose control holds have "
        f"an equal error rate of {rates_of(worst)}."
    )
    if names := worst.loc[worst["trained_on"].str.endswith(SWAPPED), "authenticator"].tolist():
        sentence += f" With no real fakes to learn from, {listed(names)} learnt from swapped pairs."
    return [sentence]
