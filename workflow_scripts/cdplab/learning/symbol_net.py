"""Small networks on the symbol grid."""

from collections.abc import Mapping
from typing import Any, Self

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
        self.stem = convolution_block(inputs, width, stem_kernel)
        self.body = nn.ModuleList(convolution_block(width, width, 3) for _ in range(depth))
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


def convolution_block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
