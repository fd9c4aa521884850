"""The networks under the heads. Each gives a (batch, width) summary of each of its layers."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import torch
from torch import Tensor, nn

from auricle.lab.studies.laya.plan import Benchmark


class Dense(nn.Module):
    """Blocks of a linear layer, layer norm and GELU, over (batch, inputs)."""

    def __init__(self, inputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(m, n), nn.LayerNorm(n), nn.GELU())
            for m, n in pairwise([inputs, *widths])
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        """The output of each block."""
        return list(accumulate(self.blocks, lambda x, block: block(x), initial=x))[1:]


class Convolutional(nn.Module):
    """Stages of two convolutions and a pooling, over (batch, height, width, 3) images."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(*_convolution(m, n), *_convolution(n, n), nn.MaxPool2d(2))
            for m, n in pairwise([3, *widths])
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        """The spatial mean of each stage's output."""
        maps = accumulate(self.stages, lambda x, stage: stage(x), initial=x.permute(0, 3, 1, 2))
        return [x.mean((2, 3)) for x in list(maps)[1:]]


class Words(nn.Module):
    """Dense blocks over the mean embedding of (batch, words) word numbers, where 0 is padding."""

    def __init__(self, words: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.table = nn.EmbeddingBag(words, widths[0], mode="sum")
        nn.init.uniform_(self.table.weight, -0.05, 0.05)
        self.dense = Dense(widths[0], widths[1:])

    def forward(self, x: Tensor) -> list[Tensor]:
        """The mean embedding, and the output of each block."""
        present = (x > 0).float()
        mean = self.table(x, per_sample_weights=present / present.sum(1, keepdim=True).clamp(min=1))
        return [mean, *self.dense(mean)]


class Frozen(nn.Module):
    """Stands for a frozen network, whose (batch, layers, width) outputs were computed before."""

    def forward(self, x: Tensor) -> list[Tensor]:
        """The layers one by one."""
        return list(torch.unbind(x, 1))


def create(name: str, benchmark: Benchmark, inputs: Tensor) -> nn.Module:
    """A new backbone for the benchmark of that name, whose training examples are `inputs`."""
    if name == "cifar-10":
        return Convolutional(benchmark.widths)
    if name == "imdb":
        return Words(benchmark.size, benchmark.widths)
    return Dense(inputs.shape[1], benchmark.widths) if benchmark.widths else Frozen()


def _convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.GELU(),
    ]
