"""Which words fit into one subtitle cue, and how they lie on its lines."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from auricle.formats.cue_words import CueWord, Voice, name_label, width
from auricle.formats.direction import directed

Labels = tuple[tuple[Voice, str], ...]
"""A cue's voices from the top, each with what stands before its words."""

# A cue costs 1 to 2, by how empty it is. These are added for joining what is better kept apart:
# one speaker's segments, people who talk at once, and people who take turns.
_SEGMENTS_COST, _CROSSTALK_COST, _TURNS_COST = 2.5, 1.5, 6.5
_FURTHER_TURN_COST, _THIRD_VOICE_COST = 2.0, 8.0
# Word times are no more exact than this, so words that overlap by less follow each other.
_CROSSTALK_SECONDS = 0.05
# A line break costs so many characters of imbalance, times the word's own cost.
_IMBALANCE = 16


class Layout(NamedTuple):
    """The room in a cue, and whether it names its speakers."""

    named: bool
    width: int
    lines: int
    rows: int
    """The most lines where people share a cue. Any further voices go on the last."""


class Draft:
    """A cue that grows backwards from its last word."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._firsts: dict[Voice, CueWord] = {}
        self._widths: dict[Voice, int] = {}
        self._first: CueWord | None = None
        self._lines, self._top, self._changes = 1, 0, 0
        self._crosstalk = False
        self.width = 0
        """The width of all its words."""

    def prepend(self, word: CueWord, silence_after: float) -> None:
        """Add the word that is said before the others."""
        if self._first is not None and self._first.segment != word.segment:
            self._changes += 1
            self._crosstalk |= silence_after < -_CROSSTALK_SECONDS
        self._first = self._firsts[word.voice] = word
        self._widths[word.voice] = self._widths.get(word.voice, 0) + word.width
        if self._top and not _fits("", word, self._top + word.width):
            self._lines, self._top = self._lines + 1, 0
        self._top, self.width = self._top + word.width, self.width + word.width

    def labels(self, previous: Labels) -> Labels | None:
        """Its labels after a cue that had the `previous`; None if the words do not fit."""
        layout = self._layout
        if len(self._firsts) > 1:
            return self._shared_labels()
        ((voice, first),) = self._firsts.items()
        goes_on = [other.speaker for other, _ in previous] == [voice.speaker]
        label = name_label(voice.speaker) if layout.named and not goes_on else ""
        has_room = (
            _fits(label, first, first.width) if layout.lines == 1 else width(label) <= first.room
        )
        label = label if has_room and not first.is_name else ""
        needed = self._lines + (bool(label) and not _fits(label, first, self._top))
        return ((voice, label),) if needed <= layout.lines else None

    def _shared_labels(self) -> Labels | None:
        layout, firsts = self._layout, self._firsts
        # People who talk at once keep their lines from cue to cue, so that each can be followed.
        if self._crosstalk:
            voices = sorted(firsts, key=lambda voice: (voice.speaker or "", voice.track))
        else:
            voices = sorted(firsts, key=lambda voice: firsts[voice].middle)
        room = layout.width // (2 if len(voices) <= layout.rows else 4)
        labels = tuple(
            (x, _shared_label(x.speaker if layout.named else None, room)) for x in voices
        )
        last = sum(width(label) + self._widths[x] + 2 for x, label in labels[layout.rows :])
        fit = all(
            _fits(label, firsts[x], self._widths[x] + last * (row == layout.rows))
            for row, (x, label) in enumerate(labels[: layout.rows], 1)
        )
        return labels if fit else None

    def cost(self) -> float:
        """What the cue costs for being empty, and for joining segments or speakers."""
        cost = 1 + (1 - self.width / (self._layout.lines * self._layout.width)) ** 2
        if len(self._firsts) == 1:
            return cost + _SEGMENTS_COST * bool(self._changes)
        cost += _THIRD_VOICE_COST * (len(self._firsts) - 2)
        if self._crosstalk:
            return cost + _CROSSTALK_COST
        return cost + _TURNS_COST + _FURTHER_TURN_COST * (self._changes - 1)


@lru_cache(maxsize=256)
def _shared_label(speaker: str | None, room: int) -> str:
    """The name, cut so that words fit beside it, or else the dash that marks a speaker's line."""
    label = name_label(speaker)[: room + 1]
    while width(label) > room:
        label = label[:-3] + "…:"
    return label if label not in ("", "…:") else "-"


def _fits(label: str, first: CueWord, words_width: int) -> bool:
    """Whether a line holds the label and words of that width, of which `first` is the first."""
    taken = (width(label) + 1 if label else 0) + words_width - first.text[0].isspace()
    return taken <= first.room


def lines(label: str, words: Sequence[CueWord]) -> Iterator[tuple[str, str]]:
    """The fewest lines, of about equal length, each with its label.

    A name stands alone only if it has to.
    """
    widths = list(accumulate((word.width for word in words), initial=0))

    def cuts_of(count: int) -> list[int] | None:
        mean = (width(label) + widths[-1]) / count
        best: dict[int, tuple[float, list[int]]] = {0: (0.0, [0])}
        for row in range(count):
            name, earlier, best = "" if row else label, best, {}
            for first, (cost, cuts) in earlier.items():
                for end in range(first + (not name), len(words) + 1):
                    taken = widths[end] - widths[first]
                    if end > first + (not name) and not _fits(name, words[first], taken):
                        break
                    breaking = words[end - 1].break_cost if end else _IMBALANCE
                    total = cost + abs(width(name) + taken - mean) + _IMBALANCE * breaking
                    if end not in best or total < best[end][0]:
                        best[end] = total, [*cuts, end]
            if row < count - 1:
                best.pop(len(words), None)
        return best[len(words)][1] if len(words) in best else None

    cuts = next(filter(None, map(cuts_of, range(1, len(words) + 2))))
    for row, (first, end) in enumerate(pairwise(cuts)):
        name, text = "" if row else label, "".join(word.text for word in words[first:end]).strip()
        yield directed(text, name, right_to_left=words[first].right_to_left), name
