"""The networks: small ones on the symbol grid, and the published SAE, U-Net and ResNet18."""

from collections.abc import Mapping
from typing import Any, Self

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cdplab.learning.tensors import cells_as_channels


class GridNet(nn.Module):
    """Residual 3x3 convolutions from (codes, inputs, rows, columns) to `outputs` channels.

    If `conditioned`, the mean features of the whole image scale and shift those of each symbol, so
    that the network can allow for one print's ink, focus and noise.
    """

    def __init__(
        self,
        inputs: int,
        outputs: int,
        width: int,
        depth: int = 3,
        stem_kernel: int = 3,
        conditioned: bool = False,
    ) -> None:
        super().__init__()
        self.stem = _convolution_block(inputs, width, stem_kernel)
        self.body = nn.ModuleList(_convolution_block(width, width, 3) for _ in range(depth))
        self.head = nn.Conv2d(width, outputs, 1)
        self.condition = None
        if conditioned:
            layers = nn.Conv2d(width, width, 1), nn.ReLU(), nn.Conv2d(width, 2 * width, 1)
            self.condition = nn.Sequential(*layers)

    def forward(self, channels: Tensor) -> Tensor:
        features = self.stem(channels)
        for number, layer in enumerate(self.body):
            features = features + layer(features)
            if self.condition and number == 0:
                scale, shift = self.condition(features.mean(dim=(2, 3), keepdim=True)).chunk(2, 1)
                features = features * (1 + scale) + shift
        return self.head(features).float()


class SymbolNet(GridNet):
    """One strided convolution from pixels to symbols, then 3x3 convolutions there.

    Maps (codes, 1, px, px) to one logit for each symbol, (codes, 1, symbols, symbols).
    """

    def __init__(self, px_per_symbol: int, width: int = 32, conditioned: bool = False) -> None:
        super().__init__(px_per_symbol**2, 1, width, 5, stem_kernel=1, conditioned=conditioned)
        self.px_per_symbol = px_per_symbol

    @classmethod
    def shaped_for(cls, weights: Mapping[str, Any], px_per_symbol: int, prefix: str = "") -> Self:
        width = len(weights[f"{prefix}stem.0.weight"])
        return cls(px_per_symbol, width, conditioned=f"{prefix}condition.0.weight" in weights)

    def forward(self, channels: Tensor) -> Tensor:
        # The same sums as a strided convolution, several times faster.
        return super().forward(cells_as_channels(channels, self.px_per_symbol))


class MismatchNet(GridNet):
    """The logit that each symbol of a template is not the one that was printed."""

    def __init__(self, px_per_symbol: int, width: int) -> None:
        super().__init__(1 + px_per_symbol**2, 1, width, conditioned=True)
        self.px_per_symbol = px_per_symbol

    def logits(self, ink: Tensor, pixels: Tensor) -> Tensor:
        channels = torch.cat([2 * ink - 1, F.pixel_unshuffle(pixels, self.px_per_symbol)], dim=1)
        return self(channels.contiguous(memory_format=torch.channels_last))


# Dots start as the estimate's, but none is so sure that training would never try the other colour.
SUREST_LOGIT = 4.0


class Reprinter(nn.Module):
    """Maps a scan to a logit of ink for each of `cells` by `cells` dots in a symbol.

    It corrects a fixed estimator's posterior, from that posterior and, if it `sees_scan`, pixels.
    """

    def __init__(self, estimator: SymbolNet, cells: int, width: int, sees_scan: bool) -> None:
        super().__init__()
        self.estimator, self.cells, self.sees_scan = estimator, cells, sees_scan
        inputs = 1 + sees_scan * estimator.px_per_symbol**2
        self.correction = GridNet(inputs, cells**2, width, stem_kernel=1 if sees_scan else 3)
        for parameter in self.correction.head.parameters():
            nn.init.zeros_(parameter)

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.estimator.eval()
        return self

    def forward(self, pixels: Tensor) -> Tensor:
        with torch.no_grad():
            belief = torch.tanh(self.estimator(pixels) / SUREST_LOGIT)
        known = belief
        if self.sees_scan:
            known = torch.cat([belief, F.pixel_unshuffle(pixels, self.estimator.px_per_symbol)], 1)
        return F.pixel_shuffle(SUREST_LOGIT * belief + self.correction(known), self.cells)


