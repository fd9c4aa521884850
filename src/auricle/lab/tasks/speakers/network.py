"""The speaker network: Disentangled-Transformer layers over an encoder's early features."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.nn.disentangle import DisentangledLayer, HeadStatistics, head_statistics

# The slow vector's length in the full one, where the discriminant's is about 1.
_SLOW_WEIGHT = 0.7


@dataclass(frozen=True)
class SpeakerNetworkConfig:
    """The network's size. `voice` is the slow vector's, and `linear` the discriminant's."""

    features: int = 1024
    stem: int = 384
    width: int = 256
    layers: int = 4
    feed_forward: int = 512
    voice: int = 128
    linear: int = 192
    slopes: tuple[float, ...] = (0.5, 0.125, 0.03, 0.04)
    """One for each head, the slow one last: what a frame of distance costs its attention logit."""


class SpeakerNetwork(nn.Module):
    """(batch, frames at 40 ms, features) to two vectors and two logits every 80 ms.

    The slow vector is a linear function of the slow heads alone. It stands still while one person
    speaks, so it shows where the voice changes. The network knows distances and no positions, so a
    voice reads the same anywhere in a window.

    The full vector adds a linear discriminant of the features, which means something only as a mean
    over a stretch in one voice. It is fitted after training. It does not blend in the neighbouring
    speakers as attention can, which helps most where turns are short.

    The logits are the paper's permutation-free activity of two speakers. Its linear decoder reads
    the last layer's output beside the slow heads, which are too slow for a word of overlap.
    """

    slopes: Tensor
    offset: Tensor
    discriminant: Tensor

    def __init__(self, config: SpeakerNetworkConfig) -> None:
        super().__init__()
        heads = len(config.slopes)
        self.standardise = nn.BatchNorm1d(config.features, affine=False, momentum=0.02)
        self.stem = nn.Linear(config.features, config.stem)
        self.join = nn.Linear(2 * config.stem, config.width)
        self.layers = nn.ModuleList(_passive_layer(config) for _ in range(config.layers))
        self.voice = nn.Linear(config.layers * config.width // heads, config.voice, bias=False)
        self.centre = nn.BatchNorm1d(config.voice, affine=False, momentum=0.02)
        self.activity = nn.Linear(config.width + self.voice.in_features, 2)
        nn.init.normal_(self.activity.weight, std=1e-3)
        self.register_buffer("slopes", torch.tensor(config.slopes), persistent=False)
        self.register_buffer("offset", torch.zeros(config.features), persistent=False)
        self.register_buffer(
            "discriminant", torch.zeros(config.features, config.linear), persistent=False
        )

    def forward(self, early: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The slow vectors, the full vectors and the activity logits, each (batch, steps, size)."""
        heads, activity = self.heads(early)
        slow = self.voices(heads)
        linear = (frame_pairs(early) - self.offset) @ self.discriminant
        full = torch.cat([slow * (_SLOW_WEIGHT / slow.shape[2] ** 0.5), linear], dim=2)
        return slow, full, activity

    def heads(self, early: Tensor, mask: Tensor | None = None) -> tuple[list[Tensor], Tensor]:
        """Each layer's slow head, and the activity. `mask` multiplies the standardised features."""
        x, bias = self._embed(early, mask)
        slow = []
        for layer in self.layers:
            x, head = layer(x, bias=bias)
            slow.append(head)
        read = [functional.layer_norm(part, part.shape[2:]) for part in (x, torch.cat(slow, 2))]
        return slow, self.activity(torch.cat(read, 2))

    def voices(self, slow: list[Tensor]) -> Tensor:
        """The slow vectors, (batch, steps, voice), from the slow head of each layer."""
        return _over_frames(self.centre, self.voice(torch.cat(slow, dim=-1)).float())

    def statistics(self, early: Tensor) -> list[HeadStatistics]:
        """The statistics of each layer's slow head on these features."""
        x, bias = self._embed(early)
        found = []
        for layer in self.layers:
            assert isinstance(layer, DisentangledLayer)
            weights = layer.attention.weights(layer.attention_norm(x), bias=bias)[:, -1]
            x, head = layer(x, bias=bias)
            found.append(head_statistics(head, weights))
        return found

    def _embed(self, early: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        x = _over_frames(self.standardise, early)
        x = functional.gelu(self.stem(x if mask is None else x * mask))
        x = self.join(x.reshape(x.shape[0], -1, 2 * x.shape[2]))
        frames = torch.arange(x.shape[1], device=x.device, dtype=self.slopes.dtype)
        return x, -self.slopes[None, :, None, None] * (frames[:, None] - frames).abs()


def frame_pairs(early: Tensor) -> Tensor:
    """Average (batch, frames of 40 ms, features) in pairs, to the output's steps of 80 ms."""
    return early.reshape(early.shape[0], -1, 2, early.shape[2]).mean(dim=2)


def _passive_layer(config: SpeakerNetworkConfig) -> DisentangledLayer:
    """A layer that starts as the identity, with heads that take local means."""
    layer = DisentangledLayer(config.width, len(config.slopes), config.feed_forward, dropout=0.0)
    with torch.no_grad():
        layer.attention.query.weight.mul_(0.1)
        layer.attention.output.weight.zero_()
        layer.get_parameter("feed_forward.4.weight").zero_()
    return layer


def _over_frames(norm: nn.BatchNorm1d, x: Tensor) -> Tensor:
    normed: Tensor = norm(x.flatten(0, 1))
    return normed.reshape(x.shape)
