"""Enrolling: from a folder of real originals to a verifier."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cdplab.errors import CdplabError
from cdplab.images import Floats
from cdplab.runtime import log
from cdplab.scans.printing import ASSUMED_DOTS, USUAL_DPI, how_printed
from cdplab.seeds import Seed
from cdplab.verification import notes
from cdplab.verification.captures import Capture, turned
from cdplab.verification.devices import Devices, calibrate_roughly, design_like, read_calibration
from cdplab.verification.forger import PHOTOCOPY, REPRINT, Forger
from cdplab.verification.material import Material, read_material, survey
from cdplab.verification.quality import Gate
from cdplab.verification.record import Findings, Record, Trial
from cdplab.verification.scores import CORRELATION, MISMATCH, Score
from cdplab.verification.settings import Settings
from cdplab.verification.split import split_originals
from cdplab.verification.thresholds import (
    check_varies,
    choose,
    in_worse_pose,
    passing,
    same_print_rule,
    scores_of,
    set_threshold,
    worst_auc,
)
from cdplab.verification.training import train_scores
from cdplab.verification.verifier import File, Verifier

PRETRAIN_BELOW_SYMBOLS = 16 * 64 * 64
OTHER_PRINTS = 12
MOST_REFUSED_SHARE = 0.4

Poses = tuple[Sequence[Capture], Sequence[Capture]]
Fakes = dict[str, list[Capture | None]]


@dataclass(frozen=True)
class Simulated:
    """Fresh codes from the simulator: originals in both poses, and fakes by kind."""

    originals: Poses
    fakes: Fakes
    attacker_ber: float


def enroll(
    folder: File,
    settings: Settings | None = None,
    on_left_out: Callable[[Path, str], None] = lambda path, why: log.warning("%s: %s", path, why),
) -> Verifier:
    """Trains on some of the folder's originals, and sets the threshold on the others."""
    folder, settings = Path(folder), settings or Settings()
    seed, effort = Seed(settings.seed).child("enroll"), settings.effort
    data, printer = survey(folder, settings)
    known_dpi, known_dots = how_printed(folder, data, printer)
    presets = settings.calibration and read_calibration(settings.calibration)
    log.info("Reading and aligning the scans")
    material = read_material(folder, data, printer, settings)
    for path, reason in material.left_out.items():
        on_left_out(path, reason)
    split = split_originals(material.runs, settings.miss_rate, seed.child("split"))
    training, validation, held_out = (
        _both_poses([material.originals[index] for index in part], seed.child(number))
        for number, part in enumerate((split.training, split.validation, split.held_out))
    )
    gate = Gate.learn([[*a, *b] for a, b in zip(training, validation, strict=True)])
    admitted = [_admitted(gate, pose) for pose in held_out]
    refused = sum(not all(poses) for poses in zip(*admitted, strict=True))
    if refused > MOST_REFUSED_SHARE * len(split.held_out):
        raise CdplabError(
            f"{folder}: {refused} of {len(split.held_out)} held-out originals look unlike the "
            "others. Enroll the scans of one printer, paper and scanner setting at a time."
        )

    dots = settings.dots_per_symbol or known_dots or 1
    if not presets:
        log.info("Calibrating a simulator")
        dpi = settings.printer_dpi or known_dpi or USUAL_DPI
        presets = calibrate_roughly(training[0], dpi, dots, seed.child("calibration"))
    first = material.originals[0]
    devices = Devices(*presets, design_like(training[0], dots), first.px_per_symbol)

    few = len(split.training) * first.template.size < PRETRAIN_BELOW_SYMBOLS
    practice = devices.originals(effort.practice_codes, seed.child("practice")) if few else []
    scores = train_scores(training[0], validation[0], practice, effort, seed.child("scores"))

    log.info("Forging codes on the simulator")
    forger = Forger.train(devices, effort, seed.child("forger"))
    trial_run = _simulate(forger, effort.choice_codes, effort.choice_codes, seed.child("choice"))
    aucs = {name: _aucs(each, validation, trial_run, material) for name, each in scores.items()}
    method = choose(aucs)
    check_varies(scores[method], [*trial_run.originals[0][:2], *trial_run.fakes[PHOTOCOPY]])

    runs = [material.runs[index] for index in split.held_out] if split.whole_runs else None
    threshold = set_threshold(in_worse_pose(scores[method], *admitted), runs, settings.miss_rate)
    # Correlation is given its best case: one pose, and no refusals to make up for.
    plain = set_threshold(scores[CORRELATION].of(held_out[0]), runs, settings.miss_rate)
    limits = {CORRELATION: plain.value, method: threshold.value}

    fresh = _simulate(forger, effort.reprints, effort.photocopies, seed.child("report"))
    other_prints = _other_prints(devices, fresh.originals[0], seed.child("other prints"))
    same_print = same_print_rule(other_prints, material.rescans, seed.child("rescans"))
    findings = Findings(
        codes={
            "training": len(split.training),
            "validation": len(split.validation),
            "threshold": len(split.held_out),
        },
        pretrained=few,
        miss_rate_interval=threshold.interval,
        refused=refused,
        worst_aucs={name: min(each) for name, each in aucs.items()},
        attacker_ber=fresh.attacker_ber,
        simulated_originals=passing(scores[method].of(fresh.originals[0]), threshold.value),
        trials=[
            *_simulated_trials(scores, limits, method, fresh, settings.miss_rate),
            *_real_trials(scores, limits, method, gate, material.fakes),
        ],
        notes=notes.on_the_data(material, split, devices.design)
        + ([] if settings.dots_per_symbol or known_dots else [ASSUMED_DOTS]),
    )
    kept = {name: scores[name] for name in (MISMATCH, method)}
    record = Record.model_validate(
        {
            "symbols": first.template.shape,
            "px_per_symbol": first.px_per_symbol,
            "method": method,
            "threshold": threshold.value,
            "miss_rate": threshold.miss_rate,
            "gate": gate,
            "same_print": same_print,
            "scores": {name: score.spec for name, score in kept.items()},
            "findings": findings,
        }
    )
    return Verifier(record, {name: score.model for name, score in kept.items()})


