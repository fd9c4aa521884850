"""From turns to a speaker for every word, chosen for a whole passage together."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from auricle.base.arrays import Floats
from auricle.base.text import Break, breaks_after
from auricle.base.viterbi import best_path
from auricle.transcript import Turn, Word

# A change of speaker must explain so many more seconds than staying would, by what ends there.
_CHANGE_COSTS = {Break.NONE: 2.0, Break.WORD: 0.8, Break.CLAUSE: 0.4, Break.SENTENCE: 0.01}
# The cost falls to that of a sentence's end over a pause of this length.
_PAUSE_SECONDS = 1.0
# For the turn that a word is nearest to, so that one outside all turns has a speaker too.
_NEAREST_BONUS = 0.03
# What listeners say to show that they follow, in the languages that are transcribed most.
_BACKCHANNEL = re.compile(
    r"\W*(m+-?h+m+|h?m+|uh-?huh|a-?ha|yeah|yep|yes|right|ok|okay|sure|wow|exactly|ja|genau|oui|"
    r"ouais|d'accord|s[íì]|vale|claro|sim|tak|да|ага|угу|うん|はい|嗯|对)\W*",
    re.IGNORECASE,
)
# Such a word goes to a turn of its own that is no longer than this, also inside a sentence.
_BACKCHANNEL_SECONDS = 1.2


def word_speakers(
    words: Sequence[Word], turns: Sequence[Turn], language: str | None = None
) -> list[str]:
    """The speaker of each word, given turns by their start, which may overlap.

    Word times and turn borders are both a little off, so changes are drawn to where they are
    likely: the end of a sentence, or a pause. Where two speak at once, the talker keeps the words.
    """
    if not words:
        return []
    names = list(dict.fromkeys(turn.speaker for turn in turns))
    starts, reach = [x.start for x in turns], list(accumulate((x.end for x in turns), max))
    seconds, backchannels = np.zeros((len(words), len(names))), dict[int, str]()
    for index, word in enumerate(words):
        first = bisect_left(reach, min(word.start, reach[-1]))
        before = bisect_left(reach, reach[max(first - 1, 0)])
        near = turns[before : bisect_right(starts, word.end) + 1]
        overlaps = [min(word.end, turn.end) - max(word.start, turn.start) for turn in near]
        for turn, overlap in zip(near, overlaps, strict=True):
            bonus = _NEAREST_BONUS * (overlap == max(overlaps))
            seconds[index, names.index(turn.speaker)] += max(overlap, 0) + bonus
            if _is_backchannel(word, turn, overlap):
                backchannels[index] = turn.speaker
    speakers = [names[index] for index in best_path(seconds, _change_costs(words, language))]
    for index, listener in backchannels.items():
        if listener not in speakers[max(index - 1, 0) : index + 2]:  # Else it is a border's error.
            speakers[index] = listener
    return speakers


def _is_backchannel(word: Word, turn: Turn, overlap: float) -> bool:
    """Whether the word is a listener's "yeah", and the turn a short one that holds half of it."""
    return (
        turn.end - turn.start <= _BACKCHANNEL_SECONDS
        and 2 * overlap >= min(word.end - word.start, turn.end - turn.start)
        and bool(_BACKCHANNEL.fullmatch(word.word))
    )


def _change_costs(words: Sequence[Word], language: str | None) -> Floats:
    costs, breaks = [], breaks_after([word.word for word in words], language)
    for (word, following), ending in zip(pairwise(words), breaks, strict=False):
        closeness = 1 - abs(following.start - word.end) / _PAUSE_SECONDS
        costs.append(max(_CHANGE_COSTS[ending] * closeness, _CHANGE_COSTS[Break.SENTENCE]))
    return np.array(costs)
