"""Fitting an experiment to a folder of real scans: its devices, its methods and its splits."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cdplab.config.devices import MemorylessSpec
from cdplab.config.preset_files import PRESET_FOLDER, Printer, is_preset_path, load_printer
from cdplab.data.folders import Files
from cdplab.data.layouts import REAL, Listing
from cdplab.errors import CdplabError
from cdplab.evaluation.splits import (
    Quota,
    deal,
    deal_runs,
    fewest_for_threshold,
    grouped,
    interleaved,
)
from cdplab.workflow.code_digest import digest_of_users_file
from cdplab.workflow.consistency import RESERVED_NAMES, attack_codes
from cdplab.workflow.equipment import Device, Equipment, Scanner
from cdplab.workflow.experiment import DataSpec, ExperimentSpec, estimator_of

CALIBRATED = "calibrated"
# Calibration needs second scans of a few codes only, and an experiment needs them of most.
FEWEST_RESCANNED = 0.8
# Whole runs go to one split if there are this many for each split.
RUNS_PER_SPLIT = 3
FEWEST_CODES = 3
# The Saint-Etienne prints drift in steps of about 50 ids. An interval needs a few blocks.
BLOCK_CODES, FEWEST_BLOCKS = 50, 4

Splits = dict[str, list[str]]


@dataclass(frozen=True)
class RealData:
    files: Listing
    fakes: dict[tuple[str, str, str], Files]
    """The real fakes that the experiment uses."""
    splits: Splits
    runs: dict[str, str]
    notes: list[str]
    """What a reader of the results should be warned of."""
    known_digests: dict[Path, str] = field(default_factory=dict)

    def scans(self, printer: str, role: str) -> Files:
        files = self.files
        order = {
            "verifier": [files.originals],
            "attacker": [files.high_resolution, files.originals],
            "factory": [files.enrolled, files.repeats],
        }
        return next((group[printer] for group in order[role] if group.get(printer)), {})

    def digests(self, *groups: Files) -> dict[str, str]:
        paths = [path for group in groups for path in group.values()]
        for path in set(paths) - self.known_digests.keys():
            self.known_digests[path] = digest_of_users_file(str(path), "data")
        return {str(path): self.known_digests[path] for path in paths}


def fit_to_data(
    spec: ExperimentSpec,
    equipment: Equipment,
    known_digests: dict[Path, str],
    find: Callable[..., Listing],
) -> tuple[ExperimentSpec, Equipment, RealData]:
    """The points of a sweep share `known_digests`, and a `find` that remembers its listings."""
    settings = spec.data
    assert settings is not None
    if isinstance(equipment.printers[0].spec, MemorylessSpec):
        raise CdplabError("data: real scans can't be mixed with a memoryless channel.")
    folder = Path(settings.folder).expanduser()
    files = find(folder, settings.layout, density=settings.density)
    notes: list[str] = []
    files = _without_sparse_rescans(files, notes)
    printers = _real_printers(spec, files, equipment, notes)
    names = [printer.name for printer in printers]
    fakes = _real_fakes(settings, files, names, spec)
    simulated = settings.fakes in ("simulated", "both") or not fakes
    estimated = simulated or spec.swapped == "always"
    spec = _with_possible_methods(spec, files, estimated, {kind[0] for kind in fakes}, notes)
    # Without its control, nothing could be said of a simulated fake.
    spec = spec.model_copy(update={"controls": simulated and bool(spec.attacks)})
    scans = [files.originals[name] for name in names]
    runs = {code: run for code, run in files.runs.items() if any(code in each for each in scans)}
    spec, splits, runs = split_codes(spec, scans + list(fakes.values()), runs, notes)

    equipment = _with_stand_ins(spec, equipment, printers, bool(files.high_resolution))
    if not simulated:
        equipment.reprinters.update({attack: {n: [] for n in names} for attack in spec.attacks})
    for attack, copied, reprinter in fakes:
        device = Device(reprinter, printers[names.index(copied)].spec)
        equipment.reprinters.setdefault(attack, {}).setdefault(copied, []).append(device)
    return spec, equipment, RealData(files, fakes, splits, runs, notes, known_digests)


def _without_sparse_rescans(files: Listing, notes: list[str]) -> Listing:
    for kind in ("high_resolution", "enrolled", "repeats"):
        found = getattr(files, kind)
        shares = [len(found.get(name, {})) / len(own) for name, own in files.originals.items()]
        if found and min(shares) < FEWEST_RESCANNED:
            notes.append(
                f"The {kind} scans aren't used, since only {min(shares):.0%} of codes have one."
            )
            files = replace(files, **{kind: {}})  # type: ignore[arg-type]
    return files


def _real_printers(
    spec: ExperimentSpec, files: Listing, equipment: Equipment, notes: list[str]
) -> list[Device[Printer]]:
    """The data's printers. Of their settings only the resolution counts."""
    named = [printer for printer in equipment.printers if printer.name in files.originals]
    if named and "printers" in spec.model_fields_set:
        if others := [name for name in files.originals if name not in [p.name for p in named]]:
            notes.append(f"The originals of {', '.join(others)} aren't used: printers omits them.")
        return named
    return [
        Device(name, load_printer(name) if _has_a_preset(name) else equipment.printers[0].spec)
        for name in files.originals
    ]


