"""The timbre network: from the log-mel frames of one voice to its embedding."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from auricle.diarization.embedders import BANDS


@dataclass(frozen=True)
class TimbreNetworkConfig:
    """The channels of the 2-D and 1-D convolutions and of the pooling, and the embedding's size."""

    channels: tuple[int, int, int] = (24, 48, 64)
    width: int = 256
    pooled: int = 512
    voice: int = 160


class TimbreNetwork(nn.Module):
    """(batch, frames at 10 ms, bands) to (batch, voice).

    Convolutions over time and frequency, then over time alone, then the mean and deviation. Beside
    the frames it sees them less their mean, which no microphone's colour changes.
    """

    def __init__(self, config: TimbreNetworkConfig) -> None:
        super().__init__()
        first, second, third = config.channels
        self.spectral = nn.Sequential(
            _Convolution(2, first, (5, 5), (2, 2)),
            _Convolution(first, second, (3, 3), (2, 2)),
            _Convolution(second, second, (3, 3)),
            _Convolution(second, third, (3, 3), (1, 2)),
            _Convolution(third, third, (3, 3)),
        )
        self.temporal = nn.Sequential(
            _Convolution(third * BANDS // 8, config.width, (1, 1)),
            _Convolution(config.width, config.width, (3, 1)),
            _Convolution(config.width, config.width, (3, 1)),
            _Convolution(config.width, config.pooled, (1, 1)),
        )
        self.voice = nn.Sequential(
            nn.BatchNorm1d(2 * config.pooled, affine=False, momentum=0.02),
            nn.Linear(2 * config.pooled, config.voice, bias=False),
            nn.BatchNorm1d(config.voice, affine=False, momentum=0.02),
        )

    def forward(self, mel: Tensor) -> Tensor:
        """The embeddings, (batch, voice), not yet scaled to length one."""
        # These permutations leave the channels last in memory, where convolutions are fastest.
        x = torch.stack([mel, mel - mel.mean(1, keepdim=True)], 3).permute(0, 3, 1, 2)
        x = self.spectral(x).permute(0, 2, 3, 1).flatten(2)[:, :, None].permute(0, 3, 1, 2)
        x = self.temporal(x)[..., 0].transpose(1, 2)
        mean = x.mean(1, keepdim=True)
        deviation = ((x - mean).square().mean(1) + 1e-3).sqrt()
        vector: Tensor = self.voice(torch.cat([mean[:, 0], deviation], 1))
        return vector


class _Convolution(nn.Module):
    """Convolution, batch norm and ReLU, with a residual connection where the shapes allow."""

    def __init__(
        self, inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int] = (1, 1)
    ) -> None:
        super().__init__()
        padding = (kernel[0] // 2, kernel[1] // 2)
        self.kernel = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.05)
        self._adds = inputs == outputs and stride == (1, 1)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.kernel(x)).relu_()
        return x + y if self._adds else y
