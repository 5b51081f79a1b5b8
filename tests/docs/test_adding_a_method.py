"""The steps of docs/architecture.md, taken in a copy of the package."""

import os
import subprocess
import sys

from cdplab.storage.tables import read_table
from manual import blocks
from support import ROOT, copy_checkout

EXPERIMENT = """
templates: {symbols: 24}
splits: {attacker: 2, train: 2, validation: 19, test: 20}
attacks: {otsu: }
authenticators: {contrast: }
"""
RUN = f"""
from pathlib import Path
from support import plan_of, run_in_process
from write_settings import page
print(page())
run_in_process(plan_of({EXPERIMENT!r}), Path(), until="write_tables")
"""
UNION = "AuthenticatorSpec = Annotated[\n"


def test_the_example_authenticator_is_documented_and_scored(tmp_path):
    module, spec = (block.text for block in blocks(ROOT / "docs/architecture.md", "python"))
    source = copy_checkout(tmp_path) / "workflow_scripts"
    (source / "cdplab/authenticators/contrast.py").write_text(module, encoding="utf-8")
    table = source / "cdplab/config/authenticators.py"
    specs, union = table.read_text(encoding="utf-8").split(UNION)
    table.write_text(f"{specs}{spec}\n{UNION}ContrastSpec | {union}", encoding="utf-8")

    paths = os.pathsep.join(map(str, [source, ROOT / "tests", ROOT / "docs"]))
    said = subprocess.check_output(
        [sys.executable, "-c", RUN],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": paths},
        text=True,
    )

    assert "The mean grey of paper, less that of ink." in said
    auc = read_table(tmp_path / "results/test/metrics.csv").set_index("attack")["auc"]
    assert auc["other_template"] == 1
    assert auc["otsu"] > auc["true_template"]