def _both_poses(captures: Sequence[Capture], seed: Seed) -> Poses:
    return captures, turned(captures, seed)


def _admitted(gate: Gate, captures: Sequence[Capture | None]) -> list[Capture | None]:
    return [each if each and not gate.flaw(each) else None for each in captures]


def _simulate(forger: Forger, reprints: int, others: int, seed: Seed) -> Simulated:
    originals = forger.devices.originals(others, seed.child("originals"))
    estimated, ber = forger.reprints(reprints, seed.child(REPRINT))
    fakes = {PHOTOCOPY: forger.photocopies(others, seed.child(PHOTOCOPY)), REPRINT: estimated}
    return Simulated(_both_poses(originals, seed), fakes, ber)


def _aucs(score: Score, validation: Poses, simulated: Simulated, material: Material) -> list[float]:
    """By kind. Simulated fakes must differ from simulated originals too, not just from reality."""
    real, twins = (in_worse_pose(score, *poses) for poses in (validation, simulated.originals))
    return [
        *(worst_auc([real, twins], scores_of(score, each)) for each in simulated.fakes.values()),
        *(worst_auc([real], scores_of(score, each)) for each in material.fakes.values()),
    ]


def _simulated_trials(
    scores: dict[str, Score],
    limits: dict[str, float],
    method: str,
    simulated: Simulated,
    miss_rate: float,
) -> list[Trial]:
    """The gate and a real threshold might refuse a fake just for being simulated.

    So these face no gate, and the threshold is lowered to one that simulated originals pass.
    """
    lenient = {}
    for name, limit in limits.items():
        poses = simulated.originals if name == method else simulated.originals[:1]
        twins: Floats = in_worse_pose(scores[name], *poses)
        lenient[name] = min(limit, set_threshold(twins, None, miss_rate).value)
    return [
        Trial(
            kind=kind,
            simulated=True,
            passed={name: passing(scores_of(scores[name], each), lenient[name]) for name in limits},
        )
        for kind, each in simulated.fakes.items()
    ]


def _real_trials(
    scores: dict[str, Score], limits: dict[str, float], method: str, gate: Gate, fakes: Fakes
) -> list[Trial]:
    """The chosen score's count is that of `verify` itself."""
    trials = []
    for kind, each in fakes.items():
        seen = {CORRELATION: each, method: _admitted(gate, each)}
        passed = {name: passing(scores_of(scores[name], seen[name]), limits[name]) for name in seen}
        trials.append(Trial(kind=kind, simulated=False, passed=passed))
    return trials


def _other_prints(
    devices: Devices, originals: Sequence[Capture], seed: Seed
) -> list[tuple[Capture, Capture]]:
    """Some simulated originals, each with a second print of its template: the perfect fake."""
    some = originals[:OTHER_PRINTS]
    templates = np.stack([each.template for each in some])
    seconds = devices.capture(templates, templates, seed)
    return [(first, second) for first, second in zip(some, seconds, strict=True) if second]
