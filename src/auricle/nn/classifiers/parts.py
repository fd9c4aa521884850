"""What the three classifiers share. `padding` is (batch, time), true after a clip's end."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.nn.attention import SelfAttention
from auricle.nn.positions import Sinusoidal

HEADS, DROPOUT = 4, 0.1


class Dropout(nn.Dropout):
    """Takes four decisions from each random number, as drawing them is slow on a CPU."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.p:
            return x
        bits = torch.empty((x.numel() + 3) // 4, dtype=torch.int64, device=x.device)
        draws = bits.random_(-(2**63), None).view(torch.int16)[: x.numel()].view(x.shape)
        kept = draws.to(x.dtype).ge_((self.p - 0.5) * 2**16)
        return x * kept.div_(1 - self.p)


class Stem(nn.Module):
    """Three convolutions that keep every fourth frame, then sinusoidal positions."""

    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(
            nn.Conv1d(inputs, width, 3, stride, padding=1)
            for inputs, stride in ((features, 1), (width, 2), (width, 2))
        )
        self.positions = Sinusoidal(HEADS, width)

    def forward(self, x: Tensor, padding: Tensor) -> tuple[Tensor, Tensor]:
        for number, convolution in enumerate(self.convolutions):
            assert isinstance(convolution, nn.Conv1d)
            x = convolved(convolution, zeroed(x, padding)).relu()
            padding = padding[:, ::2] if number else padding
        return self.positions.embed(x), padding


class StemClassifier(nn.Module):
    """The stem, layers that take frames and their padding, a mean over time, and a classifier."""

    def __init__(
        self, features: int, classes: int, width: int, layers: Iterable[nn.Module]
    ) -> None:
        super().__init__()
        self.stem, self.layers = Stem(features, width), nn.ModuleList(layers)
        self.classifier = nn.Linear(width, classes)

    def forward(self, x: Tensor, padding: Tensor | None = None) -> Tensor:
        x, absent = self.stem(x, padding_of(x, padding))
        for layer in self.layers:
            x = layer(x, absent)
        logits: Tensor = self.classifier(time_mean(x, absent))
        return logits


class FeedForward(nn.Module):
    def __init__(self, width: int, inner: int, activation: nn.Module) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(width, inner), nn.Linear(inner, width)
        self.activation, self.dropout = activation, Dropout(DROPOUT)

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.dropout(self.second(self.dropout(self.activation(self.first(x)))))
        return output


class PostNormLayer(nn.Module):
    def __init__(self, width: int, inner: int, attention: SelfAttention) -> None:
        super().__init__()
        self.attention, self.attention_norm = attention, nn.LayerNorm(width)
        self.feed_forward = FeedForward(width, inner, nn.ReLU())
        self.feed_forward_norm, self.dropout = nn.LayerNorm(width), Dropout(DROPOUT)

    def forward(self, x: Tensor, padding: Tensor, attended: Tensor | None = None) -> Tensor:
        """Attention reads `attended` if it is given; the residual is `x` in any case."""
        attention = self.attention(x if attended is None else attended, padding)
        x = self.attention_norm(x + self.dropout(attention))
        output: Tensor = self.feed_forward_norm(x + self.feed_forward(x))
        return output


def padding_of(x: Tensor, padding: Tensor | None) -> Tensor:
    if x.ndim != 3 or (padding is not None and padding.shape != x.shape[:2]):
        raise ValueError("features must be (batch, time, features), and padding (batch, time)")
    return torch.zeros_like(x[..., 0], dtype=torch.bool) if padding is None else padding


def zeroed(x: Tensor, padding: Tensor) -> Tensor:
    return x * (~padding[..., None]).to(x.dtype)


def convolved(layer: nn.Conv1d, x: Tensor) -> Tensor:
    """`layer` over (batch, time, channels), which as an image needs no transposed copies."""
    stride, margin = (1, *layer.stride), (0, layer.kernel_size[0] // 2)
    image, weight = x[:, None].permute(0, 3, 1, 2), layer.weight[:, :, None]
    image = functional.conv2d(image, weight, layer.bias, stride, margin, groups=layer.groups)
    return image.permute(0, 2, 3, 1).squeeze(1)


def time_mean(x: Tensor, padding: Tensor) -> Tensor:
    return zeroed(x, padding).sum(1) / (~padding).sum(1, keepdim=True).clamp(min=1)
