"""The Disentangled-Transformer (arXiv 2411.17846): a slow attention head for the speaker.

The layer is an ordinary Transformer layer and has no extra parameters. What sets its last head
apart is `slowness_penalty`, added to the loss, which charges that head for changing over time.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import torch
from torch import Tensor, nn

from auricle.nn.attention import SelfAttention


class LayerOutput(NamedTuple):
    """What a `DisentangledLayer` returns."""

    hidden: Tensor
    """The layer's output, (batch, time, width)."""
    slow: Tensor
    """The last head's output before the output projection: (batch, time, width / heads)."""


class DisentangledLayer(nn.Module):
    """A pre-norm encoder layer that also returns its slow head. Masks are `SelfAttention`'s."""

    def __init__(
        self, width: int = 256, heads: int = 4, feed_forward: int = 1024, dropout: float = 0.1
    ) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = SelfAttention(width, heads)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, feed_forward),
            nn.ReLU(),
            nn.Dropout(dropout),
            nn.Linear(feed_forward, width),
        )
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, x: Tensor, padding: Tensor | None = None, bias: Tensor | None = None
    ) -> LayerOutput:
        """Transform (batch, time, width), and return that with the slow head's output."""
        heads = self.heads(x, padding, bias)
        return LayerOutput(self.merged(x, heads), heads[:, -1])

    def heads(self, x: Tensor, padding: Tensor | None = None, bias: Tensor | None = None) -> Tensor:
        """Every head's output, the slow one last: (batch, heads, time, width / heads)."""
        return self.attention.head_outputs(self.attention_norm(x), padding, bias)

    def merged(self, x: Tensor, heads: Tensor) -> Tensor:
        """Finish the layer from its input and the result of `heads`, to (batch, time, width)."""
        x = x + self.dropout(self.attention.merge(heads))
        hidden: Tensor = x + self.dropout(self.feed_forward(x))
        return hidden


def slowness_penalty(
    slow: Tensor | Sequence[Tensor],
    padding: Tensor | None = None,
    *,
    weight: float = 0.1,
    lags: Sequence[int] = (1, 5),
    exponent: float = 1.0,
    per: Literal["utterance", "frame"] = "utterance",
) -> Tensor:
    """The paper's Eq. 3, for one (batch, time, d) head output or one from each constrained layer.

    weight * mean over layers of sum over t and lags of |s[t + lag] - s[t]| ** exponent / sqrt(d)

    Only pairs of unpadded frames count. The sum is averaged per utterance, as recognition losses
    are, or per frame, to go with a loss that is a mean over frames. The paper's printed root can
    be read as the norm itself (`exponent` 1) or as its square root (0.5).
    """
    layers = [slow] if isinstance(slow, Tensor) else list(slow)
    if not layers or any(layer.ndim != 3 for layer in layers):
        raise ValueError("slow must be one or more tensors of shape (batch, time, features)")
    if not lags or min(lags) < 1 or per not in ("utterance", "frame"):
        raise ValueError("lags must be positive, and per must be 'utterance' or 'frame'")
    valid = _valid(layers[0], padding)
    total = torch.stack(
        [
            _steps(layer, valid, lag).pow(exponent).sum() / layer.shape[-1] ** 0.5
            for layer in layers
            for lag in lags
        ]
    ).sum()
    count = len(valid) if per == "utterance" else valid.sum().clamp(min=1)
    penalty: Tensor = weight * total / (len(layers) * count)
    return penalty


@dataclass(frozen=True)
class HeadStatistics:
    """Figures that show whether a head meets the penalty by shrinking or by attending evenly."""

    norm: float
    """The mean norm of the head's output s."""
    relative_step: float
    """The mean norm of s[t + 1] - s[t], over the spread of s. About 1.41 for white noise."""
    entropy: float
    """The mean entropy of the head's attention, in nats."""


@torch.no_grad()
def head_statistics(slow: Tensor, weights: Tensor, padding: Tensor | None = None) -> HeadStatistics:
    """Describe a head from its (batch, time, d) output and (batch, time, time) attention."""
    valid = _valid(slow, padding)
    frames = slow[valid].float()
    spread = frames.var(dim=0).sum().sqrt().clamp(min=1e-12)
    return HeadStatistics(
        norm=frames.norm(dim=-1).mean().item(),
        relative_step=(_steps(slow, valid, 1).mean() / spread).item(),
        entropy=torch.special.entr(weights[valid].float()).sum(-1).mean().item(),
    )


def _valid(slow: Tensor, padding: Tensor | None) -> Tensor:
    return slow.new_ones(slow.shape[:2], dtype=torch.bool) if padding is None else ~padding


def _steps(slow: Tensor, valid: Tensor, lag: int) -> Tensor:
    """The norm of s[t + lag] - s[t] for each valid pair. The epsilon keeps its gradient finite."""
    slow = slow.to(torch.promote_types(slow.dtype, torch.float32))
    differences = (slow[:, lag:] - slow[:, :-lag])[valid[:, lag:] & valid[:, :-lag]]
    return (differences.square().sum(-1) + 1e-8).sqrt()