def _convolution_block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


SAE_DEPTH = 5
SAE_KERNEL = 5


class SelectionalAutoEncoder(nn.Module):
    """Five strided convolutions down and five transposed ones up, joined by residual links.

    Maps (codes, 1, rows, columns) to a logit of ink for each pixel; the sigmoid is in the loss.
    """

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            _normalised(nn.Conv2d(inputs, width, SAE_KERNEL, stride=2, padding=2), width)
            for inputs in [1] + [width] * (SAE_DEPTH - 1)
        )
        self.decoder = nn.ModuleList(
            _normalised(nn.ConvTranspose2d(width, width, SAE_KERNEL, 2, 2, output_padding=1), width)
            for _ in range(SAE_DEPTH)
        )
        self.head = nn.Conv2d(width, 1, SAE_KERNEL, padding=2)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.xavier_uniform_(layer.weight)

    def forward(self, pixels: Tensor) -> Tensor:
        rows, columns = pixels.shape[2:]
        # Batch norm needs more than one value at the deepest layer, even from one small patch.
        across = max(-columns % 2**SAE_DEPTH, 2 ** (SAE_DEPTH + 1) - columns)
        features = F.pad(pixels, (0, across, 0, -rows % 2**SAE_DEPTH))
        encoded = []
        for layer in self.encoder:
            features = layer(features)
            encoded.append(features)
        features = self.decoder[0](encoded.pop())
        for layer in list(self.decoder)[1:]:
            features = layer(features + encoded.pop())
        return self.head(features)[:, :, :rows, :columns]


def _normalised(convolution: nn.Module, width: int) -> nn.Module:
    return nn.Sequential(convolution, nn.BatchNorm2d(width), nn.ReLU(inplace=True))


UNET_WIDTH_FACTORS = (1, 2, 2, 4, 4)


class PixelUNet(nn.Module):
    """A U-Net (Ronneberger et al. 2015) with the widths of Chaban et al. (2021).

    Maps (codes, 1, rows, columns) to each pixel's probability of ink.
    """

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        widths = [width * factor for factor in UNET_WIDTH_FACTORS]
        self.down = nn.ModuleList(map(_level, [1, *widths], widths))
        self.up = nn.ModuleList(map(nn.ConvTranspose2d, widths[1:], widths, [2] * 4, [2] * 4))
        self.merge = nn.ModuleList(_level(2 * each, each) for each in widths[:-1])
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        (rows, columns), stride = pixels.shape[2:], 2 ** len(self.up)
        # Batch norm needs more than one value at the deepest level, even from one small patch.
        features = F.pad(
            pixels, (0, max(-columns % stride, 2 * stride - columns), 0, -rows % stride)
        )
        skips: list[Tensor] = []
        for level in self.down:
            features = level(F.max_pool2d(features, 2) if skips else features)
            skips.append(features)
        for up, merge, skip in reversed(list(zip(self.up, self.merge, skips[:-1], strict=True))):
            features = merge(torch.cat([skip, up(features)], dim=1))
        return self.head(features)[:, :, :rows, :columns].float().sigmoid()


def _level(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        _convolution_block(inputs, outputs, 3), _convolution_block(outputs, outputs, 3)
    )


class ResidualClassifier(nn.Module):
    """ResNet18 (He et al. 2016) with the two-layer head of Pulfer et al. (2022).

    Maps (probes, 2, rows, columns) to one logit each. `backbone` gives the pooled features.
    """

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
