"""What a method has learnt, stored as safetensors so that nothing is ever unpickled."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cdplab.errors import CdplabError
from cdplab.storage.atomic import atomic_path
from cdplab.storage.formats import read_header, write_header


@dataclass(frozen=True)
class Model:
    """Named arrays and, for a network, a record of each epoch. Empty if nothing is learnt."""

    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)
    history: list[dict[str, float]] = field(default_factory=list)
    samples: dict[str, int] = field(default_factory=dict)
    """How many samples a network had for `training` and for `validation`."""


def write_model(path: Path, model: Model, provenance: Mapping[str, Any]) -> None:
    details = {"history": model.history, "samples": model.samples}
    write_arrays(path, "model", model.arrays, provenance, **details)


def read_model(path: Path | str) -> Model:
    arrays, header = read_arrays(Path(path), "model")
    return Model(arrays, header["history"], header["samples"])


def write_arrays(
    path: Path,
    kind: str,
    arrays: Mapping[str, NDArray[Any]],
    provenance: Mapping[str, Any],
    **details: Any,
) -> None:
    # safetensors writes an array's memory as it lies, whatever its strides.
    packed = {name: np.array(values, order="C") for name, values in arrays.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(packed, {"cdplab": write_header(kind, provenance, **details)}))


def read_arrays(path: Path, kind: str) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays and the header of a file in the format `kind`."""
    try:
        with safe_open(path, "numpy") as file:
            header = read_header((file.metadata() or {}).get("cdplab"), kind, path)
            names = file.keys()
            return {name: file.get_tensor(name) for name in names}, header
    except (OSError, SafetensorError) as error:
        raise CdplabError(f"{path} can't be read: {error}") from None
