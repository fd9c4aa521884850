"""Carrying an edit to every place where a transcript says the same thing.

Text stands in segments and in words, and speakers in segments, words and turns. People correct one
of these, and nothing records which. The segments count, unless it is plain that the edit was made
elsewhere: see `_chosen_name`.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, groupby, pairwise
from typing import Generic, NamedTuple, TypeVar

from auricle.base.text import is_numbered, joined
from auricle.transcript.parts import Segment, Turn, Word
from auricle.transcript.word_times import retimed, spelling

Warn = Callable[[str], None]
_Part = TypeVar("_Part", Segment, Turn)
# Times are kept to the millisecond, so a smaller difference than this is rounding.
_SAME_TIME = 0.002
# One edit can bring another to light, as when two people's turns overlap.
_MOST_PASSES = 8
_OVERRULED = "a name in the words or the turns differed from the segments, and now follows them"


class _Timeline(Generic[_Part]):
    """Segments or turns, to be looked up by time."""

    def __init__(self, parts: Sequence[_Part]) -> None:
        self._parts: list[_Part] = sorted(parts, key=lambda part: part.start)
        self._reach = list(accumulate((part.end for part in self._parts), max))

    def during(self, other: Segment | Turn) -> Iterator[_Part]:
        """The parts that overlap `other` in time, by their starts."""
        for index in range(bisect_left(self._reach, other.start), len(self._parts)):
            if (part := self._parts[index]).start > other.end:
                return
            if _overlap(part, other) > 0:
                yield part

    def nearest(self, other: Segment | Turn) -> _Part:
        """The part that overlaps `other` most, or else lies closest to it."""
        index = bisect_left(self._reach, other.start)
        return max(self._parts[max(index - 1, 0) : index + 1], key=lambda x: _overlap(x, other))


class _Edited(NamedTuple):
    """A segment with its new speaker, and the speaker that it had before the edit."""

    segment: Segment
    former: str | None
    """The name that its time has in the turns."""


def reconciled(
    segments: Sequence[Segment], turns: Sequence[Turn], warn: Warn
) -> tuple[tuple[Segment, ...], tuple[Turn, ...]]:
    """Make the segments, their words and the turns agree. What already does comes back as it is."""
    found = tuple(segments), tuple(turns)
    for _ in range(_MOST_PASSES):
        if (following := _one_pass(*found, warn)) == found:
            break
        found = following
    return found


def with_speakers(
    segments: Sequence[Segment], turns: Sequence[Turn], names: Sequence[str | None]
) -> tuple[tuple[Segment, ...], tuple[Turn, ...]]:
    """Give each segment one of the `names`, and that speaker its part of the turns."""
    edited = [
        _Edited(spoken_by(x, name), x.speaker) for x, name in zip(segments, names, strict=True)
    ]
    return tuple(part.segment for part in edited), _turns_after(edited, turns)


def warn_of_unused_edits(text: str, segments: Sequence[Segment], warn: Warn) -> None:
    """Say where a file's words, or its whole `text`, may hold an edit that the segments overrule.

    If only the words differ, they were either edited or left behind by an edit to both texts. The
    messages quote nothing, as the text may have been removed on purpose.
    """
    differing = [x for x in segments if x.words and spelling(x.words) != x.text]
    if text == joined([segment.text for segment in segments]):
        if differing:
            warn(
                f"in {len(differing)} of the segments, the first at {differing[0].start:.1f} s, "
                "the words differed from the text and now follow it; correct a segment's text"
            )
    elif not differing and not _only_lacks_segments(text, segments):
        warn("the top-level text differed from the segments and now follows them; correct those")


def _only_lacks_segments(text: str, segments: Sequence[Segment]) -> bool:
    """Whether `text` holds every segment's text, with more around some: theirs were deleted."""
    index = 0
    for segment in segments:
        if (index := text.find(segment.text, index)) < 0:
            return False
        index += len(segment.text)
    return True


