"""The three speech classifiers on which HRF was proposed (arXiv 2411.09339).

Each takes features (batch, time, 78) and a `padding` mask, and gives logits. The paper does not
give their sizes; ours match its ranges of weights.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from auricle.nn import hrf
from auricle.nn.classifiers.conformer import Conformer
from auricle.nn.classifiers.conv_transformer import ConvTransformer
from auricle.nn.classifiers.speechformer import SpeechFormer

__all__ = ["Conformer", "ConvTransformer", "Cost", "SpeechFormer", "cost", "create", "widen"]

FEATURES = 78
"""The values in a frame: 26 log-mel bands with two deltas."""
MODELS: dict[str, Callable[..., nn.Module]] = {
    "conv-transformer": ConvTransformer,
    "conformer": Conformer,
    "speechformer": SpeechFormer,
}
# Layers, width and feed-forward width.
SIZES = {
    "original": {
        "conv-transformer": (8, 80, 320),
        "conformer": (4, 80, 320),
        "speechformer": ((2, 2, 4, 4), 80, 40),
    },
    "lightweight": {
        "conv-transformer": (1, 16, 4),
        "conformer": (1, 16, 4),
        "speechformer": ((1, 1, 1, 1), 16, 4),
    },
}
# The layers that each of the paper's placements expands, as patterns for `hrf.expand`.
PLACEMENTS = {
    "ffn1": ["*.feed_forward.first"],
    "ffn2": ["*.feed_forward.second"],
    "ffn-m1": ["*.macaron.first"],
    "ffn-m2": ["*.macaron.second"],
    "qkv": ["*.attention.query", "*.attention.key", "*.attention.value"],
    "project": ["*.attention.output"],
    "cls": ["classifier"],
}


class Cost(NamedTuple):
    """A model's number of weights, and its arithmetic."""

    parameters: int
    flops: int
    """The operations in the products and convolutions for one clip; a multiply-add is two."""


def create(
    name: str, classes: int, size: str = "lightweight", features: int = FEATURES
) -> nn.Module:
    """Make one of `MODELS` in one of `SIZES`, with random weights."""
    if name not in MODELS or size not in SIZES:
        raise ValueError(f"choose one of {', '.join(MODELS)}, and a size of {' or '.join(SIZES)}")
    return MODELS[name](features, classes, *SIZES[size][name])


def widen(
    model: nn.Module,
    placements: str | Iterable[str] = "ffn2",
    ratio: int = 8,
    depth: int = 1,
    *,
    activation: hrf.Activation | None = None,
) -> nn.Module:
    """Expand the layers of some `PLACEMENTS`, or of "all", in every block. `hrf.fold` undoes it."""
    names = [placements] if isinstance(placements, str) else list(placements)
    own = [name for name in PLACEMENTS if isinstance(model, Conformer) or "-m" not in name]
    if unknown := [name for name in names if name not in (*own, "all")]:
        raise ValueError(f"no placement {unknown[0]!r} here; choose from {', '.join(own)} and all")
    patterns = [x for name in (own if "all" in names else names) for x in PLACEMENTS[name]]
    return hrf.expand(model, patterns, ratio, depth, activation=activation)


def cost(model: nn.Module, frames: int = 300, features: int = FEATURES) -> Cost:
    """Count a model's weights, and its operations on one clip of `frames` frames."""
    training, weights = model.training, list(model.parameters())
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        model.eval()(weights[0].new_zeros(1, frames, features))
    model.train(training)
    return Cost(sum(weight.numel() for weight in weights), counter.get_total_flops())
