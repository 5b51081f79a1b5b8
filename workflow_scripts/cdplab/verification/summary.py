"""An enrolment in words."""

from cdplab.verification.record import Rate, Record
from cdplab.verification.scores import CORRELATION

FAITHFUL_SHARE = 0.6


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
        *(f"Warning: {warning}" for warning in warnings(record)),
    ]


def warnings(record: Record) -> list[str]:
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
