"""Enrolling: from a folder of real originals to a verifier that has been tried on fakes."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cdplab.authenticators import Correlation
from cdplab.config.spec import validate
from cdplab.runtime import log
from cdplab.scans.loading import ASSUMED_DOTS, USUAL_DPI
from cdplab.seeds import Seed
from cdplab.verification.captures import Capture
from cdplab.verification.dataset import (
    FEWEST_RUNS_TO_HOLD_OUT_WHOLE,
    EnrolmentSet,
    read_scans,
    split_originals,
)
from cdplab.verification.limits import (
    highest_threshold,
    legible_fakes,
    likenesses,
    same_print_rule,
    set_limits,
    simulation_gap,
)
from cdplab.verification.settings import IMITATION, Settings
from cdplab.verification.simulation import (
    Comparisons,
    SimulatedProbes,
    Simulation,
    calibrate_roughly,
    read_calibration,
)
from cdplab.verification.summary import protected
from cdplab.verification.training import Trained, train
from cdplab.verification.verdicts import Verdict, scores_of
from cdplab.verification.verifier import (
    CORRELATION,
    FINDER,
    MISMATCH,
    FakeTrial,
    File,
    Measurements,
    Rate,
    Record,
    Verifier,
)


def enroll(
    folder: File,
    settings: Settings | None = None,
    on_left_out: Callable[[Path, str], None] = lambda path, why: log.warning("%s: %s", path, why),
    **changes: Any,
) -> Verifier:
    """Trains on some of the folder's originals, and sets the threshold on the others.

    A setting can be given by name, as in `enroll(folder, miss_rate=0.01)`. `on_left_out` is told of
    each file that isn't used, and why. It is an error if the fakes that it is `against` would pass.
    """
    settings = validate(Settings, dict(settings or ()) | changes)
    seed, effort = Seed(settings.seed).child("enroll"), settings.effort
    presets = settings.calibration and read_calibration(settings.calibration)
    log.info("Reading and aligning the scans")
    scans = read_scans(Path(folder), settings)
    for path, reason in scans.left_out.items():
        on_left_out(path, reason)

    split = split_originals(scans.runs, settings.miss_rate, seed.child("split"))
    [training] = scans.parts(split.training)
    dots = settings.dots_per_symbol or scans.dots_per_symbol or 1
    if not presets:
        log.info("Calibrating a simulator")
        dpi = settings.printer_dpi or scans.printer_dpi or USUAL_DPI
        presets = calibrate_roughly(training, dpi, dots, seed.child("calibration"))
    simulation = Simulation.like(training, presets, dots)
    trained = train(scans, split, simulation, settings, seed)
    for path, reason in trained.outliers.items():
        on_left_out(path, reason)

    log.info("Forging codes on the simulator")
    forger, few = simulation.train_forger(effort, seed.child("forger")), effort.choice_codes
    # One set of fakes helps to set the limits, and a fresh one is reported.
    probes = simulation.probes(forger, few, few, seed.child("limits"))
    threshold, doubts = set_limits(scans, trained, probes, settings, seed.child("limits"))
    compared = simulation.comparisons(effort.imitations, seed.child("rivals"))
    same_print = same_print_rule(compared, scans.rescans, settings.against, seed.child("rescans"))
    fresh = simulation.probes(forger, effort.reprints, effort.photocopies, seed.child("report"))
    imitations = simulation.comparisons(effort.imitations, seed.child("imitations")).imitations

    detector, split = trained.detector, trained.split
    findings = Measurements(
        codes={
            "training": len(split.training),
            "validation": len(split.validation),
            "threshold": len(split.held_out),
        },
        pretrained=trained.pretrained,
        miss_rate_interval=threshold.interval,
        refused=threshold.refused,
        outliers=len(trained.outliers),
        attacker_ber=fresh.attacker_ber,
        simulated_originals=Rate.of(scores_of(fresh.originals, detector) >= threshold.value),
        trials=[],
        notes=list(_notes(scans, trained, simulation.symbols))
        + ([] if settings.dots_per_symbol or scans.dots_per_symbol else [ASSUMED_DOTS]),
    )
    record = Record(
        symbols=training[0].template.shape,
        px_per_symbol=simulation.px_per_symbol,
        method="mismatch",
        threshold=threshold.value,
        miss_rate=threshold.miss_rate,
        gate=trained.gate,
        doubts=doubts,
        against=settings.against,
        same_print=same_print,
        scores={MISMATCH: detector},
        findings=findings,
    )
    untried = Verifier(record, {MISMATCH: detector.learnt, FINDER: trained.finder})
    trials = list(_try_on_fakes(untried, scans, trained, fresh, imitations))
    findings = findings.model_copy(update={"trials": trials})
    return replace(untried, record=protected(record.model_copy(update={"findings": findings})))


def _try_on_fakes(
    verifier: Verifier,
    scans: EnrolmentSet,
    trained: Trained,
    fresh: SimulatedProbes,
    imitations: Comparisons,
) -> Iterator[FakeTrial]:
    """How many of each kind pass, beside plain correlation at the same miss rate."""
    record, [held_out] = verifier.record, scans.parts(trained.split.held_out)
    detector, plain = trained.detector, Correlation().using(device="cpu")
    # Correlation is given its best case: one pose, no drift, and no refusals to make up for.
    plain_limit = highest_threshold(scores_of(held_out, plain), record.miss_rate)
    gap, plain_gap = (simulation_gap(s, held_out, fresh.originals) for s in (detector, plain))
    assert record.doubts
    legible = legible_fakes(fresh, detector, record.doubts.least_legibility)
    for kind, fakes in (fresh.fakes | {IMITATION: [fake for fake, _ in imitations]}).items():
        passed, both = scores_of(legible.get(kind, fakes), detector) + gap >= record.threshold, None
        if kind == IMITATION:
            both = Rate.of(passed & (likenesses(imitations) >= record.same_print.threshold))
        correlated = scores_of(fakes, plain) + plain_gap >= plain_limit
        rates = {MISMATCH: Rate.of(passed), CORRELATION: Rate.of(correlated)}
        yield FakeTrial(kind=kind, simulated=True, passed=rates, with_enrolled=both)

    originals = {each.template.tobytes(): each for each in scans.originals}

    def passes(fake: Capture | None, with_enrolled: bool) -> bool:
        enrolled = originals.get(fake.template.tobytes()) if fake and with_enrolled else None
        return fake is not None and verifier.judge(fake, enrolled).verdict is Verdict.GENUINE

    for kind, fakes in scans.fakes.items():
        alone = [passes(fake, False) for fake in fakes]
        both = Rate.of(ok and passes(fake, True) for ok, fake in zip(alone, fakes, strict=True))
        rates = {
            MISMATCH: Rate.of(alone),
            CORRELATION: Rate.of(scores_of(fakes, plain) >= plain_limit),
        }
        yield FakeTrial(kind=kind, simulated=False, passed=rates, with_enrolled=both)


def _notes(scans: EnrolmentSet, trained: Trained, simulated_side: int) -> Iterator[str]:
    """What a user should know about the data behind an enrolment."""
    runs = len(set(scans.runs))
    if runs == 1:
        yield (
            "The originals are all of one print run. The model allows for drift, but the miss rate "
            "was measured on that run only. To measure it across runs, use originals/RUN/."
        )
    elif not trained.split.whole_runs:
        yield (
            f"The miss rate was measured on codes of the same {runs} print runs as were trained "
            "on. Whole runs are held out from "
            f"{FEWEST_RUNS_TO_HOLD_OUT_WHOLE} of similar size up."
        )
    if scans.unregistered:
        yield (
            f"{scans.unregistered} of the originals didn't register, and aren't counted in the "
            "miss rate. Unless they were misnamed, expect to capture as many again."
        )
    if trained.outliers:
        yield (
            f"{len(trained.outliers)} of the originals were left out as damaged or unlike the "
            "others, and aren't counted in the miss rate."
        )
    if simulated_side**2 < scans.originals[0].template.size:
        yield (
            f"The simulated fakes have {simulated_side} by {simulated_side} symbols, fewer than "
            "the real codes. A larger fake has more errors to give it away."
        )
    for kind, fakes in scans.fakes.items():
        if lost := sum(each is None for each in fakes):
            yield (
                f"{lost} of the {len(fakes)} real fakes of the kind '{kind}' didn't register, and "
                "count as rejected. Check that they are named and scanned as originals are."
            )
    if scans.fakes:
        yield (
            "The real fakes also helped to set the threshold, so their figures may flatter it a "
            "little. Check it on new ones with `cdplab verify`."
        )
