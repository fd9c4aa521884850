"""Cutting a transcript into subtitle cues that can be read in passing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import NamedTuple

from auricle.base.text import without_direction_marks
from auricle.errors import warn
from auricle.formats.cue_layout import Draft, Labels, Layout, lines
from auricle.formats.cue_times import SHORTEST_SECONDS, Border, borders, starts
from auricle.formats.cue_words import CueWord, cue_words, width
from auricle.formats.options import LINE_WIDTH, FormatOptions
from auricle.options import MAX_SPEAKERS
from auricle.transcript import Transcript

# A cue's words span at most `_LONGEST_SECONDS`. If the next cue allows, it stays up for
# `_READABLE_SECONDS`, and until it can be read at `_CHARACTERS_PER_SECOND`.
_LONGEST_SECONDS, _READABLE_SECONDS, _CHARACTERS_PER_SECOND = 7.0, 1.0, 17
# To meet a stated reading speed, a cue may come so long before its first word.
_LEAD_SECONDS = 0.5
# After a pause this long, a cue may well end without punctuation.
_PAUSE_SECONDS, _SHARE_AT_PAUSE = 0.3, 0.4
# Times the square of the seconds that a cue takes from its neighbours, which cuts their words
# short. From about 0.3 s on, sharing a cue is cheaper.
_BORROWING_COST = 45.0
# For a cue that is only the last word of a sentence, and for each line's worth of text in one
# that is past the stated reading speed.
_LONE_WORD_COST, _TOO_FAST_COST = 12.0, 1.0


@dataclass(frozen=True)
class Cue:
    """One subtitle: its lines, and the seconds between which it is shown."""

    start: float
    end: float
    lines: tuple[str, ...]
    labels: tuple[str, ...]
    """The name or the dash that each line begins with, if any."""
    speakers: tuple[str | None, ...]
    """One for all lines, or one for each line if people share the cue."""
    rows: int
    """Any lines beyond so many stand on the last of them."""

    def joined(self, lines: Sequence[str]) -> str:
        """Its lines, which may have been given markup, as one text."""
        return "\n".join([*lines[: self.rows - 1], " ".join(lines[self.rows - 1 :])]).strip("\n")

    def reading_seconds(self, speed: float) -> float:
        """How long it takes at so many characters a second, up to the next millisecond."""
        text = without_direction_marks(self.joined(self.lines)).replace("\n", "")
        return math.ceil(1000 * len(text) / speed) / 1000


class _Choice(NamedTuple):
    """The best cues up to some word: their cost, and the last of them."""

    cost: float
    first: int = 0
    """The index of its first word."""
    labels: Labels = ()
    debt: float = 0.0
    """The seconds that it needs of the next cue's time."""


def cues(transcript: Transcript, *, named: bool, options: FormatOptions | None = None) -> list[Cue]:
    """Cues that never overlap, each up while its words are said and for at least half a second.

    A cue has one speaker. People who talk at once share one, with a line each. With `named`, a
    speaker's name comes first when the speaker changes, and in shared cues.
    """
    options = options or {}
    count, speed = options.get("max_line_count"), options.get("max_cps")
    layout = Layout(
        named, options.get("max_line_width", LINE_WIDTH), count or 2, count or MAX_SPEAKERS
    )
    words = cue_words(transcript, layout.width, named=named, single_line=count == 1)
    edges = borders(words, transcript.duration)
    chosen = _cut(words, edges, layout, speed)
    cuts = [*(choice.first for choice in chosen), len(words)]
    times = [*starts([edges[cut] for cut in cuts]), edges[-1].time]
    found = list[Cue]()
    for number, choice in enumerate(chosen):
        own, start, latest = (
            words[cuts[number] : cuts[number + 1]],
            times[number],
            times[number + 1],
        )
        texts, labels = zip(
            *(
                x
                for voice, label in choice.labels
                for x in lines(label, [w for w in own if w.voice == voice])
            ),
            strict=True,
        )
        cue = Cue(
            start, latest, texts, labels, tuple(x.speaker for x, _ in choice.labels), layout.rows
        )
        reading = cue.reading_seconds(speed or _CHARACTERS_PER_SECOND)
        if speed:
            earliest = max(found[-1].end if found else 0.0, start - _LEAD_SECONDS)
            start = min(start, max(earliest, round(latest - reading, 3)))
        end = min(max(start + max(reading, _READABLE_SECONDS), *(word.end for word in own)), latest)
        found.append(replace(cue, start=start, end=round(max(end, start + SHORTEST_SECONDS), 3)))
    _report(transcript, found, speed)
    return found


def _report(transcript: Transcript, found: list[Cue], speed: float | None) -> None:
    if unspoken := sum(segment.is_unspoken for segment in transcript.segments):
        warn(f"the subtitles leave out text that was never said, in {unspoken} of the segments")
    if speed and (fast := sum(round(x.end - x.start, 3) < x.reading_seconds(speed) for x in found)):
        warn(f"{fast} of {len(found)} cues are faster than {speed:g} characters a second")


def _cut(
    words: list[CueWord], edges: list[Border], layout: Layout, speed: float | None
) -> list[_Choice]:
    """Choose all breaks together: few cues, none very short, ending at punctuation or a pause."""
    best, firm = [_Choice(0.0)], _firm_borders(words, edges)
    for end, last in enumerate(words, 1):
        silence = edges[end].silence
        breaking = last.break_cost * (_SHARE_AT_PAUSE if silence >= _PAUSE_SECONDS else 1)
        breaking += min(max(-silence, 0), 1)
        draft, choice = Draft(layout), _Choice(math.inf)
        for first in reversed(range(end)):
            draft.prepend(words[first], edges[first + 1].silence)
            if (labels := draft.labels(best[first].labels)) is None:
                break
            seconds = _seconds(edges[first], edges[end]) - best[first].debt
            debt = max(SHORTEST_SECONDS - seconds, 0)
            cost = best[first].cost + breaking + draft.cost()
            cost += max(_READABLE_SECONDS - seconds, 0) + _BORROWING_COST * debt**2
            cost += _LONE_WORD_COST * (first == end - 1 and _is_last_of_sentence(words, first))
            shown = edges[end].time - edges[first].time
            if speed and draft.width + sum(width(x) for _, x in labels) > speed * shown:
                cost += _TOO_FAST_COST * (1 + draft.width / layout.width)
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


def _is_last_of_sentence(words: list[CueWord], index: int) -> bool:
    """Whether the word ends a sentence that the word before it belongs to."""
    word, before = words[index], words[index - 1]
    return (
        index > 0
        and not word.break_cost
        and before.segment == word.segment
        and before.break_cost > 0
    )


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
