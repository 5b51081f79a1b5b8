"""The selectional auto-encoder of Calvo-Zaragoza and Gallego (2019)."""

import torch.nn.functional as F
from torch import Tensor, nn

DEPTH = 5
KERNEL = 5


class SelectionalAutoEncoder(nn.Module):
    """Five strided convolutions down and five transposed ones up, joined by residual links.

    Maps (codes, 1, rows, columns) to a logit of ink for each pixel; the sigmoid is in the loss.
    """

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.encoder = nn.ModuleList(
            _normalised(nn.Conv2d(inputs, width, KERNEL, stride=2, padding=2), width)
            for inputs in [1] + [width] * (DEPTH - 1)
        )
        self.decoder = nn.ModuleList(
            _normalised(nn.ConvTranspose2d(width, width, KERNEL, 2, 2, output_padding=1), width)
            for _ in range(DEPTH)
        )
        self.head = nn.Conv2d(width, 1, KERNEL, padding=2)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.xavier_uniform_(layer.weight)

    def forward(self, pixels: Tensor) -> Tensor:
        rows, columns = pixels.shape[2:]
        # Batch norm needs more than one value at the deepest layer, even from one small patch.
        across = max(-columns % 2**DEPTH, 2 ** (DEPTH + 1) - columns)
        features = F.pad(pixels, (0, across, 0, -rows % 2**DEPTH))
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
