"""The header that says what a file is, and what made it."""

import json
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cdplab.config.format_versions import check_format_version
from cdplab.errors import CdplabError

FORMAT_VERSIONS = {"image set": 1, "scores": 1, "model": 1, "verifier": 2, "results": 1, "sheet": 1}

_LIBRARIES = {
    "torch": "torch",
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "pandas": "pandas",
    "matplotlib": "matplotlib",
    "h5py": "h5py",
}


def write_header(kind: str, provenance: Mapping[str, Any], **details: Any) -> str:
    """JSON with the format, the job that made the file, and the libraries that it used."""
    libraries = {
        name: version(name) for module, name in _LIBRARIES.items() if module in sys.modules
    }
    header = {"format": kind, "format_version": FORMAT_VERSIONS[kind], **details}
    return json.dumps(header | {"provenance": {**provenance, "libraries": libraries}})


def read_header(text: str | bytes | None, kind: str, path: Path) -> dict[str, Any]:
    try:
        header = json.loads("{}" if text is None else text)
    except ValueError:
        raise CdplabError(f"{path} is damaged: its JSON can't be read.") from None
    if not isinstance(header, dict) or header.get("format") != kind:
        raise CdplabError(f"{path} is not in cdplab's {kind} format.")
    check_format_version(header.get("format_version"), FORMAT_VERSIONS[kind], path)
    return header