def _has_a_preset(printer: str) -> bool:
    return (PRESET_FOLDER / f"{printer}.yaml").exists()


def _with_stand_ins(
    spec: ExperimentSpec, equipment: Equipment, printers: list[Device[Printer]], finer_scans: bool
) -> Equipment:
    """Calibrated devices simulate the real ones, wherever the experiment names no others.

    A calibrated printer is only right with the scanner that was fitted with it.
    """
    own_scanner = "scanners" in spec.model_fields_set or spec.scanners[0] in spec.devices
    own_printer = any(is_preset_path(name) or name in spec.devices for name in spec.printers)
    given = {printer.name: printer for printer in equipment.printers}

    def stand_in(real: Device[Printer]) -> Device[Printer]:
        if not (own_scanner or own_printer):
            name = CALIBRATED if len(printers) == 1 else f"{CALIBRATED}_{real.name}"
            return Device(name, real.spec, calibrated_on=real.name)
        if real.name in given or (_has_a_preset(real.name) and not own_printer):
            return real
        return equipment.printers[0]

    stand_ins = {real.name: stand_in(real) for real in printers}
    calibrated = [each.name for each in stand_ins.values() if each.calibrated_on]
    if taken := [name for name in [REAL, *calibrated] if name in equipment.names]:
        raise CdplabError(f"devices: the tables use the name '{taken[0]}' already. Choose another.")

    def reprinters(attack: str) -> list[Device[Printer]]:
        if spec.attacks[attack].fake_printers or spec.fake_printers or own_printer:
            return next(iter(equipment.reprinters[attack].values()))
        return list(stand_ins.values())

    verifier = equipment.scanners[0]
    if not own_scanner:
        verifier = replace(verifier, name=CALIBRATED, calibrated_on=printers[0].name)

    def attack_scanner(attack: str) -> Scanner:
        """It has the real scans' name, and simulates whichever scanner made them."""
        finer = finer_scans and own_scanner
        return replace(equipment.attack_scanners[attack] if finer else verifier, name=REAL)

    return replace(
        equipment,
        printers=printers,
        stand_ins=stand_ins,
        stand_in_scanner=verifier,
        reprinters={name: {p.name: [*reprinters(name)] for p in printers} for name in spec.attacks},
        training_printers={},
        scanners=[replace(verifier, name=REAL)],
        attack_scanners={name: attack_scanner(name) for name in spec.attacks},
        factory_scanners={},
    )


def _real_fakes(
    settings: DataSpec, files: Listing, printers: list[str], spec: ExperimentSpec
) -> dict[tuple[str, str, str], Files]:
    taken = {*RESERVED_NAMES, *spec.attacks}
    fakes = {
        (f"{REAL}_{attack}" if attack in taken else attack, copied, reprinter): scans
        for (attack, copied, reprinter), scans in files.fakes.items()
        if copied in printers and settings.fakes != "simulated"
    }
    if not fakes and settings.fakes in ("real", "both"):
        raise CdplabError(f"data.fakes: {settings.folder} holds no real fakes.")
    return fakes


def _with_possible_methods(
    spec: ExperimentSpec, files: Listing, estimated: bool, real_fakes: set[str], notes: list[str]
) -> ExperimentSpec:
    """Drops what the data has no scans for, and trains on real fakes where those are all."""
    enrolled = bool(files.enrolled or files.repeats)
    authenticators: dict[str, Any] = {
        name: each
        for name, each in spec.authenticators.items()
        if enrolled or not each.needs("enrolled")
    }
    attacks = {}
    for name, attack in spec.attacks.items() if estimated else ():
        _, estimator = estimator_of(spec, name)
        if estimator.prints == 1 and not estimator.training_printers:
            attacks[name] = attack
    dropped = [name for name in spec.authenticators if name not in authenticators]
    dropped += [name for name in spec.attacks if estimated and name not in attacks]
    if not authenticators or not (attacks or real_fakes):
        raise CdplabError(f"data: it lacks the scans that {', '.join(dropped)} would need.")
    if dropped:
        notes.append(f"Not run, since the data lacks the scans for it: {', '.join(dropped)}.")
    for name, each in authenticators.items():
        if each.needs("fakes") and each.attacks:
            kept = [a for a in each.attacks if a in attacks or a not in spec.attacks]
            authenticators[name] = each.model_copy(update={"attacks": kept or None})
    return spec.model_copy(update={"attacks": attacks, "authenticators": authenticators})


# Splits


