"""Whether a model stops the fakes that it must, and what to change if not."""

from cdplab.errors import CdplabError
from cdplab.verification.forger import PHOTOCOPY
from cdplab.verification.imitation import IMITATION
from cdplab.verification.record import Rate, Record, Trial
from cdplab.verification.settings import Protection

MOST_PASSING = 0.05
EASY_BER = 0.02


def must_stop(kind: str, against: Protection) -> bool:
    """By the template alone. Only an enrolled scan is asked to stop an imitation of its print."""
    return kind == PHOTOCOPY if against == "photocopy" else kind != IMITATION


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


def _leaks(record: Record) -> list[Trial]:
    return [
        each
        for each in record.findings.trials
        if must_stop(each.kind, record.against) and each.passed[record.method].share > MOST_PASSING
    ]


def _passing(trial: Trial, rate: Rate) -> str:
    source = "simulated" if trial.simulated else "real"
    return f"{rate.count} of {rate.total} {source} fakes of the kind '{trial.kind}' pass."


def _remedies(record: Record, leaks: list[Trial]) -> list[str]:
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
