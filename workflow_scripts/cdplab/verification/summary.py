"""An enrolment in words: what it achieved, or why it is refused and what to change."""

from cdplab.errors import CdplabError
from cdplab.verification.settings import IMITATION, PHOTOCOPY, must_stop
from cdplab.verification.verifier import CORRELATION, FakeTrial, Rate, Record

# Of the simulated originals, this share should pass, and of each kind of fake at most this.
FAITHFUL_SHARE, MOST_PASSING = 0.6, 0.05
EASY_BER = 0.02


def summary(record: Record) -> list[str]:
    """The lines that `enroll` prints."""
    found, (rows, columns) = record.findings, record.symbols
    codes, (low, high) = found.codes, found.miss_rate_interval
    return [
        f"Enrolled codes of {columns} by {rows} symbols, at {record.px_per_symbol} px per symbol. "
        f"Trained on {codes['training']} originals"
        f"{', after pre-training on the simulator' * found.pretrained}.",
        f"Protection: {_protection(record)}",
        f"Threshold: {record.threshold:.4g}, between the fakes and {codes['threshold']} "
        f"held-out originals, of which the quality gate refused {found.refused}.",
        f"Miss rate: set for at most {_percent(record.miss_rate)}, refusals included. With 95% "
        f"confidence, this threshold's own is {_percent(low)} to {_percent(high)}.",
        _same_print(record),
        "",
        *_table(record),
        "",
        f"The simulated forger estimates {_percent(found.attacker_ber)} of symbols wrongly. "
        f"{found.simulated_originals.count} of {found.simulated_originals.total} simulated "
        "originals reach the threshold.",
        *(f"Note: {note}" for note in found.notes),
        *(f"Warning: {warning}" for warning in _warnings(record)),
    ]


def _warnings(record: Record) -> list[str]:
    found, said = record.findings, []
    if found.simulated_originals.share < FAITHFUL_SHARE:
        said.append(
            "The score tells simulated originals from real ones, so the simulated figures are a "
            "rough guide only. Put real copies in fakes/, or give a full --calibration."
        )
    if record.same_print.missed:
        said.append(
            f"{record.same_print.missed} of the second scans are no more like their originals than "
            "a fake can be. Are they of the very same prints?"
        )
    return said


def _protection(record: Record) -> str:
    if record.against == "photocopy":
        said = "against photocopies only. A forger's reprint may pass, and verdicts say so."
    else:
        said = "against photocopies, and reprints that are estimated from one print."
        if not record.needs_enrolled:
            said += " An imitation on a much finer press is stopped only by --enrolled."
    return said + " The model requires --enrolled." * record.needs_enrolled


def _same_print(record: Record) -> str:
    rule = record.same_print
    start = f"With --enrolled: the likeness must also reach {rule.threshold:.3f}"
    if not rule.rescans:
        return (
            f"{start}, which is above that of simulated fakes. To measure how often a second "
            "scan reaches it, put some in enrolled/ or repeats/."
        )
    both = min(record.miss_rate + (rule.missed + 1) / (rule.rescans + 1), 1)
    return (
        f"{start}, from {rule.rescans} second scans. The expected miss rate is then at most "
        f"{_percent(both)}."
    )


def _table(record: Record) -> list[str]:
    names = list(dict.fromkeys([record.method, CORRELATION]))
    rows = [["Fakes that pass (95% interval)", *names, "with --enrolled"]]
    for trial in record.findings.trials:
        source = "simulated" if trial.simulated else "real"
        label = "real fakes" if trial.kind == source else f"{source} {trial.kind}"
        both = _rate(trial.with_enrolled) if trial.with_enrolled else ""
        rows.append([label, *(_rate(trial.passed[name]) for name in names), both])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["   ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def _rate(rate: Rate) -> str:
    return f"{rate.count} of {rate.total} ({_percent(rate.low)} to {_percent(rate.high)})"


def _percent(share: float) -> str:
    return f"{round(100 * share, 1 if share >= 0.01 else 2):g}%"


def weaknesses(record: Record) -> list[str]:
    """The kinds of fake that must be stopped, and that the template alone doesn't stop."""
    return [_passing(each, each.passed[record.method]) for each in _leaks(record)]


def protected(record: Record) -> Record:
    """The record, requiring enrolled scans if only they make it safe. An error if nothing does."""
    leaks, rule = _leaks(record), record.same_print
    if not leaks:
        return record
    # A reprint is at best another print of the true template, which the rule always stops.
    stopped = all(
        each.with_enrolled is None or each.with_enrolled.share <= MOST_PASSING
        for each in record.findings.trials
        if each in leaks or (each.kind == IMITATION and record.against != "photocopy")
    )
    if rule.rescans and stopped and rule.missed <= record.miss_rate * rule.rescans:
        return record.model_copy(update={"needs_enrolled": True})
    raise CdplabError(
        "\n".join(
            [
                f"No model was written, since over {MOST_PASSING:.0%} of some fakes would pass. "
                + " ".join(weaknesses(record)),
                "Change one of these:",
                *(f"  - {remedy}" for remedy in _remedies(record, leaks)),
            ]
        )
    )


def _leaks(record: Record) -> list[FakeTrial]:
    return [
        each
        for each in record.findings.trials
        if must_stop(each.kind, record.against) and each.passed[record.method].share > MOST_PASSING
    ]


def _passing(trial: FakeTrial, rate: Rate) -> str:
    source = "simulated" if trial.simulated else "real"
    return f"{rate.count} of {rate.total} {source} fakes of the kind '{trial.kind}' pass."


def _remedies(record: Record, leaks: list[FakeTrial]) -> list[str]:
    ber, rule = record.findings.attacker_ber, record.same_print
    remedies = [
        f"Print fewer dots per symbol: a forger misreads only {ber:.1%} of these symbols."
        if ber < EASY_BER
        else "Capture more finely, enroll more codes with no --quick, or raise --miss-rate.",
        "Print codes of more symbols, in which more errors give a forger away.",
        f"Scan as finely and as alike as you can both times: {rule.missed} of the {rule.rescans} "
        "second scans are no more like their originals than an imitation is."
        if rule.missed
        else "Put second scans of some originals in enrolled/, for a model that requires "
        "--enrolled and the factory's scan of each item.",
    ]
    if all(each.kind != PHOTOCOPY for each in leaks):
        remedies.append("Add --against photocopy, for a model that stops photocopies only.")
    return remedies
