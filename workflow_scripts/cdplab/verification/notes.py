"""What a user should know about the data behind an enrolment."""

from cdplab.config.templates import TemplateSpec
from cdplab.verification.learnt import Learnt
from cdplab.verification.material import Material
from cdplab.verification.split import FEWEST_RUNS_TO_HOLD_OUT_WHOLE


def on_the_data(material: Material, learnt: Learnt, design: TemplateSpec) -> list[str]:
    notes, runs = [], len(set(material.runs))
    if runs == 1:
        notes.append(
            "The originals are all of one print run. The model allows for drift, but the miss rate "
            "was measured on that run only. To measure it across runs, use originals/RUN/."
        )
    elif not learnt.split.whole_runs:
        notes.append(
            f"The miss rate was measured on codes of the same {runs} print runs as were trained "
            "on. Whole runs are held out from "
            f"{FEWEST_RUNS_TO_HOLD_OUT_WHOLE} of similar size up."
        )
    if material.unregistered:
        notes.append(
            f"{material.unregistered} of the originals didn't register, and aren't counted in the "
            "miss rate. Unless they were misnamed, expect to capture as many again."
        )
    if learnt.outliers:
        notes.append(
            f"{len(learnt.outliers)} of the originals were left out as damaged or unlike the "
            "others, and aren't counted in the miss rate."
        )
    if design.symbols**2 < material.originals[0].template.size:
        notes.append(
            f"The simulated fakes have {design.symbols} by {design.symbols} symbols, fewer than "
            "the real codes. A larger fake has more errors to give it away."
        )
    for kind, fakes in material.fakes.items():
        if lost := sum(each is None for each in fakes):
            notes.append(
                f"{lost} of the {len(fakes)} real fakes of the kind '{kind}' didn't register, and "
                "count as rejected. Check that they are named and scanned as originals are."
            )
    if material.fakes:
        notes.append(
            "The real fakes also helped to set the threshold, so their figures may flatter it a "
            "little. Check it on new ones with `cdplab verify`."
        )
    return notes
