"""A U-Net (Ronneberger et al. 2015) with the widths of Chaban et al. (2021)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cdplab.learning.symbol_net import convolution_block

WIDTH_FACTORS = (1, 2, 2, 4, 4)


class UNet(nn.Module):
    """Maps (codes, 1, rows, columns) to each pixel's probability of ink."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        widths = [width * factor for factor in WIDTH_FACTORS]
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
        convolution_block(inputs, outputs, 3), convolution_block(outputs, outputs, 3)
    )
