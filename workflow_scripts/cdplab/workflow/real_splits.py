"""How many of the real codes each split of an experiment gets, and which."""

import math

from cdplab.data.folders import Files
from cdplab.errors import CdplabError
from cdplab.evaluation.splits import (
    Quota,
    deal,
    deal_runs,
    fewest_for_threshold,
    grouped,
    interleaved,
)
from cdplab.workflow.consistency import attack_codes
from cdplab.workflow.experiment import ExperimentSpec

Splits = dict[str, list[str]]

# Whole runs go to one split if there are this many for each split.
RUNS_PER_SPLIT = 3
FEWEST_CODES = 3
# The Saint-Etienne prints drift in steps of about 50 ids. An interval needs a few blocks.
BLOCK_CODES, FEWEST_BLOCKS = 50, 4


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
