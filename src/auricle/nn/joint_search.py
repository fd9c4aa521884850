"""Decoding a hybrid recogniser: greedy CTC, and the joint search of Watanabe et al. 2017."""

from dataclasses import dataclass
from itertools import groupby
from typing import Self

import torch
from torch import Tensor
from torch.nn import functional

from auricle.nn.hybrid import BLANK, HybridRecogniser

# Stands for the logarithm of 0, and stays finite when it is subtracted.
_LOG_ZERO = -1e30


def greedy_ctc(scores: Tensor) -> list[int]:
    """Decode (time, tokens) scores: the best token of each frame, without repeats and blanks."""
    return [token for token, _ in groupby(scores.argmax(-1).tolist()) if token != BLANK]


@dataclass(frozen=True)
class CtcPrefixes:
    """Texts so far, with the log-probability that the first t frames spell exactly each of them."""

    scores: Tensor
    """CTC's log-probabilities, (time, tokens)."""
    last: Tensor
    """(texts,): the last token of each text."""
    on_token: Tensor
    """(texts, time + 1): the log-probability of the paths that end on the last token."""
    on_blank: Tensor
    """(texts, time + 1): that of the paths that end on a blank."""

    @classmethod
    def empty(cls, scores: Tensor) -> Self:
        """Start with the empty text alone, for (time, tokens) log-probabilities."""
        scores = scores.double()
        on_blank = functional.pad(scores[:, BLANK].cumsum(0), (1, 0))[None]
        last = torch.tensor([BLANK], device=scores.device)
        return cls(scores, last, torch.full_like(on_blank, _LOG_ZERO), on_blank)

    def log_probabilities(self, tokens: Tensor) -> Tensor:
        """The log-probability that the utterance starts with a text and each of its next tokens.

        `tokens` and the result are (texts, n). The blank stands for the end of the utterance.
        """
        begun = (self._ready(tokens) + self.scores.T[tokens]).logsumexp(-1)
        whole = torch.logaddexp(self.on_token[:, -1], self.on_blank[:, -1])
        return torch.where(tokens == BLANK, whole[:, None], begun)

    def extended(self, rows: Tensor, tokens: Tensor) -> Self:
        """The prefixes with the indices `rows`, each extended by its one of `tokens`."""
        chosen = type(self)(self.scores, self.last[rows], self.on_token[rows], self.on_blank[rows])
        on_token = _forward_recursion(chosen._ready(tokens[:, None])[:, 0], self.scores.T[tokens])
        on_blank = _forward_recursion(on_token[:, :-1], self.scores[None, :, BLANK])
        return type(self)(self.scores, tokens, on_token, on_blank)

    def _ready(self, tokens: Tensor) -> Tensor:
        """(texts, n, time): the log-probability of the paths after which a token may start.

        A repeated token needs a blank first.
        """
        either = torch.logaddexp(self.on_token, self.on_blank)
        repeats = (tokens == self.last[:, None])[..., None]
        return torch.where(repeats, self.on_blank[:, None], either[:, None])[..., :-1]


@torch.no_grad()
def joint_search(
    model: HybridRecogniser, states: Tensor, beam: int = 20, ctc_weight: float = 0.3
) -> list[int]:
    """The best tokens for one utterance's (time, width) encoder states, with no language model."""
    if beam < 1 or not 0 <= ctc_weight <= 1:
        raise ValueError("the beam must be at least 1, and ctc_weight from 0 to 1")
    prefixes = CtcPrefixes.empty(model.ctc_scores(states))
    texts, decoder_scores = prefixes.last[:, None], states.new_zeros(1)
    best: list[int] = []
    best_score = -torch.inf
    for _ in range(len(states) + 1):
        logits = model.decode(texts, states.expand(len(texts), -1, -1))[:, -1]
        following = decoder_scores[:, None] + logits.log_softmax(-1)
        # CTC scores the decoder's likeliest tokens only; the end is always among them.
        tokens = following[:, 1:].topk(min(2 * beam, logits.shape[1] - 1)).indices + 1
        tokens = functional.pad(tokens, (1, 0), value=BLANK)
        following = following.gather(1, tokens)
        scores = (1 - ctc_weight) * following + ctc_weight * prefixes.log_probabilities(tokens)
        if (ended := scores[:, 0].max().item()) > best_score:
            best, best_score = texts[scores[:, 0].argmax(), 1:].tolist(), ended
        scores[:, 0] = -torch.inf
        top = scores.flatten().topk(min(beam, scores.numel()))
        # A longer text never scores higher, so what is behind the best whole one can go.
        if not len(kept := top.indices[top.values > best_score]):
            break
        rows, chosen = kept // tokens.shape[1], tokens.flatten()[kept]
        texts, decoder_scores = (
            torch.cat([texts[rows], chosen[:, None]], 1),
            following.flatten()[kept],
        )
        prefixes = prefixes.extended(rows, chosen)
    return best


def _forward_recursion(entering: Tensor, scores: Tensor) -> Tensor:
    """Solve r[t + 1] = logaddexp(r[t], entering[t]) + scores[t], from r[0] = log 0, at once."""
    sums = scores.cumsum(-1)
    return functional.pad(
        sums + (entering - sums + scores).logcumsumexp(-1), (1, 0), value=_LOG_ZERO
    )
