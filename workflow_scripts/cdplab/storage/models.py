"""What a method has learnt, stored as safetensors so that nothing is ever unpickled."""

import re
from collections import OrderedDict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from cdplab.deferred import torch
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


def write_method(
    path: Path,
    described: Mapping[str, Any],
    learnt: Model,
    attributes: Mapping[str, Any],
    new: object,
    provenance: Mapping[str, Any] | None,
) -> None:
    """A model file that also holds a method's settings, and the attributes that it assigned.

    `new` is the method as its constructor makes it, whose torch modules can take weights back.
    """
    arrays, packed = dict(learnt.arrays), {}
    for name, value in attributes.items():
        if hasattr(value, "state_dict") and hasattr(getattr(new, name, None), "load_state_dict"):
            packed[name] = {"weights": _pack(value.state_dict(), name, arrays)}
        else:
            packed[name] = _pack(value, name, arrays)
    details = {"history": learnt.history, "samples": learnt.samples, "attributes": packed}
    write_arrays(path, "model", arrays, provenance or {}, method=described, **details)


def read_method(path: Path, new: object) -> tuple[dict[str, Any], Model, dict[str, Any]]:
    """What `write_method` was given. Weights go into the modules of `new`."""
    arrays, header = read_arrays(path, "model")
    attributes = {}
    for name, packed in header.get("attributes", {}).items():
        if "weights" in packed:
            getattr(new, name).load_state_dict(_unpack(packed["weights"], arrays))
        else:
            attributes[name] = _unpack(packed, arrays)
    return header.get("method", {}), Model(arrays, header["history"], header["samples"]), attributes


def read_method_settings(path: Path) -> dict[str, Any]:
    """With `method`, as in a config. A model from 0.3.0 has them among its job's arguments."""
    _, header = read_arrays(path, "model")
    planned = header["provenance"].get("arguments", {}).get("spec")
    if not (settings := header.get("method", {}).get("settings", planned)):
        raise CdplabError(f"{path} holds arrays, but doesn't say which method learnt them.")
    return settings


def _pack(value: Any, place: str, arrays: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """JSON that describes `value`, whose own arrays are added to `arrays`."""
    if hasattr(value, "detach") or isinstance(value, np.ndarray | np.generic):
        is_tensor = hasattr(value, "detach")
        values = value.detach().cpu().numpy() if is_tensor else np.asarray(value)
        if values.dtype.kind in "biuf":
            arrays[key := f"attribute/{len(arrays)}"] = values
            return {"tensor" if is_tensor else "array" if values is value else "scalar": key}
    elif value is None or isinstance(value, bool | int | float | str):
        return {"plain": value}
    elif type(value) in (list, tuple):
        return {type(value).__name__: [_pack(each, place, arrays) for each in value]}
    elif type(value) in (dict, OrderedDict):
        return {"dict": [_pack(item, place, arrays) for item in value.items()]}
    elif hasattr(value, "get_params") and type(value).__module__.startswith("sklearn."):
        from skops.io import dumps

        _check_trusted(content := dumps(value), f"self.{place}")
        arrays[key := f"attribute/{len(arrays)}"] = np.frombuffer(content, np.uint8)
        return {"estimator": key}
    advice = "Keep its numbers, as arrays."
    if hasattr(value, "state_dict"):
        advice = "Keep its state_dict(), or make the module in model_post_init(self, _)."
    raise CdplabError(
        f"self.{place} holds a {type(value).__name__}, which can't be saved without pickling. A "
        f"method may keep numbers, text, arrays, tensors, scikit-learn's estimators, and lists "
        f"and dicts of those. {advice}"
    )


def _unpack(packed: dict[str, Any], arrays: dict[str, NDArray[Any]]) -> Any:
    [(kind, content)] = packed.items()
    if kind == "plain":
        return content
    if container := {"list": list, "tuple": tuple, "dict": dict}.get(kind):
        return container(_unpack(each, arrays) for each in content)
    values = arrays.pop(content)
    if kind == "estimator":
        from skops.io import loads

        return loads(values.tobytes(), trusted=_check_trusted(values.tobytes(), "The model"))
    return torch.tensor(values) if kind == "tensor" else values[()] if kind == "scalar" else values


def _check_trusted(estimator: bytes, whose: str) -> list[str]:
    """The types in it that skops asks about. Those may be scikit-learn's classes, and no others."""
    from skops.io import get_untrusted_types

    types = get_untrusted_types(data=estimator)
    if others := [name for name in types if not re.fullmatch(r"sklearn\.[\w.]+\.[A-Z]\w+", name)]:
        raise CdplabError(f"{whose} holds {', '.join(others)}, and a model file can't name code.")
    return types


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
