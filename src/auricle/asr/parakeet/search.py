"""Beam search for a token-and-duration transducer (TDT). With one beam it is greedy search.

A step gives a token or the blank, and the number of frames to move on by. Only hypotheses that
stand on the same frame have explained the same sound, so those compete with each other.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from auricle.asr.parakeet.config import ParakeetConfig
from auricle.asr.vocabulary import NO_MATCH, Bias, Match
from auricle.base.arrays import Floats, Ints
from auricle.errors import ModelError

Step = Callable[[Ints, Floats, Floats], Sequence[Floats]]
"""From each row's last token, state and frame to the log-probabilities of the tokens and of the
durations, and the state after that last token."""

# A hypothesis that is this many nats behind one that has come as far is dropped.
_BEAM_WIDTH = 6.0


class Token(NamedTuple):
    """One token of a text, and where in the encoder's frames it was said."""

    id: int
    frame: int
    duration: int
    logprob: float


@dataclass(frozen=True)
class SearchRules:
    """Which tokens the search may give and which it favours, and the number of beams."""

    config: ParakeetConfig
    suppressed: Ints
    beams: int = 1
    bias: Bias | None = None
    blank_penalty: float = 0.0


@dataclass(frozen=True)
class _Hypothesis:
    state: Floats
    """The prediction network's, before it read the `last` token."""
    last: int
    frame: int = 0
    symbols: int = 0
    """The tokens that it has given on this frame."""
    tokens: tuple[Token, ...] = ()
    text_hash: int = 0
    score: float = 0.0
    match: Match = NO_MATCH


class _Beam:
    """The state of one input's search."""

    def __init__(self, frames: Floats, rules: SearchRules) -> None:
        self.frames, self._rules, config = frames, rules, rules.config
        state = np.zeros(2 * config.decoder_layers * config.decoder_width, np.float32)
        self._waiting: dict[tuple[int, int], _Hypothesis] = {}
        self._add(_Hypothesis(state, config.blank))

    def take(self) -> list[_Hypothesis]:
        """Remove and return the best of those on the earliest frame. Empty at the end."""
        if not self._waiting:
            raise ModelError("the model gives NaN; its weights are damaged")
        if (frame := min(frame for frame, _ in self._waiting)) == len(self.frames):
            return []
        floor = max(found.score for found in self._waiting.values()) - _BEAM_WIDTH
        # Those with the fewest tokens on the frame go first, so that a text comes up only once.
        due = [found for found in self._waiting.values() if found.frame == frame]
        fewest = min(found.symbols for found in due)
        due = [self._waiting.pop((frame, x.text_hash)) for x in due if x.symbols == fewest]
        due.sort(key=lambda found: -found.score)
        return [found for found in due[: self._rules.beams] if found.score >= floor] or self.take()

    def extend(self, parent: _Hypothesis, tokens: Floats, durations: Floats, state: Floats) -> None:
        """Add the likeliest ways on from `parent`, given the outputs of its step."""
        rules, blank = self._rules, self._rules.config.blank
        scores = tokens + rules.bias.bonuses(parent.match, tokens) if rules.bias else tokens.copy()
        scores[blank], scores[rules.suppressed] = tokens[blank] - rules.blank_penalty, -np.inf
        steps = _best(durations, min(rules.beams, 2))
        for token in _best(scores, rules.beams):
            for step in steps:
                score = parent.score + float(scores[token] + durations[step])
                duration = rules.config.durations[step]
                if token == blank:
                    frame = parent.frame + max(duration, 1)
                    self._add(replace(parent, frame=frame, symbols=0, score=score))
                else:
                    said = Token(token, parent.frame, duration, float(tokens[token]))
                    self._add(self._with_token(parent, said, state, score))

    def best(self) -> tuple[Token, ...]:
        """The tokens of the best hypothesis, once all have reached the end."""
        bias = self._rules.bias
        ended = self._waiting.values()
        return max(ended, key=lambda x: x.score + (bias.at_end(x.match) if bias else 0)).tokens

    def _with_token(
        self, parent: _Hypothesis, token: Token, state: Floats, score: float
    ) -> _Hypothesis:
        bias, full = self._rules.bias, parent.symbols + 1 >= self._rules.config.max_symbols
        moved = max(token.duration, int(full))
        return _Hypothesis(
            state,
            token.id,
            parent.frame + moved,
            0 if moved else parent.symbols + 1,
            (*parent.tokens, token),
            hash((parent.text_hash, token.id)),
            score,
            bias.after(parent.match, token.id, token.logprob) if bias else NO_MATCH,
        )

    def _add(self, found: _Hypothesis) -> None:
        """Paths with the same text on the same frame are one, and their probabilities add up."""
        if found.frame > len(self.frames):
            found = replace(found, frame=len(self.frames))
        if other := self._waiting.get(key := (found.frame, found.text_hash)):
            better = max(other, found, key=lambda x: x.score)
            found = replace(better, score=float(np.logaddexp(other.score, found.score)))
        self._waiting[key] = found


def search(step: Step, inputs: Sequence[Floats], rules: SearchRules) -> list[tuple[Token, ...]]:
    """The tokens of each input, which is (frames, width). All take their steps together."""
    beams = [_Beam(frames, rules) for frames in inputs]
    while rows := [(beam, found) for beam in beams for found in beam.take()]:
        outputs = step(
            np.array([found.last for _, found in rows], np.int64),
            np.stack([found.state for _, found in rows]),
            np.stack([beam.frames[found.frame] for beam, found in rows]),
        )
        for (beam, found), *own in zip(rows, *outputs, strict=True):
            beam.extend(found, *own)
    return [beam.best() for beam in beams]


def _best(scores: Floats, count: int) -> list[int]:
    """The indices of the highest scores, as far as they are within the beam's width."""
    found, scores = list[int](), scores.copy()
    floor = scores.max() - _BEAM_WIDTH
    while len(found) < count and scores[index := int(scores.argmax())] > floor:
        found.append(index)
        scores[index] = -np.inf
    return found
