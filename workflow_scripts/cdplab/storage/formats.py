"""The header that says what a file is and what made it, and HDF5 files that carry one."""

import io
import json
import sys
from collections.abc import Iterable, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from cdplab.errors import CdplabError, check_format_version
from cdplab.storage.atomic import atomic_path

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


HEADER = "cdplab"


def write_arrays(path: Path, header: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    # Built in memory: on a full disk HDF5 can crash, or leave a damaged file and report nothing.
    with h5py.File(content := io.BytesIO(), "w") as file:
        file.attrs[HEADER] = header
        for name, values in arrays.items():
            text = values.dtype.kind == "U"
            file[name] = values.astype(h5py.string_dtype()) if text else values
    with atomic_path(path) as partial:
        partial.write_bytes(content.getbuffer())


def read_arrays(
    path: Path, kind: str, rows: slice = slice(None), names: Iterable[str] | None = None
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """The header, and the given rows of the named arrays or of all."""
    try:
        # Files never change once written, and locks fail on some network file systems.
        with h5py.File(path, locking=False) as file:
            header = read_header(file.attrs.get(HEADER), kind, path)
            return header, {name: _read(file[name], rows) for name in names or file}
    except OSError as error:
        raise CdplabError(f"{path} can't be read: {error}") from None


def _read(dataset: Any, rows: slice) -> NDArray[Any]:
    if h5py.check_string_dtype(dataset.dtype):
        return np.array(dataset.asstr()[rows], dtype=str)
    return dataset[rows]
