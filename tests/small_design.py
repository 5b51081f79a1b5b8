"""A design question small enough for tests: a weak attack, a plain score and a loose target."""

from cdplab.studies.design.answers import read_answer
from support import plan_of, run_in_process

SMALL = """
design: {p_miss: 0.15, p_fa: 0.1, attempts: 2, robustness_codes: 60, most_prints: 2,
         drift: {dot_gain: 0.2, focus: 0, noise: 0}}
printers: [indigo7600]
attacker_scanner: phone
templates: {symbols: 16}
areas: [8, 12, 16]
splits: {attacker: 4, train: 4, validation: 19, test: 80}
codes_per_run: 2
controls: false
attacks: {otsu: }
authenticators: {correlation: }
"""


def answered(folder, until="write_design", **changes):
    """The results folder, and the answer for each verifier."""
    plan = plan_of(SMALL, **changes)
    results = run_in_process(plan, folder, until)
    return results, [read_answer(results / job.output) for job in plan.of("answer_design")]
