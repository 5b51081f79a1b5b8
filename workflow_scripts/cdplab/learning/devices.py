"""Where, and in what precision, torch computes."""

import torch

from cdplab.errors import CdplabError


def choose_device(name: str) -> torch.device:
    """The device called `name`; "auto" is CUDA if there is any, or else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    device = torch.device(name)
    if device.type == "cuda":
        if (device.index or 0) >= (cards := torch.cuda.device_count()):
            raise CdplabError(f"device: '{name}' is set, but torch finds {cards} CUDA devices.")
        torch.backends.cudnn.deterministic = True
        # By default, convolutions in float32 keep only 10 bits of each factor.
        torch.backends.cudnn.allow_tf32 = False
    return device


def autocast(device: torch.device, precision: str) -> torch.autocast:
    """Mixed precision where bfloat16 is native. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=native and precision == "auto")
