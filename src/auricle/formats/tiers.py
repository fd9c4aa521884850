"""A transcript as the tiers of ELAN and Praat, on which no two intervals may overlap."""

from collections.abc import Sequence
from itertools import count
from typing import Literal, NamedTuple

from auricle.base.text import encodable, one_line
from auricle.transcript import Segment, Transcript, Turn
from auricle.transcript.consistency import merged_turns

_UNNAMED = "speech"
# One speaker's segments that overlap by fewer milliseconds than this share a tier.
_SLIGHT_OVERLAP = 100


class Interval(NamedTuple):
    """A text between two times in milliseconds, the second later than the first."""

    start: int
    end: int
    text: str


class Tier(NamedTuple):
    """Intervals in order. Those of a tier of words lie within those of its `parent`."""

    name: str
    kind: Literal["segments", "words", "turns"]
    speaker: str | None
    parent: str | None
    intervals: list[Interval]


def tiers(transcript: Transcript) -> list[Tier]:
    """For each speaker their segments, words and turns. One who overlaps themself gets more."""
    found, taken = list[Tier](), set[str]()

    def named(wanted: str) -> str:
        options = (wanted if number == 1 else f"{wanted} {number}" for number in count(1))
        taken.add(name := next(name for name in options if name not in taken))
        return name

    speakers = dict.fromkeys([*(x.speaker for x in transcript.segments), *transcript.speakers])
    names = {speaker: named(_text(speaker or "") or _UNNAMED) for speaker in speakers or [None]}
    ordered = sorted(transcript.segments, key=lambda segment: segment.start)
    for speaker, name in names.items():
        who = _text(speaker) if speaker else None
        lanes = _lanes([x for x in ordered if x.speaker == speaker and _text(x.text)])
        turns = _turns([turn for turn in transcript.turns if turn.speaker == speaker], name)
        for number, (segments, words) in enumerate(lanes):
            found.append(
                parent := Tier(named(name) if number else name, "segments", who, None, segments)
            )
            if words:
                found.append(Tier(named(f"{parent.name} words"), "words", who, parent.name, words))
        if turns or not lanes:
            found.append(Tier(named(f"{name} turns") if lanes else name, "turns", who, None, turns))
    return found


def _lanes(segments: Sequence[Segment]) -> list[tuple[list[Interval], list[Interval]]]:
    """The segments with their words, on as few tiers as they need."""
    lanes: list[tuple[list[Interval], list[Interval]]] = []
    for segment in segments:
        start = round(1000 * min([segment.start, *(word.start for word in segment.words)]))
        free = (x for x in lanes if x[0][-1].end < start + _SLIGHT_OVERLAP)
        if (lane := next(free, None)) is None:
            lanes.append(lane := ([], []))
        start = reached = max(start, lane[0][-1].end if lane[0] else 0)
        words = [word for word in segment.words if _text(word.word)]
        for word, following in zip(words, [*words[1:], None], strict=False):
            begin = max(round(1000 * word.start), reached)
            end = min(word.end, following.start) if following else word.end
            reached = max(round(1000 * end), begin + 1)
            lane[1].append(Interval(begin, reached, _text(word.word)))
        end = max(round(1000 * segment.end), reached, start + 1)
        lane[0].append(Interval(start, end, _text(segment.text)))
    return lanes


def _turns(turns: list[Turn], name: str) -> list[Interval]:
    found = (
        Interval(round(1000 * x.start), round(1000 * x.end), name) for x in merged_turns(turns)
    )
    return [interval for interval in found if interval.start < interval.end]


def _text(text: str) -> str:
    return encodable(one_line(text)).strip()
