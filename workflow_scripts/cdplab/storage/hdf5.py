"""Named arrays and a header in one HDF5 file."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from cdplab.errors import CdplabError
from cdplab.storage.atomic import atomic_path
from cdplab.storage.formats import read_header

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
