"""The Transformer enhancer on which LearnLin was proposed (arXiv 2506.06697).

The paper gives the heads and their width. The other sizes, and the optimiser, follow DeepXi's
MHANet, on which we assume that it builds.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.nn.attention import SelfAttention
from auricle.nn.enhancement import BINS, HOP, TARGETS, Target, istft, power, stft
from auricle.nn.positions import Positions, create


@dataclass(frozen=True)
class EnhancerSize:
    """The sizes of an `Enhancer`. The defaults are those of `PAPER`."""

    width: int = 256
    heads: int = 8
    layers: int = 4
    feed_forward: int = 1024


PAPER = EnhancerSize()


class EnhancerLayer(nn.Module):
    """A post-norm Transformer layer without dropout, whose attention a position scheme runs."""

    def __init__(self, size: EnhancerSize) -> None:
        super().__init__()
        self.attention = SelfAttention(size.width, size.heads, projection_bias=False)
        self.attention_norm = nn.LayerNorm(size.width)
        self.feed_forward = nn.Sequential(
            nn.Linear(size.width, size.feed_forward),
            nn.ReLU(),
            nn.Linear(size.feed_forward, size.width),
        )
        self.feed_forward_norm = nn.LayerNorm(size.width)

    def forward(self, x: Tensor, positions: Positions, number: int) -> Tensor:
        """Transform (batch, frames, width) as the model's layer `number`, counted from 0."""
        heads = positions.attend(*self.attention.project(x), layer=number)
        x = self.attention_norm(x + self.attention.merge(heads))
        output: Tensor = self.feed_forward_norm(x + self.feed_forward(x))
        return output


class Enhancer(nn.Module):
    """A Transformer that predicts one of `TARGETS` from noisy magnitude spectra.

    The position scheme is made last, so that under one seed all schemes share the other weights.
    """

    def __init__(
        self,
        positions: str | Positions = "learnlin",
        target: str | Target = "irm",
        size: EnhancerSize = PAPER,
        *,
        causal: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(target, str) and target not in TARGETS:
            raise ValueError(f"unknown target {target!r}; choose from {', '.join(TARGETS)}")
        self.target = TARGETS[target] if isinstance(target, str) else target
        self.input = nn.Sequential(
            nn.Linear(BINS, size.width, bias=False), nn.LayerNorm(size.width), nn.ReLU()
        )
        self.layers = nn.ModuleList(EnhancerLayer(size) for _ in range(size.layers))
        self.output = nn.Linear(size.width, self.target.outputs)
        if isinstance(positions, str):
            positions = create(positions, size.heads, size.width, size.layers, causal=causal)
        elif causal and not positions.causal:
            raise ValueError("a causal enhancer needs a position scheme made with causal=True")
        self.positions = positions

    def forward(self, magnitudes: Tensor) -> Tensor:
        """Turn (batch, frames, 257) magnitudes into (batch, frames, the target's outputs)."""
        x = self.positions.embed(self.input(magnitudes))
        for number, layer in enumerate(self.layers):
            x = layer(x, self.positions, number)
        return self.target.activation(self.output(x))

    def loss(self, speech: Tensor, noise: Tensor) -> Tensor:
        """The mean squared error on the target, for (batch, samples) that are mixed here."""
        wanted, unwanted = stft(speech), stft(noise)
        output = self(power(wanted + unwanted).sqrt())
        return functional.mse_loss(output, self.target.value(wanted, unwanted))

    @torch.no_grad()
    def enhance(self, noisy: Tensor, chunk: int | None = None, *, overlap: bool = False) -> Tensor:
        """Clean (samples) or (batch, samples) at 16 kHz: whole, or `chunk` samples at a time.

        Positions restart in each chunk. With `overlap` each starts halfway through the last.
        """
        spectra = stft(noisy if noisy.ndim > 1 else noisy[None])
        magnitudes = power(spectra).sqrt()
        if chunk is None:
            output = self(magnitudes)
        elif chunk < HOP:
            raise ValueError(f"chunk counts samples, and must be at least {HOP}; not {chunk}")
        else:
            output = self._chunked(magnitudes, -(-chunk // HOP) + 1, overlap)
        return istft(self.target.estimate(output, spectra), noisy.shape[-1]).reshape(noisy.shape)

    def _chunked(self, magnitudes: Tensor, size: int, overlap: bool) -> Tensor:
        """Run on `size` frames at a time, and blend any overlap with triangular weights."""
        batch, frames, _ = magnitudes.shape
        step, rising = size // 2 if overlap else size, torch.arange(1, size + 1).to(magnitudes)
        triangle = torch.minimum(rising, rising.flip(0))[:, None]
        total = magnitudes.new_zeros(batch, frames, self.target.outputs)
        weight = magnitudes.new_zeros(frames, 1)
        for start in range(0, max(frames - size, 0) + step, step):
            output = self(magnitudes[:, start : start + size])
            total[:, start : start + size] += output * triangle[: output.shape[1]]
            weight[start : start + size] += triangle[: output.shape[1]]
        return total / weight


def paper_optimiser(
    model: nn.Module, warmup: int = 40_000, peak: float = (256 * 40_000) ** -0.5
) -> tuple[torch.optim.Adam, torch.optim.lr_scheduler.LambdaLR]:
    """Adam, and a schedule that rises to `peak` in `warmup` steps and falls as 1 / sqrt(step).

    The caller is to clip each gradient to +-1.
    """
    optimiser = torch.optim.Adam(model.parameters(), peak, (0.9, 0.98), 1e-9, foreach=True)
    return optimiser, torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((warmup / (step + 1)) ** 0.5, (step + 1) / warmup)
    )
