"""Cutting a transcript into subtitle cues that can be read in passing."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, groupby
from typing import NamedTuple

from auricle.formats.cue_times import SHORTEST_SECONDS, Border, borders, starts
from auricle.formats.cue_words import (
    LINE_WIDTH,
    CueWord,
    Voice,
    cue_words,
    name_label,
    width,
)
from auricle.formats.direction import directed
from auricle.transcript import Transcript

# A cue's words span at most `_LONGEST_SECONDS`. If the next cue allows, it stays up for
# `_READABLE_SECONDS`, and until it can be read at `_CHARACTERS_PER_SECOND`.
_LONGEST_SECONDS, _READABLE_SECONDS, _CHARACTERS_PER_SECOND = 7.0, 1.0, 17
# After a pause this long, a cue may well end without punctuation.
_PAUSE_SECONDS, _SHARE_AT_PAUSE = 0.3, 0.4
# A name in a shared cue is cut to half a line, so that words fit beside it.
_SHARED_NAME_WIDTH = LINE_WIDTH // 2

# A cue costs 1 to 2, by how empty it is. These are added for joining what is better kept apart:
# one speaker's segments, people who talk at once, and people who take turns.
_SEGMENTS_COST, _CROSSTALK_COST, _TURNS_COST = 2.5, 1.5, 6.5
_FURTHER_TURN_COST, _THIRD_LINE_COST = 2.0, 8.0
# Times the square of the seconds that a cue takes from its neighbours, which cuts their words
# short. From about 0.3 s on, sharing a cue is cheaper.
_BORROWING_COST = 45.0
# Word times are no more exact than this, so words that overlap by less follow each other.
_CROSSTALK_SECONDS = 0.05
# A line break costs so many characters of imbalance, times the word's own cost.
_IMBALANCE = 16


@dataclass(frozen=True)
class Cue:
    """One subtitle: its lines, and the seconds between which it is shown."""

    start: float
    end: float
    lines: tuple[str, ...]
    speakers: tuple[str | None, ...]
    """One for all lines, or one for each line if people share the cue."""


class _Choice(NamedTuple):
    """The best cues up to some word: their cost, and the last of them."""

    cost: float
    first: int = 0
    """The index of its first word."""
    labels: tuple[tuple[Voice, str], ...] = ()
    """Its voices from the top, each with what stands before its words."""
    debt: float = 0.0
    """The seconds that it needs of the next cue's time."""


class _Draft:
    """A cue that grows backwards from its last word."""

    def __init__(self, named: bool) -> None:
        self._named = named
        self._words: dict[Voice, list[CueWord]] = {}
        self._widths: dict[Voice, int] = {}
        self._first: CueWord | None = None
        self._upper = self._lower = self._changes = 0
        self._crosstalk = False

    def prepend(self, word: CueWord, silence_after: float) -> None:
        if self._first is not None and self._first.segment != word.segment:
            self._changes += 1
            self._crosstalk |= silence_after < -_CROSSTALK_SECONDS
        self._first = word
        self._words.setdefault(word.voice, []).append(word)
        self._widths[word.voice] = self._widths.get(word.voice, 0) + word.width
        if self._upper or not _fits("", word, self._lower + word.width):
            self._upper += word.width
        else:
            self._lower += word.width

    def labels(self, previous: _Choice) -> tuple[tuple[Voice, str], ...] | None:
        """Each voice of the cue with what stands before its words; None if the words do not fit."""
        if len(self._words) == 1:
            ((voice, words),) = self._words.items()
            goes_on = [other.speaker for other, _ in previous.labels] == [voice.speaker]
            label = name_label(voice.speaker) if self._named and not goes_on else ""
            if width(label) > words[-1].room:
                label = ""  # It is among the words.
            return (
                ((voice, label),)
                if not self._upper or _fits(label, words[-1], self._upper)
                else None
            )
        # People who talk at once keep their lines from cue to cue, so that each can be followed.
        if self._crosstalk:
            voices = sorted(self._words, key=lambda voice: (voice.speaker or "", voice.track))
        else:
            voices = sorted(self._words, key=lambda voice: self._words[voice][-1].middle)
        labels = tuple((x, _shared_label(x.speaker if self._named else None)) for x in voices)
        fit = all(_fits(label, self._words[x][-1], self._widths[x]) for x, label in labels)
        return labels if fit else None

    def cost(self) -> float:
        """What the cue costs for being empty, and for joining segments or speakers."""
        cost = 1 + (1 - (self._upper + self._lower) / (2 * LINE_WIDTH)) ** 2
        if len(self._words) == 1:
            return cost + _SEGMENTS_COST * bool(self._changes)
        cost += _THIRD_LINE_COST * (len(self._words) - 2)
        if self._crosstalk:
            return cost + _CROSSTALK_COST
        return cost + _TURNS_COST + _FURTHER_TURN_COST * (self._changes - 1)


