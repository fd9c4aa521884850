"""From turns to a speaker for every word."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from auricle.base.arrays import Floats
from auricle.base.text import Break, breaks_after
from auricle.base.viterbi import best_path
from auricle.transcript import Turn, Word

# A change of speaker inside a phrase must explain this many more seconds than staying would.
_CHANGE_COST = 0.3
# The cost falls to nothing over a pause of this length.
_PAUSE_SECONDS = 0.5
# For the turn that a word is nearest to, so that one outside all turns has a speaker too.
_NEAREST_BONUS = 0.02
_SHARE_OF_COST = {Break.NONE: 1.0, Break.WORD: 1.0, Break.CLAUSE: 0.5, Break.SENTENCE: 0.0}


def word_speakers(
    words: Sequence[Word], turns: Sequence[Turn], language: str | None = None
) -> list[str]:
    """The speaker of each word, given turns that are in order and do not overlap.

    Word times and turn borders are both a little off, so changes are drawn to where they are
    likely: the end of a sentence, or a pause.
    """
    if not words:
        return []
    names = {name: index for index, name in enumerate(dict.fromkeys(t.speaker for t in turns))}
    ends, shares = [turn.end for turn in turns], np.zeros((len(words), len(names)))
    for row, word in zip(shares, words, strict=True):
        first, last = bisect_left(ends, word.start), bisect_left(ends, word.end)
        near = turns[max(first - 1, 0) : last + 1]
        overlaps = [min(word.end, turn.end) - max(word.start, turn.start) for turn in near]
        for turn, overlap in zip(near, overlaps, strict=True):
            row[names[turn.speaker]] += max(overlap, 0) + _NEAREST_BONUS * (
                overlap == max(overlaps)
            )
    return [list(names)[index] for index in best_path(shares, _change_costs(words, language))]


def _change_costs(words: Sequence[Word], language: str | None) -> Floats:
    costs, breaks = [], breaks_after([word.word for word in words], language)
    for (word, following), ending in zip(pairwise(words), breaks, strict=False):
        closeness = max(1 - (following.start - word.end) / _PAUSE_SECONDS, 0)
        costs.append(_CHANGE_COST * _SHARE_OF_COST[ending] * closeness)
    return np.array(costs)
