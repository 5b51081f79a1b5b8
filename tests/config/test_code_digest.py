"""A job's digest covers every file that the job can run."""

import subprocess
import sys

import pytest

from cdplab.workflow import code_digest
from cdplab.workflow.code_digest import PACKAGE_FOLDER

FILES = {
    "__init__.py": "",
    "stages/__init__.py": "from .shared import thing",
    "stages/shared.py": "",
    "stages/unused.py": "",
    "stages/draw.py": "from . import beside\ndef run():\n    from ..tools.deep.pen import ink",
    "stages/beside.py": "import cdplab.colours",
    "colours/__init__.py": "from cdplab import top",
    "top.py": "",
    "tools/__init__.py": "",
    "tools/deep/__init__.py": "",
    "tools/deep/pen.py": "",
}


@pytest.fixture
def uncached(monkeypatch):
    for name in ("source_files", "_files_run_by", "_imports"):
        monkeypatch.setattr(code_digest, name, getattr(code_digest, name).__wrapped__)


def test_relative_imports_and_packages_are_followed(tmp_path, monkeypatch, uncached):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(code_digest, "PACKAGE_FOLDER", tmp_path)
    assert set(code_digest.source_files("cdplab.stages.draw")) == set(FILES) - {"stages/unused.py"}


def test_all_that_python_loads_for_a_stage_is_in_its_digest():
    stage = "cdplab.workflow.stages.tables"
    files = "(m.__file__ for name, m in sys.modules.items() if name.startswith('cdplab'))"
    listing = f"import sys, {stage}; print(*{files})"
    loaded = subprocess.check_output([sys.executable, "-c", listing], text=True)
    known = {*code_digest.source_files(stage), *code_digest._DECLARATIONS}
    assert set(loaded.split()) <= {str(PACKAGE_FOLDER / file) for file in known}
