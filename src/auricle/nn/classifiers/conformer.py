"""A convolutional stem under Conformer blocks (Gulati et al. 2020)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.nn.attention import SelfAttention
from auricle.nn.classifiers.parts import (
    DROPOUT,
    HEADS,
    Dropout,
    FeedForward,
    StemClassifier,
    convolved,
    zeroed,
)

# The frames that the depthwise convolution spans.
_KERNEL = 15


class Conformer(StemClassifier):
    """A classifier with `layers` Conformer blocks, whose feed-forward parts are `inner` wide."""

    def __init__(self, features: int, classes: int, layers: int, width: int, inner: int) -> None:
        super().__init__(features, classes, width, (_Block(width, inner) for _ in range(layers)))


class _Block(nn.Module):
    """Half a feed-forward step, attention, convolution, and another half step."""

    def __init__(self, width: int, inner: int) -> None:
        super().__init__()
        self.macaron = FeedForward(width, inner, nn.SiLU())
        self.attention, self.convolution = SelfAttention(width, HEADS), _Convolution(width)
        self.feed_forward = FeedForward(width, inner, nn.SiLU())
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(5))
        self.dropout = Dropout(DROPOUT)

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        x = x + self.macaron(self.norms[0](x)) / 2
        x = x + self.dropout(self.attention(self.norms[1](x), padding))
        x = x + self.dropout(self.convolution(self.norms[2](x), padding))
        output: Tensor = self.norms[4](x + self.feed_forward(self.norms[3](x)) / 2)
        return output


class _Convolution(nn.Module):
    """The Conformer's convolution module: gated, depthwise, batch norm, pointwise."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gated = nn.Linear(width, 2 * width)
        self.depthwise = nn.Conv1d(width, width, _KERNEL, padding=_KERNEL // 2, groups=width)
        self.norm, self.pointwise = nn.BatchNorm1d(width), nn.Linear(width, width)

    def forward(self, x: Tensor, padding: Tensor) -> Tensor:
        x = convolved(self.depthwise, zeroed(functional.glu(self.gated(x)), padding))
        if self.training:  # Padding must not enter the batch's statistics.
            frames, rows = x.flatten(0, 1), (~padding).flatten().nonzero()[:, 0]
            normed = self.norm(frames.index_select(0, rows))
            x = torch.zeros_like(frames).index_copy(0, rows, normed).view(x.shape)
        else:
            x = self.norm(x.transpose(1, 2)).transpose(1, 2)
        output: Tensor = self.pointwise(functional.silu(x))
        return output
