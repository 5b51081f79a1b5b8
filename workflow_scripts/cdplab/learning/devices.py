"""Where, and in what precision, torch computes."""

import os
import re
from functools import cache

import torch

from cdplab.errors import CdplabError
from cdplab.runtime import log

# Held to one of these, oneDNN emulates bfloat16 whatever the CPU can do.
ISAS_WITHOUT_BFLOAT16 = r"SSE41|AVX|AVX2.*|AVX512_CORE|AVX512_CORE_VNNI"


def choose_device(name: str) -> torch.device:
    """The device called `name`; "auto" is a CUDA GPU if torch can use one, or else the CPU."""
    if not (gpus := gpus_for(name)):
        return torch.device("cpu")
    torch.backends.cudnn.deterministic = True
    # By default, convolutions in float32 keep only 10 bits of each factor.
    torch.backends.cudnn.allow_tf32 = False
    return torch.device("cuda", gpus[0])


def gpus_for(name: str) -> list[int]:
    """The GPUs that a device's name allows and torch can compute on. "auto" may have none."""
    if (name := str(name)) == "cpu":  # it may be a torch.device
        return []
    if not re.fullmatch(r"auto|cuda(:\d+)?", name):
        raise CdplabError(f"device is auto, cpu, cuda or such as cuda:1, not {name!r}.")
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    index = None if name == "auto" else torch.device(name).index
    if name != "auto" and (index or 0) >= count:
        raise CdplabError(f"device: '{name}' is set, but torch finds {count} CUDA devices.")
    allowed = range(count) if index is None else [index]
    usable = [gpu for gpu in allowed if _has_kernels(gpu)]
    if allowed and not usable:
        major, minor = torch.cuda.get_device_capability(allowed[0])
        fault = (
            f"{torch.cuda.get_device_name(allowed[0])} is sm_{major}{minor}, and this torch was "
            f"built for {', '.join(torch.cuda.get_arch_list())}. Install a build for that gpu"
        )
        if name != "auto":
            raise CdplabError(f"device: '{name}' is set, but {fault}, or set device: cpu.")
        _warn_once(f"computing on the CPU: {fault} to use it.")
    return usable


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """Mixed precision where bfloat16 is native. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        limit = os.getenv("ONEDNN_MAX_CPU_ISA") or os.getenv("DNNL_MAX_CPU_ISA", "")
        held_back = re.fullmatch(ISAS_WITHOUT_BFLOAT16, limit.upper())
        native = torch.cpu._is_avx512_bf16_supported() and not held_back
    return torch.autocast(device.type, torch.bfloat16, enabled=native and precision == "auto")


def _has_kernels(gpu: int) -> bool:
    """torch calls any GPU available, and fails only at its first kernel.

    Machine code (sm) runs within its major version, and PTX (compute) on anything later.
    """
    built = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    own = torch.cuda.get_device_capability(gpu)
    # A build for AMD's GPUs names its targets otherwise.
    return not built or any(
        (int(major), int(minor)) <= own and (kind == "compute" or int(major) == own[0])
        for kind, major, minor in built
    )


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
