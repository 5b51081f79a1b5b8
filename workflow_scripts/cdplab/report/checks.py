"""The report's checks on the evaluation itself: controls, and warnings."""

from collections.abc import Iterator

import pandas as pd

from cdplab.evaluation.summary import (
    BLIND_WITHIN,
    CONTROL_TOLERANCE,
    Roles,
    StandingRows,
    adaptive_gains,
    are_simulated,
    at_largest_area,
    estimators_out_of_order,
    failed_controls,
    of_basic_threat,
    swept_columns,
    telling_simulation,
    worst_attacks,
)
from cdplab.report.base import fakes_of, listed, percent

# An estimator has learnt nothing if it errs this nearly as often as a constant guess would.
NEARLY_GUESSING = 0.95


def warnings(estimation: pd.DataFrame, metrics: pd.DataFrame, roles: Roles) -> list[str]:
    """Signs that figures in the tables shouldn't be taken at face value."""
    sentences = list(_withdrawals(roles.defences(metrics), roles))
    failed = failed_controls(roles.controls(metrics))
    failed = failed[~(are_simulated(failed) & (failed["attack"] == "true_template"))]
    for _, row in failed.drop_duplicates(["authenticator", "attack"]).iterrows():
        if row["attack"] == "true_template":
            fault = f"tells true reprints from originals (AUC {row['auc']:.2f}), so something leaks"
        else:
            fault = f"accepts {percent(row['p_fa'])} of the prints of other templates"
        place = f"on {row['printer']} with {row['scanner']}"
        if metrics["symbols"].nunique() > 1:
            fault += f" at an area of {row['symbols']}"
        sentences.append(f"A control failed: {row['authenticator']} {place} {fault}.")
    for name in metrics.loc[metrics["constant"], "authenticator"].unique():
        sentences.append(
            f"{name} gave originals and fakes one and the same score: see metrics.csv."
        )
    evidence = StandingRows.of(metrics)
    standing = pd.concat([evidence.alike, evidence.simulated])
    return [
        *sentences,
        *_too_few_codes(metrics, roles),
        *_learnt_nothing(estimation, metrics, roles),
        *_weak_attacks(estimation, standing, roles),
        *_assumptions(roles.defences(standing)),
    ]


def _withdrawals(defences: pd.DataFrame, roles: Roles) -> Iterator[str]:
    if len(defences) and defences["withdrawn"].all():
        yield (
            "No detection figure of this run stands. Add real fakes to the folder, or use the "
            "compact attack and the mismatch detector, as experiments/real-scans.yaml does."
        )
    failed = telling_simulation(defences).drop_duplicates("authenticator")
    if (uncontrolled := roles.true_reprints_to_reject(failed)).any():
        yield (
            "Results with simulated fakes are withdrawn for "
            f"{listed(failed.loc[uncontrolled, 'authenticator'].tolist())}. It is meant to reject "
            "even a reprint of the true template, so no control can confirm them."
        )
    for sure, rows in failed[~uncontrolled].groupby("sure", sort=False):
        names = listed([f"{row.authenticator} (AUC {row.auc:.2f})" for row in rows.itertuples()])
        cause = (
            "Each tells real originals from simulated prints of the same templates, where an AUC "
            "of 0.5 would mean that it can't, so it may reject a fake merely for being simulated."
            if sure
            else "Real originals against simulated prints of the same templates should give an AUC "
            "near 0.5, and these codes are too few to show that they do."
        )
        yield f"Results with simulated fakes are withdrawn for {names}. {cause}"


def _too_few_codes(metrics: pd.DataFrame, roles: Roles) -> Iterator[str]:
    names = ["attack", "printer", "fake_printer"]
    scored = set(metrics[names].itertuples(index=False, name=None))
    for planned in roles.fakes:
        if planned not in scored:
            yield (
                f"No {fakes_of(dict(zip(names, planned, strict=True)))} were scored in the test "
                "split, so no rate or worst case here covers them."
            )
    for printer in metrics.loc[metrics["originals"] == 1, "printer"].unique():
        yield f"Rates on {printer} rest on a single original, and say next to nothing."
    for row in metrics.loc[metrics["fakes"] == 1, names].drop_duplicates().to_dict("records"):
        yield f"Rates on {fakes_of(row)} rest on a single code, and say next to nothing."


