"""Beam search over a batch of windows. With one beam it is greedy search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from auricle.asr.whisper.model import Decoder
from auricle.base.arrays import Floats, Ints, log_softmax
from auricle.errors import ModelError

_LOOP_TOKENS, _LOOP_REPEATS, _LONGEST_CYCLE = 24, 3, 64


@dataclass(frozen=True)
class Rules:
    """What the decoder may say."""

    end: int
    """The token that ends a text. Those above it are never produced."""
    suppressed: Ints
    suppressed_first: Ints
    beams: int = 1


@dataclass(frozen=True)
class Hypothesis:
    tokens: tuple[int, ...] = ()
    scores: tuple[float, ...] = ()
    """The log-probability of each token, and of the end if it was reached."""
    attention: tuple[Floats, ...] = ()
    """(heads, frames) for each score."""
    stop: Literal["end", "limit", "loop"] | None = None

    @property
    def confidence(self) -> float:
        return sum(self.scores) / len(self.scores)

    def scored(self, score: float, attention: Floats) -> "Hypothesis":
        return replace(self, scores=(*self.scores, score), attention=(*self.attention, attention))


@dataclass
class _Beam:
    """The state of one window's search."""

    limit: int
    live: list[Hypothesis]
    finished: list[Hypothesis] = field(default_factory=list)

    def advance(self, scores: Floats, attention: Floats, rules: Rules) -> list[int]:
        """Extend by one token. Returns the row that each live hypothesis grew from, or none."""
        parents, self.live, rows = self.live, [], []
        totals = scores[: len(parents)] + np.array([sum(p.scores) for p in parents], "f4")[:, None]
        for row, parent in enumerate(parents):
            if (loops := cycle_length(parent.tokens)) or len(parent.tokens) >= self.limit:
                stopped = parent.scored(float(scores[row].max()), attention[row])
                self.finished.append(replace(stopped, stop="loop" if loops else "limit"))
                totals[row] = -np.inf
        for rank, (row, token) in enumerate(_best_first(totals)):
            child = parents[row].scored(float(scores[row, token]), attention[row])
            if token != rules.end:
                self.live.append(replace(child, tokens=(*child.tokens, token)))
                rows.append(row)
            elif rank < rules.beams:
                self.finished.append(replace(child, stop="end"))
            if len(self.live) == rules.beams:
                break
        done = sorted((found.confidence for found in self.finished), reverse=True)
        if (
            self.live
            and len(done) >= rules.beams
            and self.live[0].confidence <= done[rules.beams - 1]
        ):
            return []
        return rows

    def best(self) -> Hypothesis:
        if not self.finished:
            raise ModelError("the model gives NaN; its weights are damaged")
        return max(self.finished, key=lambda found: (found.stop == "end", found.confidence))


def search(
    decoder: Decoder, opening: Sequence[int], limits: Sequence[int], rules: Rules
) -> list[Hypothesis]:
    """Feed `opening`, then decode each window to its end, its token limit or a loop."""
    beams = active = [_Beam(limit, [Hypothesis()]) for limit in limits]
    tokens = np.tile(opening, (len(limits) * rules.beams, 1))
    banned = np.concatenate([rules.suppressed, rules.suppressed_first])
    while True:
        logits, attention = decoder.feed(tokens)
        logits = logits[:, : rules.end + 1]
        logits[:, banned] = -np.inf
        scores, banned = log_softmax(logits), rules.suppressed
        kept, rows = [], []
        for index, beam in enumerate(active):
            own = slice(index * rules.beams, (index + 1) * rules.beams)
            if parents := beam.advance(scores[own], attention[own], rules):
                kept.append(beam)
                rows += [own.start + parent for parent in parents]
        if not (active := kept):
            return [beam.best() for beam in beams]
        decoder.continue_from(rows)
        tokens = np.array([[live.tokens[-1]] for beam in active for live in beam.live])


def cycle_length(tokens: Sequence[int]) -> int:
    """The period of the repetition that the tokens end in, or 0 if it is too short to be a loop."""
    for period in range(1, min(len(tokens) // _LOOP_REPEATS, _LONGEST_CYCLE) + 1):
        span = max(_LOOP_TOKENS, _LOOP_REPEATS * period)
        if len(tokens) >= span and tokens[-span:-period] == tokens[period - span :]:
            return period
    return 0


def _best_first(totals: Floats) -> Iterator[tuple[int, int]]:
    """(row, column) by falling value. Few are asked for, so this beats sorting."""
    while True:
        row, column = divmod(int(totals.argmax()), totals.shape[1])
        if not np.isfinite(totals[row, column]):
            return
        totals[row, column] = -np.inf
        yield row, column
