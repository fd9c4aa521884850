"""The tiny classifier: small enough for a microcontroller, and plain enough to write in C."""

from dataclasses import dataclass

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from auricle.classification.features import BANDS, GROUP, PATCH_BANDS, PATCH_STRIDE, PATCHES
from auricle.nn.classifiers.parts import convolved, padding_of, time_mean, zeroed

SECOND_FEED_FORWARD = "blocks.*.second"


@dataclass(frozen=True)
class TinyConfig:
    """The tiny classifier's size. `inner` is the width of a block's feed-forward part."""

    filters: PositiveInt = 8
    """Of the patches, which are 6 bands by 40 ms and share their weights across the bands."""
    width: PositiveInt = 24
    inner: PositiveInt = 38
    blocks: PositiveInt = 3
    reach: PositiveInt = 4
    """A block looks this many steps of 40 ms each way."""


class TinyNetwork(nn.Module):
    """From (batch, steps, 4, 26) log-mel bands to logits."""

    mean: Tensor
    deviation: Tensor
    sharpness: Tensor

    def __init__(self, config: TinyConfig, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(BANDS))
        self.register_buffer("deviation", torch.ones(BANDS))
        self.register_buffer("sharpness", torch.ones(1))
        self.patch = nn.Linear(GROUP * PATCH_BANDS, config.filters)
        self.stem = nn.Linear(PATCHES * config.filters, config.width)
        self.blocks = nn.ModuleList(_Block(config) for _ in range(config.blocks))
        self.norm = nn.LayerNorm(config.width)
        self.classifier = nn.Linear(2 * config.width, classes)

    def forward(self, bands: Tensor, padding: Tensor | None = None) -> Tensor:
        """The logits, (batch, classes). `padding`, (batch, steps), is true on steps to ignore."""
        x = (bands - self.mean) / self.deviation
        patches = x.unfold(3, PATCH_BANDS, PATCH_STRIDE).transpose(2, 3).flatten(3)
        x = self.stem(self.patch(patches).relu().flatten(2))
        padding = padding_of(x, padding)
        for block in self.blocks:
            x = block(x, padding)
        x = self.norm(x)
        mean = time_mean(x, padding)
        spread = (time_mean((x - mean[:, None]).square(), padding) + 1e-4).sqrt()
        logits: Tensor = self.classifier(torch.cat([mean, spread], 1)) * self.sharpness
        return logits


class _Block(nn.Module):
    def __init__(self, config: TinyConfig) -> None:
        super().__init__()
        width = config.width
        self.depthwise = nn.Conv1d(width, width, 2 * config.reach + 1, groups=width)
        self.norm = nn.LayerNorm(width)
        self.first, self.second = nn.Linear(width, config.inner), nn.Linear(config.inner, width)

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        around = self.norm(convolved(self.depthwise, zeroed(x, padding)))
        output: Tensor = x + self.second(self.first(around).relu())
        return output
