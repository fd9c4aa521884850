"""SpeechFormer (Chen et al. 2022): frames, phonemes, words and the utterance, each a stage."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.nn.attention import SelfAttention
from auricle.nn.classifiers.parts import HEADS, PostNormLayer, padding_of, time_mean, zeroed
from auricle.nn.positions import Sinusoidal

# Each stage's attention window and how many tokens are merged after it, for frames that are 10 ms
# apart. The last stage attends to everything.
_WINDOWS, _MERGES = (5, 9, 9, None), (5, 5, 4)
# The queries that `WindowAttention` takes together.
_BLOCK = 12


class SpeechFormer(nn.Module):
    """A classifier of four stages with `layers` layers each, and merging between them."""

    def __init__(
        self, features: int, classes: int, layers: Sequence[int], width: int, inner: int
    ) -> None:
        super().__init__()
        self.input, self.positions = nn.Linear(features, width), Sinusoidal(HEADS, width)
        self.stages = nn.ModuleList(
            _Stage(count, width, inner, window)
            for count, window in zip(layers, _WINDOWS, strict=True)
        )
        self.merges = nn.ModuleList(_Merge(width, factor) for factor in _MERGES)
        self.classifier = nn.Linear(width, classes)
        for weight in self.parameters():
            if weight.ndim == 2:
                nn.init.xavier_uniform_(weight)

    def forward(self, x: Tensor, padding: Tensor | None = None) -> Tensor:
        """Turn (batch, time, features) into (batch, classes) logits."""
        mask = padding_of(x, padding)
        x = self.stages[0](self.input(zeroed(x, mask)), mask, self.positions)
        for merge, stage in zip(self.merges, self.stages[1:], strict=True):
            x, mask = merge(x, mask)
            x = stage(x, mask)
        logits: Tensor = self.classifier(time_mean(x, mask))
        return logits


class WindowAttention(SelfAttention):
    """Attends within a centred window. Past a clip's ends, keys and values are zeros and count."""

    def __init__(self, width: int, heads: int, window: int) -> None:
        super().__init__(width, heads)
        if window > _BLOCK + 1:
            raise ValueError(f"a window holds at most {_BLOCK + 1} tokens, not {window}")
        self.window = window

    def forward(
        self, x: Tensor, padding: Tensor | None = None, bias: Tensor | None = None
    ) -> Tensor:
        """Attend over (batch, time, width), which gives the same shape. `bias` is ignored.

        Queries go in blocks, each over the keys that any of its windows holds.
        """
        length, half, mask = x.shape[1], self.window // 2, padding_of(x, padding)
        extra = -length % _BLOCK

        def blocks(part: Tensor, before: int, after: int) -> Tensor:
            heads = self.split(functional.pad(part, (0, 0, before, after + extra)))
            return torch.unflatten(heads, 2, (-1, _BLOCK))

        def overlapping(part: Tensor) -> Tensor:
            own = blocks(zeroed(part, mask), half, _BLOCK - half)
            return torch.cat([own[:, :, :-1], own[:, :, 1:, : 2 * half]], 3)

        query = blocks(self.query(x), 0, 0)
        blocked = x.new_full((_BLOCK, _BLOCK + 2 * half), -torch.inf)
        logits = query / query.shape[-1] ** 0.5 @ overlapping(self.key(x)).mT
        weights = (logits + (blocked.tril(-1) + blocked.triu(self.window))).softmax(-1)
        return self.merge((weights @ overlapping(self.value(x))).flatten(2, 3)[:, :, :length])


class _Stage(nn.Module):
    """Layers that attend within `window` tokens, or to all of them if it is None."""

    def __init__(self, layers: int, width: int, inner: int, window: int | None) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.layers = nn.ModuleList(
            PostNormLayer(
                width,
                inner,
                WindowAttention(width, HEADS, window) if window else SelfAttention(width, HEADS),
            )
            for _ in range(layers)
        )

    def forward(self, x: Tensor, padding: Tensor, positions: Sinusoidal | None = None) -> Tensor:
        hidden: Tensor = self.norm(x)
        for layer in self.layers:
            hidden = layer(hidden, padding, positions.embed(hidden) if positions else None)
        return hidden


class _Merge(nn.Module):
    """Averages each run of `factor` tokens, and projects the result."""

    def __init__(self, width: int, factor: int) -> None:
        super().__init__()
        self.factor, self.linear, self.norm = factor, nn.Linear(width, width), nn.LayerNorm(width)

    def forward(self, x: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        x = functional.pad(zeroed(x, padding), (0, 0, 0, -x.shape[1] % self.factor))
        means = x.reshape(x.shape[0], -1, self.factor, x.shape[2]).mean(2)
        return self.norm(self.linear(means)), padding[:, :: self.factor]