def _one_pass(
    segments: Sequence[Segment], turns: Sequence[Turn], warn: Warn
) -> tuple[tuple[Segment, ...], tuple[Turn, ...]]:
    """Settle each segment's words and speaker, and then move the turns to match."""
    parts = [part for segment in segments for part in _by_speaker(_with_fitting_words(segment))]
    timeline, talk = _Timeline(turns), _Timeline([part.segment for part in parts])
    in_segments, in_turns = {x.segment.speaker for x in parts}, {turn.speaker for turn in turns}
    edited, swapped = [], _swapped_in_turns(parts, timeline)
    for segment, former in parts:
        name = segment.speaker
        if former != name:
            if name in in_turns and former not in in_turns:  # The words alone differ.
                name, former = _chosen_name(name, former, warn), name
            elif swapped or (former in in_segments and _has_only_own_turn(segment, timeline)):
                warn(_OVERRULED)
                former = name
        elif turn := _turn_under_another_name(segment, timeline, talk):
            if not segment.words:
                former = turn.speaker
            elif name in in_turns and turn.speaker in in_segments:
                warn("some segments and turns name different speakers; correct the segments")
            else:  # The turns alone differ.
                name, former = _chosen_name(name, turn.speaker, warn), turn.speaker
        edited.append(_Edited(spoken_by(segment, name), former))
    return tuple(part.segment for part in edited), _turns_after(edited, turns)


def _chosen_name(name: str | None, other: str | None, warn: Warn) -> str | None:
    """A segment's `name`, or the `other` that only its words or only its turns have.

    Either that one place was edited, or the other two were. People give names to numbered speakers.
    """
    numbered = [is_numbered(x or "") for x in (name, other)]
    if numbered == [True, False]:
        warn("a name that stood only in the words or the turns was given to their segments")
        return other
    if numbered != [False, True]:
        warn(_OVERRULED)
    return name


def _with_fitting_words(segment: Segment) -> Segment:
    """The segment with words that spell its text and lie in its time."""
    if segment.words and spelling(segment.words) != segment.text.strip():
        segment = replace(segment, words=retimed(segment))
    if not (words := segment.words):
        return segment
    first, last = min(word.start for word in words), max(word.end for word in words)
    shift, length = segment.start - first, segment.end - segment.start
    moved = abs(length - (last - first)) < _SAME_TIME < abs(shift) / 2
    if not moved and all(_overlap(word, segment) > -_SAME_TIME for word in words):
        return segment

    def fitted(time: float) -> float:
        return round(segment.start + length * (time - first) / ((last - first) or 1), 3)

    words = tuple(replace(word, start=fitted(word.start), end=fitted(word.end)) for word in words)
    return replace(segment, words=words)


def _by_speaker(segment: Segment) -> Iterator[_Edited]:
    """The segment with its words' speaker; in parts, if only some of them were given another."""
    names = [segment.speaker if word.speaker is None else word.speaker for word in segment.words]
    if segment.speaker not in names or len(set(names)) == 1:
        yield _Edited(segment, next(iter(names), segment.speaker))
        return
    for name, group in groupby(zip(names, segment.words, strict=True), key=lambda pair: pair[0]):
        words = tuple(word for _, word in group)
        start, end = min(word.start for word in words), max(word.end for word in words)
        part = Segment(start, end, spelling(words), name, words, segment.emotion, segment.language)
        yield _Edited(part, segment.speaker)


def spoken_by(segment: Segment, name: str | None) -> Segment:
    """The segment and its words under another speaker's name."""
    if segment.speaker == name and all(word.speaker == name for word in segment.words):
        return segment
    words = tuple(replace(word, speaker=name) for word in segment.words)
    return replace(segment, speaker=name, words=words)


