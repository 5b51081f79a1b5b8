"""What a method has learnt, stored as safetensors so that nothing is ever unpickled."""

import re
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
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

ATTRIBUTE = "attribute/"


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
    provenance: Mapping[str, Any],
) -> None:
    """A model file that also holds a method's settings, and the attributes that it assigned.

    `new` is the method as its constructor makes it, whose torch modules can take weights back.
    """
    arrays, packed = dict(learnt.arrays), {}
    for name, value in attributes.items():
        if hasattr(value, "state_dict") and hasattr(getattr(new, name, None), "load_state_dict"):
            state = value.state_dict(), _layer_values(value)
            _check_takes(getattr(new, name), value, name)
            packed[name] = {"module": _pack(state, name, arrays)}
        else:
            packed[name] = _pack(value, name, arrays)
    details = {"history": learnt.history, "samples": learnt.samples, "attributes": packed}
    write_arrays(path, "model", arrays, provenance, method=described, **details)


class StoredMethod:
    """What `write_method` was given."""

    def __init__(self, path: Path) -> None:
        self._path, (arrays, self._header) = path, read_arrays(path, "model")
        self._described = self._header.get("method", {})
        self._arrays = {key: arrays.pop(key) for key in list(arrays) if key.startswith(ATTRIBUTE)}
        self.learnt = Model(arrays, self._header["history"], self._header["samples"])
        sizes = {
            key: self._described.get(key) for key in ("px_per_symbol", "dots_per_symbol", "symbols")
        }
        self.resolution = {key: size for key, size in sizes.items() if size}

    def settings(self) -> dict[str, Any]:
        """With `method`, as in a config. A model from 0.3.0 has them among its job's arguments."""
        planned = self._header["provenance"].get("arguments", {}).get("spec")
        if not (settings := self._described.get("settings", planned)):
            raise CdplabError(f"{self._path} doesn't say which method learnt its arrays.")
        return dict(settings)

    def give_attributes(self, method: object) -> None:
        for name, packed in self._header.get("attributes", {}).items():
            if "module" not in packed:
                vars(method)[name] = _unpack(packed, self._arrays)
                continue
            try:
                _load(getattr(method, name), *_unpack(packed["module"], self._arrays))
            except (AttributeError, KeyError, RuntimeError) as error:
                raise CdplabError(
                    f"{self._path} doesn't fit self.{name} as the class now makes it: {error}"
                ) from None


# Torch's modules, and whatever else has a state_dict


def _layers(module: Any) -> dict[str, Any]:
    return dict(module.named_modules()) if hasattr(module, "named_modules") else {}


def _layer_values(module: Any) -> dict[str, dict[str, Any]]:
    """What a state_dict leaves out: whether each layer is `training`, and its plain attributes."""
    kinds = int, float, np.ndarray, np.generic, torch.Tensor
    return {
        name: {k: v for k, v in vars(layer).items() if isinstance(v, kinds) and k[0] != "_"}
        for name, layer in _layers(module).items()
    }


def _load(module: Any, weights: dict[str, Any], values: dict[str, dict[str, Any]]) -> None:
    if layers := _layers(module):
        for name, tensor in module.state_dict(keep_vars=True).items():
            # Loading would round them to the type that the module was made with.
            if torch.is_tensor(tensor) and name in weights and tensor.dtype != weights[name].dtype:
                tensor.data = tensor.data.to(weights[name].dtype)
    module.load_state_dict(weights)
    for name, own in values.items():
        vars(layers[name]).update(own)


def _check_takes(new: Any, trained: Any, place: str) -> None:
    """Weights alone can't bring back a network that `fit` has built otherwise."""
    made, kept = (
        {k: getattr(v, "cls_to_become", None) or type(v) for k, v in _layers(each).items()}
        for each in (new, trained)
    )
    with suppress(RuntimeError):
        if made == kept:
            return _load(new, trained.state_dict(), {})
    raise CdplabError(
        f"self.{place} no longer has the layers that it was made with, so its weights couldn't be "
        "loaded. Keep its state_dict(), and build it again from that."
    )


# Other values


def _pack(value: Any, place: str, arrays: dict[str, NDArray[Any]]) -> dict[str, Any]:
    """JSON that describes `value`, whose own arrays are added to `arrays`."""
    key = f"{ATTRIBUTE}{len(arrays)}"
    if hasattr(value, "detach") and not value.is_complex():
        is_numpys = value.dtype != torch.bfloat16
        arrays[key] = (value if is_numpys else value.float()).detach().cpu().numpy()
        return {"tensor" if is_numpys else "bfloat16": key}
    # A subclass, such as a masked array, has more than its numbers.
    if type(value) in (np.ndarray, np.memmap) or isinstance(value, np.generic):
        if value.dtype.kind in "biuf":
            arrays[key] = np.asarray(value)
            return {"scalar" if isinstance(value, np.generic) else "array": key}
    elif value is None or isinstance(value, bool | int | float | str):
        return {"plain": value}
    elif type(value) in (list, tuple):
        return {type(value).__name__: [_pack(each, place, arrays) for each in value]}
    elif type(value) in (dict, OrderedDict):
        return {"dict": [_pack(item, place, arrays) for item in value.items()]}
    elif hasattr(value, "get_params") and type(value).__module__.startswith("sklearn."):
        from skops.io import dumps

        _check_trusted(content := dumps(value), f"self.{place}")
        arrays[key] = np.frombuffer(content, np.uint8)
        return {"estimator": key}
    advice = "Keep its real numbers, as arrays."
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
    values = arrays[content]
    if kind == "estimator":
        from skops.io import loads

        return loads(values.tobytes(), trusted=_check_trusted(values.tobytes(), "The model"))
    if kind in ("tensor", "bfloat16"):
        return torch.tensor(values, dtype=torch.bfloat16 if kind == "bfloat16" else None)
    return values[()] if kind == "scalar" else values


def _check_trusted(estimator: bytes, whose: str) -> list[str]:
    """The types in it that skops asks about. Those may be scikit-learn's classes, and no others."""
    from skops.io import get_untrusted_types

    types = get_untrusted_types(data=estimator)
    if others := [name for name in types if not re.fullmatch(r"sklearn\.[\w.]+\._?[A-Z]\w+", name)]:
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
