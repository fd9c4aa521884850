"""The layers that the three classifiers share. `padding` is (batch, time), true on padding."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.nn.attention import SelfAttention
from auricle.nn.positions import Sinusoidal

HEADS, DROPOUT = 4, 0.1


class Dropout(nn.Dropout):
    """Dropout that takes four decisions from each random number, as drawing is slow on a CPU."""

    def forward(self, x: Tensor) -> Tensor:
        """In training, zero each value with probability `p` and scale up the others."""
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
        """Turn (batch, time, features) into (batch, time / 4, width), with its padding mask."""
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
        """Turn (batch, time, features) into (batch, classes) logits."""
        x, mask = self.stem(x, padding_of(x, padding))
        for layer in self.layers:
            x = layer(x, mask)
        logits: Tensor = self.classifier(time_mean(x, mask))
        return logits


class FeedForward(nn.Module):
    """Two linear layers, `inner` wide between them, with dropout after each."""

    def __init__(self, width: int, inner: int, activation: nn.Module) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(width, inner), nn.Linear(inner, width)
        self.activation, self.dropout = activation, Dropout(DROPOUT)

    def forward(self, x: Tensor) -> Tensor:
        """Transform each frame of (..., width) by itself, which gives the same shape."""
        output: Tensor = self.dropout(self.second(self.dropout(self.activation(self.first(x)))))
        return output


class PostNormLayer(nn.Module):
    """A Transformer encoder layer that normalises after each residual sum."""

    def __init__(self, width: int, inner: int, attention: SelfAttention) -> None:
        super().__init__()
        self.attention, self.attention_norm = attention, nn.LayerNorm(width)
        self.feed_forward = FeedForward(width, inner, nn.ReLU())
        self.feed_forward_norm, self.dropout = nn.LayerNorm(width), Dropout(DROPOUT)

    def forward(self, x: Tensor, padding: Tensor, attended: Tensor | None = None) -> Tensor:
        """Transform (batch, time, width). Attention reads `attended` in place of `x` if given."""
        attention = self.attention(x if attended is None else attended, padding)
        x = self.attention_norm(x + self.dropout(attention))
        output: Tensor = self.feed_forward_norm(x + self.feed_forward(x))
        return output


def padding_of(x: Tensor, padding: Tensor | None) -> Tensor:
    """Check the shapes, and return the mask, or one without any padding if there is none."""
    if x.ndim != 3 or (padding is not None and padding.shape != x.shape[:2]):
        raise ValueError("features must be (batch, time, features), and padding (batch, time)")
    return torch.zeros_like(x[..., 0], dtype=torch.bool) if padding is None else padding


def zeroed(x: Tensor, padding: Tensor) -> Tensor:
    """The (batch, time, width) frames with zeros on the padding."""
    return x * (~padding[..., None]).to(x.dtype)


def convolved(layer: nn.Conv1d, x: Tensor) -> Tensor:
    """Apply `layer` to (batch, time, channels), as an image, which needs no transposed copies."""
    stride, margin = (1, *layer.stride), (0, layer.kernel_size[0] // 2)
    image, weight = x[:, None].permute(0, 3, 1, 2), layer.weight[:, :, None]
    image = functional.conv2d(image, weight, layer.bias, stride, margin, groups=layer.groups)
    return image.permute(0, 2, 3, 1).squeeze(1)


def time_mean(x: Tensor, padding: Tensor) -> Tensor:
    """Average (batch, time, width) over the frames that are not padding, to (batch, width)."""
    return zeroed(x, padding).sum(1) / (~padding).sum(1, keepdim=True).clamp(min=1)
