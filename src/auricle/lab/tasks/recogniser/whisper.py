"""A pretrained Whisper whose encoder is made of `DisentangledLayer`s, to be fine-tuned in English.

It reads `features_of` a clip without padding it to 30 s, which costs a third as much.
"""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.parametrize import register_parametrization
from torch.nn.utils.rnn import pad_sequence

from auricle.compress.pretrained import Pretrained
from auricle.nn.attention import SelfAttention
from auricle.nn.disentangle import DisentangledLayer, slowness_penalty
from auricle.nn.hybrid import Encoded

_PROMPT = ("<|startoftranscript|>", "<|en|>", "<|transcribe|>", "<|notimestamps|>")
_IGNORED = -100
# Its frames are 20 ms apart and the paper's 40 ms, so the lags are doubled and the weight halved.
_STRIDE, _LAGS = 2, (2, 10)
# Decoding stops at a token for so many frames, which is faster than anyone speaks.
_FRAMES_A_TOKEN = 6
_LOOP = re.compile(r"(.{3,}?)\1{3}.*|(.{12,}?)\2{2}.*")


class SlowHeadWhisper(nn.Module):
    """`penalty` is the paper's weight, on the last head of the layers that are `constrained`.

    With `bfloat16`, products are taken in that type, while the weights stay whole.
    """

    def __init__(
        self, model: str, constrained: Sequence[int], penalty: float, *, bfloat16: bool = False
    ) -> None:
        super().__init__()
        whisper = Pretrained.open(model)
        assert whisper.tokenizer is not None
        self.constrained, self.penalty, self._tokenizer = constrained, penalty, whisper.tokenizer
        self._prompt = torch.tensor(self._tokenizer.convert_tokens_to_ids(list(_PROMPT)))
        whisper.model.set_attn_implementation("eager")  # The fused kind is slow for one token.
        self.encoder, self.decoder = whisper.model.model.encoder, whisper.model.model.decoder
        self.layers = nn.ModuleList(map(_converted, self.encoder.layers))
        del self.encoder.layers
        self.requires_grad_()
        for table in (self.encoder.embed_positions, self.decoder.embed_tokens):
            table.requires_grad_(False)
        self._precision = partial(torch.autocast, dtype=torch.bfloat16, enabled=bfloat16)
        output = self.decoder.embed_tokens.weight.to(torch.bfloat16 if bfloat16 else torch.float32)
        self._output = nn.Buffer(output, persistent=False)

    def hasten_last_heads(self, factor: float) -> None:
        """Make Adam's steps so many times larger for the weights of each layer's last head."""
        for attention in (x for x in self.layers.modules() if isinstance(x, SelfAttention)):
            scale = torch.ones_like(attention.query.weight[:, :1])
            scale[-len(scale) // attention.heads :] = factor
            for linear in (attention.query, attention.key, attention.value):
                register_parametrization(linear, "weight", _Scaled(scale))

    def encode(self, features: Tensor, padding: Tensor) -> Encoded:
        """Every second frame of what the layers give, so that frames are 40 ms as the paper's."""
        states, padding, *layers = self._encode(features, padding)
        heads, inputs = ([x[..., ::_STRIDE, :] for x in part] for part in layers)
        return Encoded(states[:, ::_STRIDE], padding[:, ::_STRIDE], heads, inputs)

    def loss(self, features: Tensor, padding: Tensor, texts: Sequence[str]) -> Tensor:
        """The cross-entropy and the penalty, summed over a clip and averaged over the batch."""
        encoded, end = self._encode(features, padding), self._tokenizer.eos_token_id
        spelled = (self._tokenizer.encode(f" {x.lower()}", add_special_tokens=False) for x in texts)
        wanted = pad_sequence([torch.tensor([*ids, end]) for ids in spelled], True, _IGNORED)
        given = torch.cat([self._prompt.expand(len(texts), -1), wanted[:, :-1].clamp(min=0)], 1)
        with self._precision(features.device.type):
            logits = self._decode(given, encoded.states, wanted.shape[1])[0].flatten(0, 1)
            wanted = wanted.flatten().to(logits.device)
            total = functional.cross_entropy(logits, wanted, reduction="sum")
        slow = [encoded.heads[layer][:, -1] for layer in self.constrained]
        if not slow:
            return total / len(texts)
        weight = self.penalty / _STRIDE
        return total / len(texts) + slowness_penalty(
            slow, encoded.padding, weight=weight, lags=_LAGS
        )

    @torch.no_grad()
    def transcribe(self, features: Tensor, padding: Tensor) -> list[str]:
        """Each clip's text, by greedy search."""
        states, end = self._encode(features, padding).states, self._tokenizer.eos_token_id
        tokens, cache = [self._prompt.expand(len(states), -1)], None
        ended = torch.zeros(len(states), 1, dtype=torch.bool)
        with self._precision(features.device.type):
            while len(tokens) < 5 + states.shape[1] // _FRAMES_A_TOKEN and not ended.all():
                logits, cache = self._decode(tokens[-1], states, 1, cache)
                tokens.append(logits.float().max(2).indices.cpu().masked_fill(ended, end))
                ended = tokens[-1] == end
        texts = self._tokenizer.backend_tokenizer.decode_batch(torch.cat(tokens, 1).tolist())
        return [without_loop(text) for text in texts]

    def _encode(self, features: Tensor, padding: Tensor) -> Encoded:
        padding, heads, inputs = padding[:, ::2], [], []
        with self._precision(features.device.type):
            x = functional.gelu(self.encoder.conv1(features.transpose(1, 2) / 3))
            x = functional.gelu(self.encoder.conv2(x)).transpose(1, 2).contiguous()
            x = x + self.encoder.embed_positions.weight[: x.shape[1]]
            for layer in self.layers:
                assert isinstance(layer, DisentangledLayer)
                inputs.append(x)
                found = layer.heads(x, padding)
                heads.append(found.float())
                x = layer.merged(x, found)
        return Encoded(self.encoder.layer_norm(x), padding, heads, inputs)

    def _decode(
        self, ids: Tensor, states: Tensor, last: int, cache: Any = None
    ) -> tuple[Tensor, Any]:
        """The logits after the `last` of the ids, and the keys and values to go on with."""
        # By position, as versions of Transformers name the cache differently.
        hidden, cache = self.decoder(ids.to(states.device), None, states, cache, use_cache=True)[:2]
        logits = functional.linear(hidden[:, -last:].contiguous(), self._output)
        return logits, cache


def without_loop(text: str) -> str:
    """End a text where a word comes four times running, or a phrase three times.

    One such loop can add more errors than the effects that a study looks for.
    """
    return _LOOP.sub(r"\1\2", text)


class _Scaled(nn.Module):
    """A weight that is stored divided by `scale`."""

    def __init__(self, scale: Tensor) -> None:
        super().__init__()
        self.scale = nn.Buffer(scale)

    def forward(self, stored: Tensor) -> Tensor:
        return stored * self.scale

    def right_inverse(self, weight: Tensor) -> Tensor:
        return weight / self.scale


def _converted(original: Any) -> DisentangledLayer:
    """One of Transformers' encoder layers, with the same weights and the same output."""
    given, width = original.self_attn, original.embed_dim
    layer = DisentangledLayer(width, given.num_heads, original.fc1.out_features, dropout=0.0)
    own, layer.attention_norm = layer.attention, original.self_attn_layer_norm
    own.query, own.key, own.value, own.output = (
        given.q_proj,
        given.k_proj,
        given.v_proj,
        given.out_proj,
    )
    layer.feed_forward = nn.Sequential(
        original.final_layer_norm, original.fc1, nn.GELU(), original.fc2
    )
    return layer