def split_codes(
    spec: ExperimentSpec, scans: list[Files], runs: dict[str, str], notes: list[str]
) -> tuple[ExperimentSpec, Splits, dict[str, str]]:
    """The experiment with its true counts, each split's codes, and the run that each counts in.

    `runs` holds every code, and `scans` each printer's originals and each kind of real fake.
    """
    codes = list(runs)
    groups, wanted = grouped(codes, runs.get), _wanted_counts(spec, len(codes))
    enough_runs = len(groups) >= RUNS_PER_SPLIT * len(wanted)
    splits = _by_runs(groups, wanted, spec.seed)
    all_kinds = all(files.keys() & own for files in scans for own in splits.values())
    if not (enough_runs and all_kinds):
        in_order = [code for group in groups for code in group]
        splits = _by_neighbours(in_order, scans, wanted, spec.seed)
        runs = {code: run for name in splits for code, run in _blocks(name, splits[name]).items()}
        runs_seen = "no print runs" if len(groups) == 1 else f"only {len(groups)} print runs"
        why = f"The data names {runs_seen}"
        if enough_runs:
            why = "Whole print runs would leave a split without some kind of scan"
        notes.append(
            f"{why}, so each split is a range of neighbouring ids, and "
            "intervals take blocks of neighbours as runs. Where prints drift, thresholds set on "
            "one range reject another share of originals on the next, as they would in use."
        )
    for name in wanted:
        too_few = len(splits[name]) < min(wanted[name], FEWEST_CODES)
        if too_few or len({runs[code] for code in splits[name]}) < (2 if name == "test" else 1):
            raise CdplabError(
                f"data: its {len(codes)} codes leave too few for the {name} split, after the "
                f"{wanted['validation']} that set thresholds at a miss_rate of "
                f"{spec.miss_rate:g}. Add codes, or raise miss_rate."
            )

    miss_rate, held_out = spec.miss_rate, len(splits["validation"])
    if held_out < fewest_for_threshold(spec.miss_rate) and "miss_rate" not in spec.model_fields_set:
        miss_rate = 1 / (held_out + 1)
        notes.append(
            f"Thresholds are set to reject {miss_rate:.0%} of originals, the least that "
            f"{held_out} validation codes allow. {spec.miss_rate:.0%} needs more codes."
        )
    splits = {name: splits.get(name, []) for name, _ in spec.splits}
    counts = spec.splits.model_copy(update={name: len(ids) for name, ids in splits.items()})
    changes = {"splits": counts, "codes_per_run": 1, "miss_rate": miss_rate}
    return spec.model_copy(update=changes), splits, runs


def _wanted_counts(spec: ExperimentSpec, total: int) -> dict[str, int]:
    """In the proportions of `splits`, for those that some method needs."""
    learners = {
        "attacker": any(a.learns() for a in spec.attacks.values()),
        "train": any(a.learns() for a in spec.authenticators.values()),
    }
    shares = {name: share for name, share in spec.splits if learners.get(name, True)}
    counts, fewest = dict.fromkeys(shares, 0), fewest_for_threshold(spec.miss_rate)
    if "miss_rate" not in spec.model_fields_set:
        fewest = min(fewest, total // len(shares))
    learning = [each for each in spec.attacks.values() if each.learns()]
    pairs = [(a.training_codes or 1) + attack_codes(spec, a)[1] for a in learning]
    needed = {"validation": fewest, "attacker": max(pairs, default=0)}
    # Validation first, since a threshold needs so many codes however few there are.
    for name in sorted(shares, key=lambda name: name != "validation"):
        share = shares[name] / sum(shares.values())
        least = max(needed.get(name, 0), FEWEST_CODES)
        counts[name] = max(math.floor((total - sum(counts.values())) * share), least)
        del shares[name]
    return counts


def _by_runs(runs: list[list[str]], wanted: dict[str, int], seed: int) -> Splits:
    quotas = {}
    for name in sorted(wanted, key=lambda name: name != "validation"):
        # A threshold and an attack need their codes, however far other splits overshoot.
        fewest = wanted[name] if name in ("validation", "attacker") else FEWEST_CODES
        quotas[name] = Quota(wanted[name], fewest)
    return deal_runs(runs, quotas, seed)


def _by_neighbours(
    codes: list[str], scans: list[Files], wanted: dict[str, int], seed: int
) -> Splits:
    """Each further seed puts another split first."""
    # A set may have fakes of its first codes only, and every split needs its share of those.
    order = interleaved(codes, lambda code: tuple(code in files for files in scans))
    counts, turn = list(wanted.items()), seed % len(wanted)
    splits = deal(order, dict(counts[turn:] + counts[:turn]))
    place = {code: n for n, code in enumerate(codes)}
    return {name: sorted(own, key=place.__getitem__) for name, own in splits.items()}


def _blocks(split: str, codes: list[str]) -> dict[str, str]:
    count = min(max(len(codes) // BLOCK_CODES, FEWEST_BLOCKS), len(codes))
    return {code: f"{split}{place * count // len(codes)}" for place, code in enumerate(codes)}
