"""A small network on the symbol grid."""

import torch.nn.functional as F
from torch import Tensor, nn

DEPTH = 5


class SymbolNet(nn.Module):
    """One strided convolution from pixels to symbols, then 3x3 convolutions there.

    Maps (codes, 1, px, px) to one logit for each symbol, (codes, 1, symbols, symbols).
    """

    def __init__(self, px_per_symbol: int, width: int = 32) -> None:
        super().__init__()
        self.px_per_symbol = px_per_symbol
        self.stem = _block(px_per_symbol**2, width, kernel=1)
        self.body = nn.ModuleList(_block(width, width, kernel=3) for _ in range(DEPTH))
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        # The same sums as a strided convolution, several times faster.
        features = self.stem(F.pixel_unshuffle(pixels, self.px_per_symbol))
        for layer in self.body:
            features = features + layer(features)
        return self.head(features)


def _block(inputs: int, outputs: int, kernel: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))