def _learnt_nothing(estimation: pd.DataFrame, metrics: pd.DataFrame, roles: Roles) -> Iterator[str]:
    if not estimation.empty:
        guessing = estimation["ber"] >= NEARLY_GUESSING * estimation["ber_guessing"]
        failed = estimation[guessing & (estimation["training_codes"] > 0)]
        for name, rates in failed.groupby("attack", sort=False)["ber"]:
            yield (
                f"{name} gets {percent(rates.max())} of symbols wrong, as a guess would. It has "
                "learnt nothing, so its fakes are no test of a defence."
            )
    # Each model at its best: a supervised one on its own fakes, another on any.
    model = [*swept_columns(metrics), "replicate", "authenticator", "trained_on", "scanner"]
    rows = metrics[metrics["trained_on"] != "nothing"]
    rows = rows[rows["seen"] | ~rows.groupby(model)["seen"].transform("any")]
    best = rows.groupby(model, sort=False)["auc_low"].max()
    for name in best[best <= 0.5].index.unique("authenticator"):
        yield (
            f"A model of {name} does no better than chance, even on the fakes that should be "
            "easiest for it. It may have learnt nothing, so its rates say little of the method."
        )


def _weak_attacks(estimation: pd.DataFrame, metrics: pd.DataFrame, roles: Roles) -> list[str]:
    faults = {}
    for better, simpler in () if estimation.empty else estimators_out_of_order(estimation):
        faults[better["attack"]] = (
            f"{simpler['attack']}, yet errs more on {better['printer']}: {percent(better['ber'])} "
            f"of symbols against {percent(simpler['ber'])}"
        )
    for _, row in adaptive_gains(at_largest_area(metrics), roles.adaptive).iterrows():
        if row["p_fa_high"] < row["p_fa_low_plain"]:
            faults[row["attack"]] = (
                f"{row['attack_plain']}, yet passes {row['authenticator']} less often: "
                f"{percent(row['p_fa'])} against {percent(row['p_fa_plain'])}"
            )
    return [
        f"{attack} is better informed than {fault}. It may be undertrained, and make defences look "
        "better than they are."
        for attack, fault in faults.items()
    ]


def _assumptions(defences: pd.DataFrame) -> list[str]:
    if "assumption" not in defences or defences.empty:
        return []
    others = [key for key in swept_columns(defences) if key != "assumption"]
    unsure = defences[defences["assumption"] != defences["assumption"].iloc[0]]
    rows = defences[(defences[others] == unsure[others].iloc[0]).all(axis=1)]
    where = "".join(f" with {key} = {rows[key].iloc[0]}" for key in others)
    worst = worst_attacks(of_basic_threat(at_largest_area(rows)))
    eer = worst.groupby(["authenticator", "assumption"], sort=False)["eer"].max()
    spans = [
        f"{percent(rates.min())} to {percent(rates.max())} for {name}"
        for name, rates in eer.groupby("authenticator", sort=False)
    ]
    return [
        "A calibrated printer meets a scanner that it wasn't calibrated with, so these results "
        "rest on what calibration assumed. Over the alternatives that fit its scans as well, the "
        f"worst equal error rate{where} is {', '.join(spans)}."
    ]


def controls(metrics: pd.DataFrame, roles: Roles) -> list[str]:
    sentences = []
    checks = roles.controls(metrics)
    if not checks.empty:
        passed = failed_controls(checks).empty and not checks["withdrawn"].any()
        verdict = "pass" if passed else "do not all pass"
        sentences.append(f"The controls {verdict}.")
        if not (true := checks[checks["attack"] == "true_template"]).empty:
            reach = CONTROL_TOLERANCE * ((true["auc_high"] - true["auc_low"]) / 2).max()
            allowed = f"this many codes allow about {reach:.2f}"
            if are_simulated(true).any():
                allowed = f"a claim about real originals allows {BLIND_WITHIN}"
            sentences[0] += (
                f" Reprints of the true template give an AUC of {true['auc'].min():.2f} to "
                f"{true['auc'].max():.2f}, where 0.5 is expected and {allowed} either way."
            )
        accepted = percent(checks.loc[checks["attack"] == "other_template", "p_fa"].max())
        sentences[0] += f" At most {accepted} of the prints of another template are accepted."
    blind = metrics["authenticator"].isin(roles.ignoring_template)
    shortcuts = metrics[blind & (metrics["threat"] != "control") & ~metrics["withdrawn"]]
    for name, rows in shortcuts.groupby("authenticator"):
        row = rows.iloc[int((rows["auc"] - 0.5).abs().argmax())]
        sentences.append(
            f"{name} ignores the template, so it measures a shortcut. It strays furthest from "
            f"chance, to an AUC of {row['auc']:.2f}, on {fakes_of(row)}."
        )
    return sentences
