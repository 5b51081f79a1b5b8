"""A job's digest covers every file that the job can run."""

import subprocess
import sys

from cdplab.workflow import code_digest
from cdplab.workflow.code_digest import PACKAGE_FOLDER, source_files

USED = {
    "__init__.py": "",
    "stages/__init__.py": "from .shared import thing",
    "stages/shared.py": "if TYPE_CHECKING:\n    from cdplab.stages import unused",
    "stages/draw.py": "from . import beside\ndef run():\n    from ..tools.deep.pen import ink",
    "stages/beside.py": "import cdplab.colours\nfrom cdplab.later import Brush",
    "colours/__init__.py": "",
    "top.py": "",
    "later.py": "",
    "tools/__init__.py": "",
    "tools/brush.py": "",
    "tools/deep/__init__.py": "",
    "tools/deep/pen.py": "",
}
OTHERS = {
    "stages/unused.py": "",
    "colours/__init__.pyi": "from cdplab.top import Red",
    "later.pyi": "from cdplab.tools.brush import Brush\nfrom cdplab.stages.unused import Other",
}


def test_relative_imports_packages_and_lazy_names_are_followed(tmp_path, monkeypatch):
    for name, text in (USED | OTHERS).items():
        (path := tmp_path / "cdplab" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    monkeypatch.setattr(code_digest, "PACKAGE_FOLDER", tmp_path / "cdplab")
    monkeypatch.setattr(code_digest, "_behind_stub", code_digest._behind_stub.__wrapped__)
    assert set(source_files.__wrapped__("cdplab.stages.draw")) == set(USED)


def test_all_that_python_loads_to_train_and_score_is_in_the_digest():
    modules = "cdplab.authenticators.mismatch", "cdplab.channel.channel"
    program = f"""
import sys, numpy, {", ".join(modules)}
codes = numpy.eye(16, dtype=bool)
scans = cdplab.channel.channel.Channel("indigo5500", "v850-2400")(codes, 0)
cdplab.authenticators.Mismatch(epochs=1, steps_per_epoch=1).fit(codes, scans).score(codes, scans)
print(*(m.__file__ for name, m in sys.modules.items() if name.startswith("cdplab")), sep="\\n")
"""
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    assert set(loaded) <= {str(PACKAGE_FOLDER / file) for file in source_files(*modules)}
