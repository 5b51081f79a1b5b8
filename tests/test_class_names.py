"""A class's name says what it is, so that a search for it finds one thing."""

import ast
from collections import defaultdict

from support import ROOT

PACKAGE = ROOT / "workflow_scripts/cdplab"


def test_no_two_classes_share_a_name():
    files = defaultdict(list)
    for file in sorted(PACKAGE.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ClassDef):
                files[node.name].append(str(file.relative_to(PACKAGE)))
    assert "CdplabError" in files
    assert {name: found for name, found in files.items() if len(found) > 1} == {}
