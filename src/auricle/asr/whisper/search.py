"""Beam search over a batch of windows. With one beam it is greedy search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auricle.asr.protocol import Stop
from auricle.asr.vocabulary import NO_MATCH, Bias, Match
from auricle.asr.whisper.model import Decoder
from auricle.base.arrays import Floats, Ints, log_softmax
from auricle.errors import ModelError

# People repeat themselves too, but not for so many tokens and rounds.
_LOOP_TOKENS, _LOOP_REPEATS, _LONGEST_CYCLE = 24, 3, 64


@dataclass(frozen=True)
class SearchRules:
    """Which tokens the decoder may produce, and the width of the beam."""

    end: int
    """The token that ends a text. Those above it are never produced."""
    suppressed: Ints
    suppressed_first: Ints
    beams: int = 1
    bias: Bias | None = None


@dataclass(frozen=True)
class Hypothesis:
    """One text that the search has reached."""

    tokens: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    """The log-probability of each token, and of the end if it was reached."""
    attention: tuple[Floats, ...] = ()
    """(heads, frames) for each log-probability."""
    stop: Stop | None = None
    bonus: float = 0.0
    """What the terms of a vocabulary add to its score."""
    match: Match = NO_MATCH

    @property
    def score(self) -> float:
        """What finished texts are ranked by: the mean of `logprobs`, with the bonus."""
        return (sum(self.logprobs) + self.bonus) / len(self.logprobs)

    @property
    def avg_logprob(self) -> float:
        """The mean of `logprobs`."""
        return sum(self.logprobs) / len(self.logprobs)

    def scored(self, logprob: float, attention: Floats) -> "Hypothesis":
        """With the log-probability and the attention of one more step."""
        logprobs = (*self.logprobs, logprob)
        return replace(self, logprobs=logprobs, attention=(*self.attention, attention))

    def without_repeats(self) -> "Hypothesis":
        """Cut a loop back to its first round."""
        if self.stop != "loop":
            return self
        period, length = cycle_length(self.tokens), len(self.tokens)
        while length > period and self.tokens[length - 1] == self.tokens[length - 1 - period]:
            length -= 1
        return replace(self, tokens=self.tokens[:length], attention=self.attention[: length + 1])


@dataclass
class _Beam:
    """The state of one window's search."""

    limit: int
    live: list[Hypothesis]
    finished: list[Hypothesis] = field(default_factory=list)

    def advance(self, logprobs: Floats, attention: Floats, rules: SearchRules) -> list[int]:
        """Extend by one token. Returns the row that each live hypothesis grew from, or none."""
        parents, self.live, rows = self.live, [], []
        before = np.array([sum(parent.logprobs) + parent.bonus for parent in parents], "f4")
        totals = logprobs[: len(parents)] + before[:, None]
        bonuses = [
            rules.bias.bonuses(x.match, logprobs[n]) for n, x in enumerate(parents) if rules.bias
        ]
        if bonuses:
            totals += bonuses
        for row, parent in enumerate(parents):
            if (loops := cycle_length(parent.tokens)) or len(parent.tokens) >= self.limit:
                stopped = parent.scored(float(logprobs[row].max()), attention[row])
                self.finished.append(replace(stopped, stop="loop" if loops else "limit"))
                totals[row] = -np.inf
        for rank, (row, token) in enumerate(_best_first(totals)):
            child = parents[row].scored(float(logprobs[row, token]), attention[row])
            if bonuses:
                child = replace(child, bonus=child.bonus + float(bonuses[row][token]))
            if token != rules.end:
                match = (
                    rules.bias.after(child.match, token, child.logprobs[-1])
                    if rules.bias
                    else NO_MATCH
                )
                self.live.append(replace(child, tokens=(*child.tokens, token), match=match))
                rows.append(row)
            elif rank < rules.beams:
                self.finished.append(replace(child, stop="end"))
            if len(self.live) == rules.beams:
                break
        done = sorted((found.score for found in self.finished), reverse=True)
        if self.live and len(done) >= rules.beams and self.live[0].score <= done[rules.beams - 1]:
            return []
        return rows

    def best(self) -> Hypothesis:
        if not self.finished:
            raise ModelError("the model gives NaN; its weights are damaged")
        return max(self.finished, key=lambda found: (found.stop == "end", found.score))


def search(
    decoder: Decoder, opening: Sequence[int], limits: Sequence[int], rules: SearchRules
) -> list[Hypothesis]:
    """Feed `opening`, then decode each window to its end, its token limit or a loop."""
    beams = active = [_Beam(limit, [Hypothesis()]) for limit in limits]
    tokens = np.tile(opening, (len(limits) * rules.beams, 1))
    banned = np.concatenate([rules.suppressed, rules.suppressed_first])
    while True:
        logits, attention = decoder.feed(tokens)
        logits = logits[:, : rules.end + 1]
        logits[:, banned] = -np.inf
        logprobs, banned = log_softmax(logits), rules.suppressed
        kept, rows = [], []
        for index, beam in enumerate(active):
            own = slice(index * rules.beams, (index + 1) * rules.beams)
            if parents := beam.advance(logprobs[own], attention[own], rules):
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
