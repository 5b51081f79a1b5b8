"""Tabulates the theory of memoryless channels."""

from cdplab.storage.tables import write_table
from cdplab.studies.theory.settings import TheorySpec
from cdplab.studies.theory.tables import error_rate_table, minimax_table
from cdplab.workflow.stages import Context, PlannedSeed


def work_out_theory(job: Context, spec: TheorySpec, seed: PlannedSeed) -> None:
    write_table(job.results / "theory.csv", error_rate_table(spec, seed))
    write_table(job.results / "minimax.csv", minimax_table(spec))
    job.record()
