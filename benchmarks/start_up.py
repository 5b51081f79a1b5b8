"""The share of an experiment's time that goes into starting Snakemake and its jobs.

python benchmarks/start_up.py NEW_FOLDER [ARGUMENTS OF cdplab run]

The results stay in the folder. Python reports every import, so those made late count too. Jobs are
held to one thread, so that the seconds they log are those of one core.
"""

import os
import re
import resource
import sys
from pathlib import Path
from unittest import mock

from measuring import CDPLAB, measure_command


def main() -> None:
    (folder := Path(sys.argv[1])).mkdir()
    run = [CDPLAB, "run", "--max-threads", "1", *sys.argv[2:]]
    measure_command([CDPLAB, "init"], folder)
    with mock.patch.dict(os.environ, PYTHONPROFILEIMPORTTIME="1"):
        whole_s = measure_command(run, folder).wall_s
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    logs = [path.read_text() for path in folder.glob("results/*/logs/*/*.log")]
    idle_s, dry_s = (measure_command(each, folder).wall_s for each in (run, [*run, "-n"]))

    # Whatever is not a job's own work counts as start-up, Snakemake's scheduling included.
    after_launch = [log.partition("| cdplab.workflow.runner\n")[2] for log in logs]
    imports_s = sum(map(int, re.findall(r"import time: +(\d+)", "".join(after_launch)))) / 1e6
    work_s = sum(float(re.findall(r"done in (\S+) s", log)[0]) for log in logs) - imports_s
    cpu_s = usage.ru_utime + usage.ru_stime
    print(f"{len(logs)} jobs in {whole_s:.0f} s, and {cpu_s:.0f} s of CPU.")
    print(f"Start-up took {cpu_s - work_s:.0f} s of that, or {1 - work_s / cpu_s:.0%}.")
    print(f"With nothing to do, a run takes {idle_s:.1f} s and a dry run {dry_s:.1f} s.")


if __name__ == "__main__":
    main()
