"""A convolutional stem under post-norm Transformer layers."""

from auricle.nn.attention import SelfAttention
from auricle.nn.classifiers.parts import HEADS, PostNormLayer, StemClassifier


class ConvTransformer(StemClassifier):
    """A classifier with `layers` Transformer layers, whose feed-forward parts are `inner` wide."""

    def __init__(self, features: int, classes: int, layers: int, width: int, inner: int) -> None:
        made = (PostNormLayer(width, inner, SelfAttention(width, HEADS)) for _ in range(layers))
        super().__init__(features, classes, width, made)
