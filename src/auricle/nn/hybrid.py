"""The recogniser of the Disentangled-Transformer paper: a Transformer with CTC and attention.

Token 0 is CTC's blank. The decoder uses it to start and to end a text.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from auricle.nn.disentangle import DisentangledLayer, slowness_penalty
from auricle.nn.positions import Sinusoidal

BLANK = 0
SUBSAMPLING = 4
"""The frames of features in one frame of the encoder."""
_IGNORED = -1


@dataclass(frozen=True)
class HybridSize:
    """The sizes of a `HybridRecogniser`. `layers` and `feed_forward` are the encoder's."""

    width: int
    layers: int
    feed_forward: int
    decoder_layers: int
    decoder_feed_forward: int
    channels: int
    """The channels of the two convolutions that subsample."""
    heads: int = 4
    dropout: float = 0.1
    bands: int = 80


PAPER = HybridSize(256, 18, 1024, 6, 2048, 256)
SMALL = HybridSize(144, 6, 576, 2, 576, 32)


class Encoded(NamedTuple):
    """The encoder's output for a batch, with what each layer took and attended to."""

    states: Tensor
    """The last layer's normalised output, (batch, time / 4, width)."""
    padding: Tensor
    """(batch, time / 4), true on padding."""
    heads: list[Tensor]
    """Each layer's heads, (batch, heads, time / 4, width / heads). The last is the slow one."""
    inputs: list[Tensor]
    """Each layer's input, (batch, time / 4, width)."""


class Losses(NamedTuple):
    """The three losses, each summed over an utterance and averaged over the batch."""

    ctc: Tensor
    attention: Tensor
    penalty: Tensor

    def total(self, ctc_weight: float = 0.3) -> Tensor:
        """The weighted sum that is trained on, the paper's Eq. 4."""
        return ctc_weight * self.ctc + (1 - ctc_weight) * self.attention + self.penalty


class HybridRecogniser(nn.Module):
    """An encoder of `DisentangledLayer`s under both CTC and an attention decoder.

    `constrained` lists the layers, from 0, whose last head is penalised; by default all. `penalty`
    is the weight of `slowness_penalty`.
    """

    def __init__(
        self,
        tokens: int,
        size: HybridSize = SMALL,
        constrained: Sequence[int] | None = None,
        penalty: float = 0.1,
    ) -> None:
        super().__init__()
        self.constrained = tuple(range(size.layers) if constrained is None else constrained)
        if not set(self.constrained) <= set(range(size.layers)):
            raise ValueError(f"constrained layers must be from 0 to {size.layers - 1}")
        self.size, self.penalty = size, penalty
        self.subsample = nn.ModuleList(
            nn.Conv2d(inputs, size.channels, 3, 2, 1) for inputs in (1, size.channels)
        )
        self.project = nn.Linear(size.channels * -(-size.bands // SUBSAMPLING), size.width)
        self.positions = Sinusoidal(size.heads, size.width)
        self.layers = nn.ModuleList(
            DisentangledLayer(size.width, size.heads, size.feed_forward, size.dropout)
            for _ in range(size.layers)
        )
        self.norm = nn.LayerNorm(size.width)
        self.ctc = nn.Linear(size.width, tokens)
        self.embedding = nn.Embedding(tokens, size.width)
        self.decoder = nn.ModuleList(
            nn.TransformerDecoderLayer(
                size.width,
                size.heads,
                size.decoder_feed_forward,
                size.dropout,
                batch_first=True,
                norm_first=True,
            )
            for _ in range(size.decoder_layers)
        )
        self.output = nn.Sequential(nn.LayerNorm(size.width), nn.Linear(size.width, tokens))

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Give CTC's log-probabilities and the last constrained layer's slow head.

        They are (batch, time / 4, tokens) and (batch, time / 4, width / heads), for (batch, time,
        bands) features.
        """
        encoded = self.encode(features)
        heads = encoded.heads[max(self.constrained, default=-1)]
        return self.ctc_scores(encoded.states), heads[:, -1]

    def encode(self, features: Tensor, padding: Tensor | None = None) -> Encoded:
        """Encode (batch, time, bands) features. `padding` is (batch, time), true on padding."""
        if padding is None:
            padding = torch.zeros_like(features[..., 0], dtype=torch.bool)
        x = features[:, None]
        for convolution in self.subsample:
            x = x.masked_fill(padding[:, None, :, None], 0)
            x = convolution(x.contiguous(memory_format=torch.channels_last)).relu()
            padding = padding[:, ::2]
        # Not scaled by the root of the width, as ESPnet does: that drowns the positions at first.
        x = self.positions.embed(self.project(x.permute(0, 2, 3, 1).flatten(2)))
        heads, inputs = [], []
        for layer in self.layers:
            assert isinstance(layer, DisentangledLayer)
            inputs.append(x)
            heads.append(layer.heads(x, padding))
            x = layer.merged(x, heads[-1])
        return Encoded(self.norm(x), padding, heads, inputs)

    def ctc_scores(self, states: Tensor) -> Tensor:
        """Turn (..., width) encoder states into CTC's (..., tokens) log-probabilities."""
        return functional.log_softmax(self.ctc(states), -1)

    def decode(self, previous: Tensor, states: Tensor, padding: Tensor | None = None) -> Tensor:
        """The (batch, length, tokens) logits of what follows each of the `previous` tokens."""
        x = self.positions.embed(self.embedding(previous))
        future = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).triu(1)
        for layer in self.decoder:
            x = layer(x, states, tgt_mask=future, memory_key_padding_mask=padding)
        logits: Tensor = self.output(x)
        return logits

    def losses(self, encoded: Encoded, texts: Sequence[Tensor], smoothing: float = 0.1) -> Losses:
        """Compute a batch's losses. `texts` holds each utterance's tokens, none of which is 0."""
        states, padding = encoded.states, encoded.padding
        ctc = functional.ctc_loss(
            self.ctc_scores(states).transpose(0, 1),
            torch.cat(list(texts)),
            (~padding).sum(1),
            torch.tensor([len(text) for text in texts]),
            reduction="sum",
            zero_infinity=True,
        )
        previous = pad_sequence([functional.pad(text, (1, 0)) for text in texts], True, BLANK)
        following = pad_sequence([functional.pad(text, (0, 1)) for text in texts], True, _IGNORED)
        attention = functional.cross_entropy(
            self.decode(previous, states, padding).flatten(0, 1),
            following.flatten(),
            ignore_index=_IGNORED,
            reduction="sum",
            label_smoothing=smoothing,
        )
        slow = [encoded.heads[layer][:, -1] for layer in self.constrained]
        penalty = slowness_penalty(slow, padding, weight=self.penalty) if slow else ctc * 0
        return Losses(ctc / len(texts), attention / len(texts), penalty)
