"""Who speaks in each frame, learned without an order among the speakers (arXiv 2411.17846).

Logits and targets are (batch, time, speakers), and a mask is (batch, time), true on padding.
"""

from itertools import permutations
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.nn.disentangle import DisentangledLayer

MAX_SPEAKERS = 6
"""The loss and the errors try every order of the speakers, and six have 720."""


def permutation_free_loss(logits: Tensor, targets: Tensor, padding: Tensor | None = None) -> Tensor:
    """Binary cross-entropy for each recording's best order of speakers, as a mean over frames."""
    valid = _valid(logits, targets, padding)
    costs = functional.softplus(logits[..., None]) - logits[..., None] * targets[..., None, :]
    least = _permutation_sums((costs * valid[..., None]).sum(1)).amin(1)
    return least.sum() / (valid.sum().clamp(min=1) * logits.shape[2])


class FrameErrors(NamedTuple):
    """The errors and the reference's speech in frames. Two speakers at once count twice."""

    missed: int
    false_alarm: int
    confused: int
    spoken: int

    @property
    def rate(self) -> float:
        """The diarization error rate: all three errors as a share of the reference's speech."""
        return (self.missed + self.false_alarm + self.confused) / max(self.spoken, 1)


def frame_errors(logits: Tensor, targets: Tensor, padding: Tensor | None = None) -> FrameErrors:
    """Count the paper's diarization errors: a threshold of 0.5, no collar and no smoothing."""
    valid = _valid(logits, targets, padding)
    found, true = ((logits > 0) & valid).float(), ((targets > 0.5) & valid).float()
    matched = _permutation_sums(found.transpose(1, 2) @ true).amax(1).sum()
    surplus = found.sum(2) - true.sum(2)
    missed = (-surplus).relu().sum()
    counts = (missed, surplus.relu().sum(), true.sum() - missed - matched, true.sum())
    return FrameErrors(*map(int, counts))


class ActivityDecoder(nn.Module):
    """A linear layer on standardised frames, as the penalty can shrink a head to any scale."""

    def __init__(self, size: int, speakers: int = 2) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(size, eps=1e-10, affine=False)
        self.linear = nn.Linear(size, speakers)

    def forward(self, slow: Tensor, padding: Tensor | None = None) -> Tensor:
        """Turn (batch, time, size) frames into (batch, time, speakers) logits, 0 on padding."""
        valid = torch.ones_like(slow[..., 0], dtype=torch.bool) if padding is None else ~padding
        logits = slow.new_zeros(*valid.shape, self.linear.out_features)
        return logits.index_put((valid,), self.linear(self.standardise(slow[valid])))


class LinearDiarizer(nn.Module):
    """A linear decoder on one layer's slow head. It takes that layer's input."""

    def __init__(self, layer: DisentangledLayer, speakers: int = 2) -> None:
        super().__init__()
        self.layer, attention = layer, layer.attention
        self.decoder = ActivityDecoder(attention.value.out_features // attention.heads, speakers)

    def forward(self, x: Tensor, padding: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Give (batch, time, speakers) logits, and the slow head for `slowness_penalty`."""
        slow = self.layer.heads(x, padding)[:, -1]
        return self.decoder(slow, padding), slow


class EndToEndDiarizer(nn.Module):
    """The paper's baseline: self-attentive end-to-end diarization (Fujita et al. 2019)."""

    def __init__(
        self,
        bands: int = 80,
        speakers: int = 2,
        width: int = 256,
        layers: int = 4,
        feed_forward: int = 512,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        self.stack = nn.Conv1d(bands, width, 7, stride=4, padding=3)
        self.layers = nn.ModuleList(
            DisentangledLayer(width, 4, feed_forward, dropout) for _ in range(layers)
        )
        self.decoder = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, speakers))

    def forward(self, features: Tensor, padding: Tensor | None = None) -> Tensor:
        """Turn (batch, time, bands) features into (batch, time / 4, speakers) logits.

        The features are 10 ms apart, and zero on padding.
        """
        x = self.stack(features.transpose(1, 2)).transpose(1, 2)
        for layer in self.layers:
            x = layer(x, None if padding is None else padding[:, ::4]).hidden
        logits: Tensor = self.decoder(x)
        return logits


def _valid(logits: Tensor, targets: Tensor, padding: Tensor | None) -> Tensor:
    """Check the shapes, and return a (batch, time, 1) mask that is false on padding."""
    if logits.ndim != 3 or logits.shape != targets.shape or logits.shape[2] > MAX_SPEAKERS:
        raise ValueError(f"logits and targets must both be (batch, time, at most {MAX_SPEAKERS})")
    valid = logits.new_ones(logits.shape[:2], dtype=torch.bool) if padding is None else ~padding
    return valid[..., None]


def _permutation_sums(pairs: Tensor) -> Tensor:
    """Sum (batch, outputs, speakers) along each way to match them, to (batch, permutations)."""
    outputs = list(range(pairs.shape[1]))
    return torch.stack([pairs[:, outputs, list(x)].sum(1) for x in permutations(outputs)], 1)