def cues(transcript: Transcript, *, named: bool) -> list[Cue]:
    """Cues that never overlap, are up while their words are said, and for at least half a second.

    A cue has one speaker and up to two lines. People who talk at once share one, with a line each.
    With `named`, a speaker's name comes first when the speaker changes, and in shared cues.
    """
    words = cue_words(transcript, named=named)
    edges = borders(words, transcript.duration)
    chosen = _cut(words, edges, named)
    cuts = [*(choice.first for choice in chosen), len(words)]
    times = [*starts([edges[cut] for cut in cuts]), edges[-1].time]
    found = []
    for number, choice in enumerate(chosen):
        own, start = words[cuts[number] : cuts[number + 1]], times[number]
        lines = tuple(
            line
            for voice, label in choice.labels
            for line in _lines(label, [word for word in own if word.voice == voice])
        )
        reading = max(len("".join(lines)) / _CHARACTERS_PER_SECOND, _READABLE_SECONDS)
        end = min(max(start + reading, *(word.end for word in own)), times[number + 1])
        end = round(max(end, start + SHORTEST_SECONDS), 3)
        found.append(Cue(start, end, lines, tuple(voice.speaker for voice, _ in choice.labels)))
    return found


def _cut(words: list[CueWord], edges: list[Border], named: bool) -> list[_Choice]:
    """Choose all breaks together: few cues, none very short, ending at punctuation or a pause."""
    best, firm = [_Choice(0.0)], _firm_borders(words, edges)
    for end, last in enumerate(words, 1):
        silence = edges[end].silence
        breaking = last.break_cost * (_SHARE_AT_PAUSE if silence >= _PAUSE_SECONDS else 1)
        breaking += min(max(-silence, 0), 1)
        draft, choice = _Draft(named), _Choice(float("inf"))
        for first in reversed(range(end)):
            draft.prepend(words[first], edges[first + 1].silence)
            if (labels := draft.labels(best[first])) is None:
                break
            seconds = _seconds(edges[first], edges[end]) - best[first].debt
            debt = max(SHORTEST_SECONDS - seconds, 0)
            cost = best[first].cost + breaking + draft.cost()
            cost += max(_READABLE_SECONDS - seconds, 0) + _BORROWING_COST * debt**2
            if cost < choice.cost:
                choice = _Choice(cost, first, labels, debt)
            if first in firm or last.end - words[first - 1].start > _LONGEST_SECONDS:
                break
        best.append(choice)
    found, end = [], len(words)
    while end:
        found.append(best[end])
        end = best[end].first
    return found[::-1]


def _firm_borders(words: list[CueWord], edges: list[Border]) -> set[int]:
    """The indices of words before which a cue must end.

    There one segment follows another, and each has time enough for cues of its own.
    """
    sizes = (len(list(run)) for _, run in groupby(words, key=lambda word: word.segment))
    cuts = list(accumulate(sizes, initial=0))
    return {
        cut
        for before, cut, after in zip(cuts, cuts[1:], cuts[2:], strict=False)
        if edges[cut].silence >= 0
        and _seconds(edges[before], edges[cut]) >= _READABLE_SECONDS
        and _seconds(edges[cut], edges[after]) >= _READABLE_SECONDS
    }


def _seconds(opening: Border, closing: Border) -> float:
    """How long a cue can be up without taking from its neighbours."""
    return closing.time - opening.time + max(opening.silence - SHORTEST_SECONDS, 0)


@lru_cache(maxsize=256)
def _shared_label(speaker: str | None) -> str:
    """The name, or else the dash with which subtitles mark each speaker's line."""
    label = name_label(speaker)[: _SHARED_NAME_WIDTH + 1]
    while width(label) > _SHARED_NAME_WIDTH:
        label = label[:-3] + "…:"
    return label or "-"


def _fits(label: str, first: CueWord, words_width: int) -> bool:
    """Whether a line holds the label and words of that width, of which `first` is the first."""
    taken = (width(label) + 1 if label else 0) + words_width - first.text[0].isspace()
    return taken <= first.room


def _lines(label: str, words: list[CueWord]) -> Iterator[str]:
    """One line, or two of about equal length. A name stands alone only if it has to."""
    widths = list(accumulate((word.width for word in words), initial=0))
    count, total = len(words), widths[-1]
    if not _fits(label, words[0], total):
        costs = {
            n: abs(width(label) + 2 * widths[n] - total) + _IMBALANCE * words[n - 1].break_cost
            for n in range(1, len(words))
            if _fits(label, words[0], widths[n]) and _fits("", words[n], total - widths[n])
        }
        count = min(costs, key=costs.__getitem__, default=0)
    for name, own in ((label, words[:count]), ("", words[count:])):
        if (text := "".join(word.text for word in own).strip()) or name:
            yield directed(text, name, right_to_left=(own or words)[0].right_to_left)
