"""The detector's network. It looks only back and has no norm, so a chip computes each step once."""

from dataclasses import dataclass

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from auricle.classification.features import GROUP, PATCH_BANDS, PATCH_STRIDE, PATCHES


@dataclass(frozen=True)
class DetectorConfig:
    """The detector's size. `filters`, `width` and `inner` are as for the tiny classifier."""

    filters: PositiveInt = 12
    width: PositiveInt = 32
    inner: PositiveInt = 48
    blocks: PositiveInt = 4
    taps: PositiveInt = 5
    """Block n, counted from 1, reads this many steps of 40 ms, which lie n apart."""

    @property
    def context(self) -> int:
        """The earlier steps that each output depends on."""
        return (self.taps - 1) * sum(range(self.blocks + 1))


class DetectorNetwork(nn.Module):
    """From (batch, context + steps, 4, 26) log-mel bands to (batch, steps, classes) logits."""

    def __init__(self, config: DetectorConfig, classes: int) -> None:
        super().__init__()
        self.patch = nn.Linear(GROUP * PATCH_BANDS, config.filters)
        self.stem = nn.Linear(PATCHES * config.filters, config.width)
        self.blocks = nn.ModuleList(_Block(config, n + 1) for n in range(config.blocks))
        self.classifier = nn.Linear(config.width, classes)

    def forward(self, bands: Tensor) -> Tensor:
        """The logits at each step that has its whole context."""
        patches = bands.unfold(3, PATCH_BANDS, PATCH_STRIDE).transpose(2, 3).flatten(3)
        x = self.stem(self.patch(patches).relu().flatten(2))
        for block in self.blocks:
            x = block(x)
        logits: Tensor = self.classifier(x)
        return logits


class _Block(nn.Module):
    def __init__(self, config: DetectorConfig, gap: int) -> None:
        super().__init__()
        width = config.width
        self.depthwise = nn.Conv2d(
            width, width, (1, config.taps), dilation=gap, groups=width, bias=False
        )
        self.first, self.second = nn.Linear(width, config.inner), nn.Linear(config.inner, width)
        torch.nn.init.normal_(self.depthwise.weight, std=config.taps**-0.5)

    def forward(self, x: Tensor) -> Tensor:
        # As an image, it needs no transposed copies.
        mixed = self.depthwise(x[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(1)
        output: Tensor = mixed + x[:, -mixed.shape[1] :] + self.second(self.first(mixed).relu())
        return output
