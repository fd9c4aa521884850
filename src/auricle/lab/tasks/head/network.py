"""A LAYA head over the summaries of a frozen encoder's layers."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from auricle.nn.classifiers.parts import Dropout
from auricle.nn.laya import LayaHead


@dataclass(frozen=True)
class HeadConfig:
    """The width of LAYA's adapters, the temperature of its softmax, and the input's dropout."""

    width: PositiveInt = 32
    temperature: PositiveFloat = 10.0
    dropout: NonNegativeFloat = 0.3


class HeadNetwork(nn.Module):
    """From (batch, layers, inputs) to each layer's share of each logit, (batch, layers, classes).

    The classifier's bias stays zero, so that the shares are all of the logit.
    """

    mean: Tensor
    deviation: Tensor
    sharpness: Tensor

    def __init__(self, config: HeadConfig, layers: int, inputs: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(layers, inputs))
        self.register_buffer("deviation", torch.ones(layers, inputs))
        self.register_buffer("sharpness", torch.ones(1))
        self.dropout = Dropout(config.dropout)
        self.head = LayaHead(
            [inputs] * layers, classes, config.width, temperature=config.temperature
        )
        self.head.classifier.bias.requires_grad_(False).zero_()

    def forward(self, summaries: Tensor) -> Tensor:
        """Each layer's share of each logit. Their sum over the layers is the logits."""
        layers = self.dropout((summaries - self.mean) / self.deviation).unbind(1)
        return self.head.explain(layers).shares * self.sharpness
