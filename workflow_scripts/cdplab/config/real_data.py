"""Fitting an experiment to a folder of real scans: its printers, its methods and its splits."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cdplab.config.attacks import LearningAttack, Reprint
from cdplab.config.authenticators import LearningAuthenticator, SupervisedAuthenticator
from cdplab.config.code_digest import digest_of_users_file
from cdplab.config.consistency import RESERVED_NAMES, fewest_for_threshold
from cdplab.config.data_folders import Files
from cdplab.config.equipment import Device, Equipment
from cdplab.config.experiment import DataSpec, ExperimentSpec
from cdplab.config.layouts import REAL, DataSet
from cdplab.config.memoryless import MemorylessSpec
from cdplab.config.preset_files import Printer, load_printer
from cdplab.config.threats import estimator_of
from cdplab.errors import CdplabError

# Whole runs go to one split if there are this many for each split.
RUNS_PER_SPLIT = 3
# Calibration needs second scans of a few codes only, and an experiment needs them of most.
FEWEST_RESCANNED = 0.8


@dataclass(frozen=True)
class RealData:
    files: DataSet
    fakes: dict[tuple[str, str, str], Files]
    """The real fakes that the experiment uses."""
    splits: dict[str, list[str]]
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
    find: Callable[..., DataSet],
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
    printers, stand_ins = _printers(files, equipment)
    names = [printer.name for printer in printers]
    fakes = _real_fakes(settings, files, names, spec)
    simulated = settings.fakes in ("simulated", "both") or not fakes

    spec = _with_possible_methods(spec, files, simulated, {kind[0] for kind in fakes}, notes)
    if spec.attacks:
        notes.append(
            "Simulated fakes meet real originals here, so a defence may be telling simulation from "
            "reality rather than fakes from originals. The true_template control shows how far; "
            "presets from `cdplab calibrate` narrow the gap."
        )
    codes = list(dict.fromkeys(code for name in names for code in files.originals[name]))
    splits, runs = _split(spec, codes, files.runs, notes)
    counts = spec.splits.model_copy(update={name: len(ids) for name, ids in splits.items()})
    spec = spec.model_copy(update={"splits": counts, "codes_per_run": 1})

    reprinters = {
        name: dict.fromkeys(names, next(iter(equipment.reprinters[name].values())))
        for name in spec.attacks
    }
    for attack, copied, reprinter in fakes:
        device = Device(reprinter, printers[names.index(copied)].spec)
        reprinters.setdefault(attack, {}).setdefault(copied, []).append(device)
    equipment = replace(
        equipment,
        printers=printers,
        stand_ins=stand_ins,
        reprinters=reprinters,
        scanners=[replace(equipment.scanners[0], name=REAL)],
        attack_scanners={n: replace(equipment.attack_scanners[n], name=REAL) for n in spec.attacks},
    )
    return spec, equipment, RealData(files, fakes, splits, runs, notes, known_digests)


def _without_sparse_rescans(files: DataSet, notes: list[str]) -> DataSet:
    for kind in ("high_resolution", "enrolled", "repeats"):
        found = getattr(files, kind)
        shares = [len(found.get(name, {})) / len(own) for name, own in files.originals.items()]
        if found and min(shares) < FEWEST_RESCANNED:
            notes.append(
                f"The {kind} scans aren't used, since only {min(shares):.0%} of codes have one."
            )
            files = replace(files, **{kind: {}})  # type: ignore[arg-type]
    return files


def _printers(files: DataSet, equipment: Equipment) -> tuple[list[Device[Printer]], dict[str, str]]:
    """The data's printers, each with the settings and the name of the one that simulates it."""
    if named := [printer for printer in equipment.printers if printer.name in files.originals]:
        return named, {}
    if len(files.originals) > 1:
        return [Device(name, load_printer(name)) for name in files.originals], {}
    [name], first = files.originals, equipment.printers[0]
    return [Device(name, first.spec)], {name: first.name}


def _real_fakes(
    settings: DataSpec, files: DataSet, printers: list[str], spec: ExperimentSpec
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
    spec: ExperimentSpec, files: DataSet, simulated: bool, real_fakes: set[str], notes: list[str]
) -> ExperimentSpec:
    """Drops what the data has no scans for, and trains on real fakes where those are all."""
    enrolled = bool(files.enrolled or files.repeats)
    authenticators: dict[str, Any] = {
        name: each
        for name, each in spec.authenticators.items()
        if enrolled or not each.knows_the_print
    }
    attacks = {}
    for name, attack in spec.attacks.items() if simulated else ():
        _, estimator = estimator_of(spec, name)
        if estimator.prints == 1 and not getattr(estimator, "training_printers", None):
            attacks[name] = attack
    dropped = [name for name in spec.authenticators if name not in authenticators]
    dropped += [name for name in spec.attacks if simulated and name not in attacks]
    if not authenticators or not (attacks or real_fakes):
        raise CdplabError(f"data: it lacks the scans that {', '.join(dropped)} would need.")
    if dropped:
        notes.append(f"Not run, since the data lacks the scans for it: {', '.join(dropped)}.")
    for name, each in authenticators.items():
        if isinstance(each, SupervisedAuthenticator) and each.attacks:
            kept = [a for a in each.attacks if a in attacks or a not in spec.attacks]
            authenticators[name] = each.model_copy(update={"attacks": kept or None})
    changes = {"attacks": attacks, "authenticators": authenticators}
    return spec.model_copy(update=changes | {"controls": spec.controls and simulated})


def _split(
    spec: ExperimentSpec, codes: list[str], runs: dict[str, str], notes: list[str]
) -> tuple[dict[str, list[str]], dict[str, str]]:
    """All codes, shared out in the proportions of `splits`; and the run that each counts in."""
    learners = {
        "attacker": any(isinstance(a, LearningAttack | Reprint) for a in spec.attacks.values()),
        "train": any(isinstance(a, LearningAuthenticator) for a in spec.authenticators.values()),
    }
    shares = {name: share for name, share in spec.splits if learners.get(name, True)}
    by_run: dict[str, list[str]] = {}
    for code in codes:
        by_run.setdefault(runs[code], []).append(code)
    groups = list(by_run.values())
    if len(groups) < RUNS_PER_SPLIT * len(shares):
        runs_seen = "one print run" if len(groups) == 1 else f"only {len(groups)} print runs"
        notes.append(
            f"The data holds {runs_seen}, so it is split by code, and intervals take its codes as "
            "independent. They leave out how a printer varies from run to run: on another run, "
            "errors may be higher."
        )
        groups, runs = [[code] for code in codes], dict(zip(codes, codes, strict=True))
    random.Random(spec.seed).shuffle(groups)

    splits: dict[str, list[str]] = {name: [] for name, _ in spec.splits}
    # Validation first, since a threshold needs so many codes however few there are.
    for name in sorted(shares, key=lambda name: name != "validation"):
        wanted = sum(map(len, groups)) * shares[name] / sum(shares.values())
        fewest = fewest_for_threshold(spec) if name == "validation" else 0
        shares.pop(name)
        while groups and len(splits[name]) < max(math.floor(wanted), fewest, 3):
            splits[name] += groups.pop()
        if len({runs[code] for code in splits[name]}) < (2 if name == "test" else 1):
            raise CdplabError(
                f"data: its {len(codes)} codes leave too few for the {name} split, after the "
                f"{len(splits['validation'])} that set thresholds at a miss_rate of "
                f"{spec.miss_rate:g}. Add codes, or raise miss_rate."
            )
    return splits, runs
