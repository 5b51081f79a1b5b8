"""ResNet18 (He et al. 2016) with the two-layer head of Pulfer et al. (2022)."""

import torch.nn.functional as F
from torch import Tensor, nn


class ResNet18(nn.Module):
    """Maps (probes, 2, rows, columns) to one logit each. `backbone` gives the pooled features."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        blocks, inputs = [], width
        for outputs in (width, 2 * width, 4 * width, 8 * width):
            blocks += [_Block(inputs, outputs), _Block(outputs, outputs)]
            inputs = outputs
        self.backbone = nn.Sequential(
            _convolution(2, width, kernel=7, stride=2),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(3, stride=2, padding=1),
            *blocks,
            nn.AdaptiveAvgPool2d(1),
            nn.Flatten(),
        )
        self.head = nn.Sequential(nn.Linear(inputs, inputs), nn.ReLU(), nn.Linear(inputs, 1))

    def forward(self, pairs: Tensor) -> Tensor:
        return self.head(self.backbone(pairs))[:, 0]


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.stride = stride = outputs // inputs
        self.first = _convolution(inputs, outputs, 3, stride)
        self.second = _convolution(outputs, outputs, 3, 1)
        self.shortcut = _convolution(inputs, outputs, 1, 1) if stride > 1 else nn.Identity()
        # Each block starts as its shortcut (Goyal et al. 2017), which speeds up early training.
        nn.init.zeros_(self.second.get_parameter("1.weight"))

    def forward(self, features: Tensor) -> Tensor:
        # The sums of a strided 1x1 convolution, whose own gradient corrupts the heap in torch 2.13
        # on AVX2, with under 8 channels.
        shortcut = self.shortcut(features[..., :: self.stride, :: self.stride])
        return F.relu(self.second(F.relu(self.first(features))) + shortcut)


def _convolution(inputs: int, outputs: int, kernel: int, stride: int) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))