def _turn_under_another_name(
    segment: Segment, turns: _Timeline[Turn], segments: _Timeline[Segment]
) -> Turn | None:
    """The turn that the segment lies in, if that is neither its speaker's nor another segment's."""
    near = list(turns.during(segment))
    if segment.speaker is None or any(turn.speaker == segment.speaker for turn in near):
        return None
    free = [
        turn
        for turn in near
        if 2 * _overlap(turn, segment) > min(turn.end - turn.start, segment.end - segment.start)
        and all(other.speaker != turn.speaker for other in segments.during(segment))
    ]
    return max(free, key=lambda turn: _likeness(turn, segment), default=None)


def _turns_after(edited: list[_Edited], turns: Sequence[Turn]) -> tuple[Turn, ...]:
    """The turns, with the time of each renamed segment given to its new speaker."""
    moved = [part for part in edited if part.former not in (None, part.segment.speaker)]
    if not moved:
        return tuple(turns)
    formers = dict.fromkeys(part.former for part in moved)
    found = [turn for turn in turns if turn.speaker not in formers]
    for former in formers:
        own = [part.segment for part in edited if part.former == former]
        talk, remains = _Timeline(own), any(segment.speaker == former for segment in own)
        for turn in (turn for turn in turns if turn.speaker == former):
            owners = list(talk.during(turn)) or ([] if remains else [talk.nearest(turn)])
            found += _divided(turn, owners) if owners else [turn]
    return merged_turns(found)


def _swapped_in_turns(parts: list[_Edited], turns: _Timeline[Turn]) -> bool:
    """Whether names that were passed on among whole speakers were passed on in the turns too."""
    moved = [part for part in parts if part.former != part.segment.speaker]
    staying = {part.former for part in parts if part.former == part.segment.speaker}
    formers = {part.former for part in moved}
    if formers & staying or not formers & {part.segment.speaker for part in moved}:
        return False
    vote = 0.0
    for segment, former in moved:
        for turn in turns.during(segment):
            side = (turn.speaker == segment.speaker) - (turn.speaker == former)
            vote += side * _likeness(turn, segment)
    return vote > 0


def _has_only_own_turn(segment: Segment, turns: _Timeline[Turn]) -> bool:
    return {turn.speaker for turn in turns.during(segment)} == {segment.speaker}


def _divided(turn: Turn, owners: list[Segment]) -> Iterator[Turn]:
    """The turn, cut halfway between each two segments that now have different speakers."""
    changes = [(a, b) for a, b in pairwise(owners) if a.speaker != b.speaker]
    cuts = [min(max(round((a.end + b.start) / 2, 3), turn.start), turn.end) for a, b in changes]
    names = [owners[0].speaker, *(b.speaker for _, b in changes)]
    for name, (start, end) in zip(
        names, pairwise([turn.start, *sorted(cuts), turn.end]), strict=True
    ):
        if name is not None and start < end:
            yield Turn(start, end, name)


def merged_turns(turns: list[Turn]) -> tuple[Turn, ...]:
    """The turns sorted by their starts, with each speaker's overlapping turns joined."""
    own: dict[str, list[Turn]] = defaultdict(list)
    for turn in sorted(turns, key=lambda turn: turn.start):
        if (earlier := own[turn.speaker]) and turn.start < earlier[-1].end:
            earlier[-1] = replace(earlier[-1], end=max(earlier[-1].end, turn.end))
        else:
            earlier.append(turn)
    return tuple(sorted((turn for part in own.values() for turn in part), key=lambda x: x.start))


def _overlap(first: Segment | Turn | Word, second: Segment | Turn) -> float:
    """The seconds that two spans share; below 0 by the gap between them, if there is one."""
    return min(first.end, second.end) - max(first.start, second.start)


def _likeness(turn: Turn, segment: Segment) -> float:
    """The intersection over union of a turn and a segment that overlap."""
    return _overlap(turn, segment) / (max(turn.end, segment.end) - min(turn.start, segment.start))
