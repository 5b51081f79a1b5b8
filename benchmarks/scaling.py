"""Each stage's time and memory with ten times the codes, and with ten times the area.

It runs the default experiment through `cdplab run`, on one printer and with brief training, whose
steps don't depend on either. Times are the sums of what the jobs log.
"""

import json
import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import yaml

from cdplab.workflow.jobs import LOG_FILE
from cdplab.workflow.overrides import merge
from cdplab.workflow.plan import load_plan
from cdplab.workflow.resources import memory_mb
from measuring import CDPLAB, measure_command

BRIEF = {"epochs": 1, "steps_per_epoch": 20}
SPLITS = {"attacker": 12, "train": 30, "validation": 20, "test": 30}
BASE = {
    "templates": {"symbols": 64},
    "splits": SPLITS,
    "printers": ["indigo5500"],
    "fake_printers": ["indigo5500"],
    "attacks": {"sae": BRIEF, "compact": BRIEF},
    "authenticators": {"resnet18": BRIEF, "mismatch": BRIEF},
}
SIZES = {
    "92 codes of 64x64": {},
    "920 codes": {"splits": {split: 10 * count for split, count in SPLITS.items()}},
    "202x202": {"templates": {"symbols": 202}},
}


def measure(changes: dict[str, object], folder: Path) -> dict[str, tuple[float, float, float]]:
    """For each rule: its seconds, its largest job's MB, and the most that a job used of its ask."""
    default = yaml.safe_load((Path(__file__).parents[1] / "config.yaml").read_text())
    (file := folder / "scaled.yaml").write_text(json.dumps(merge(merge(default, BASE), changes)))
    measure_command([CDPLAB, "run", "--configfile", file, *sys.argv[1:]], folder)
    plan, jobs = load_plan([file]), defaultdict(list)
    for job in plan.jobs:
        log = (folder / plan.folder / job.file(LOG_FILE)).read_text()
        seconds, mb = map(float, re.findall(r"done in (\S+) s, with (\S+) MB", log)[0])
        jobs[job.rule].append((seconds, mb, mb / memory_mb(job)))
    columns = {rule: list(zip(*rows, strict=True)) for rule, rows in jobs.items()}
    return {rule: (sum(s), max(mb), max(share)) for rule, (s, mb, share) in columns.items()}


def main() -> None:
    runs = []
    for changes in SIZES.values():
        with tempfile.TemporaryDirectory() as folder:
            runs.append(measure(changes, Path(folder)))
    print(f"| Rule | {' | '.join(SIZES)} | Most memory used, of that asked for |")
    print("|---" * (len(SIZES) + 2) + "|")
    for rule in runs[0]:
        cells = " | ".join("{:.1f} s, {:.0f} MB".format(*run[rule]) for run in runs)
        print(f"| `{rule}` | {cells} | {max(run[rule][2] for run in runs):.0%} |")


if __name__ == "__main__":
    main()
