"""A convolutional stem under post-norm Transformer layers."""

from torch import Tensor, nn

from auricle.nn.attention import SelfAttention
from auricle.nn.classifiers.parts import HEADS, PostNormLayer, Stem, padding_of, time_mean


class ConvTransformer(nn.Module):
    def __init__(self, features: int, classes: int, layers: int, width: int, inner: int) -> None:
        super().__init__()
        self.stem = Stem(features, width)
        self.layers = nn.ModuleList(
            PostNormLayer(width, inner, SelfAttention(width, HEADS)) for _ in range(layers)
        )
        self.classifier = nn.Linear(width, classes)

    def forward(self, x: Tensor, padding: Tensor | None = None) -> Tensor:
        x, absent = self.stem(x, padding_of(x, padding))
        for layer in self.layers:
            x = layer(x, absent)
        logits: Tensor = self.classifier(time_mean(x, absent))
        return logits
