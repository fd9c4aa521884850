"""How far compression moves a model's outputs, and how long a query takes."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from auricle.compress.generation import Sample, generate
from auricle.compress.pretrained import Kind, Pretrained

PROMPT_TOKENS = 50
"""The longest prompt of a query that is timed."""
# A masked language model is scored on filling in one token in this many.
_MASK_EVERY = 5
# The divergence, in nats, from which quality counts as collapsed. 0.3 is a perplexity higher by a
# third. The confident outputs of the other kinds of model move less for the same harm.
_COLLAPSE_THRESHOLDS: dict[Kind, float] = {
    "causal": 0.3,
    "masked": 0.3,
    "speech": 0.1,
    "labels": 0.1,
    "features": 0.05,
}


@dataclass(frozen=True)
class Quality:
    """How well a model does on the held-out samples, by itself and against the original."""

    loss: float | None
    """The cross-entropy in nats a token. None for a model that does not predict tokens."""
    divergence: float
    """The mean KL divergence from the original's outputs; for features, the cosine distance."""
    agreement: float | None
    """The share of top-1 predictions that are the original's. None for features."""

    @property
    def perplexity(self) -> float | None:
        """The exponential of the loss, capped so that it does not overflow."""
        return None if self.loss is None else math.exp(min(self.loss, 700))

    def collapsed(self, kind: Kind) -> bool:
        """Whether the divergence is NaN or reaches the threshold for this kind of model."""
        return not self.divergence < _COLLAPSE_THRESHOLDS[kind]


def model_outputs(pretrained: Pretrained, sample: Sample) -> tuple[Tensor, Tensor | None]:
    """Run the model on a sample, for its (outputs, size) logits or features and their targets.

    The targets are (outputs,) token ids, or None for a model that does not predict tokens.
    """
    ids = sample.ids[0]
    if pretrained.kind in ("causal", "speech"):
        logits = pretrained.model(**sample.inputs, use_cache=False)[0]
        return logits[0, sample.prompt_length - 1 : -1], ids[sample.prompt_length :]
    if pretrained.kind == "masked":
        at, masked = slice(1, None, _MASK_EVERY), ids.clone()
        masked[at] = getattr(pretrained.tokenizer, "mask_token_id", None) or 0
        return pretrained.model(**replace(sample, ids=masked[None]).inputs)[0][0, at], ids[at]
    return pretrained.model(**sample.inputs)[0].flatten(0, -2), None


class QualityMeter:
    """Records the model's outputs when it is made, and compares later outputs with those."""

    def __init__(self, pretrained: Pretrained, samples: Sequence[Sample]) -> None:
        self._pretrained, self._samples = pretrained, samples
        self._original = [model_outputs(pretrained, sample) for sample in samples]
        self.before = self._quality([found for found, _ in self._original])

    def quality(self) -> Quality:
        """Run the model, with the tables that it has now, and score it against the record."""
        return self._quality(
            [model_outputs(self._pretrained, sample)[0] for sample in self._samples]
        )

    def _quality(self, found: list[Tensor]) -> Quality:
        losses, divergences, same = [], [], []
        for new, (old, targets) in zip(found, self._original, strict=True):
            if self._pretrained.kind == "features":
                divergences.append(1 - torch.cosine_similarity(old, new))
                continue
            if old.shape[1] == 1:  # A score, read as the logit of "yes".
                old, new = (torch.nn.functional.pad(x, (1, 0)) for x in (old, new))
            old, new = old.log_softmax(1), new.log_softmax(1)
            divergences.append((old.exp() * (old - new)).sum(1))
            same.append(old.argmax(1) == new.argmax(1))
            if targets is not None:
                losses.append(-new.gather(1, targets[:, None]))
        loss, divergence, agreement = (
            float(torch.cat(x).float().mean().nan_to_num(math.inf)) if x else None
            for x in (losses, divergences, same)
        )
        return Quality(loss, max(divergence or 0.0, 0.0), agreement)


def query_seconds(pretrained: Pretrained, sample: Sample, new: int) -> float:
    """Time one query: the sample's start as a prompt, and `new` tokens if the model generates."""
    new = min(new, pretrained.max_positions // 2)
    prompt = replace(
        sample, ids=sample.ids[:, : min(PROMPT_TOKENS, pretrained.max_positions - new)]
    )
    start = time.perf_counter()
    if pretrained.kind in ("causal", "speech"):
        generate(pretrained, prompt, new)
    else:
        with torch.no_grad():
            pretrained.model(**prompt.inputs)
    return time.perf_counter() - start
