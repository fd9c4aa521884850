"""From labelled stretches of speech to turns."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from auricle.diarization.spans import Span
from auricle.transcript import Segment, Turn

# A breath or a hesitation does not end a turn, unless someone else speaks in it.
_LONGEST_PAUSE_IN_TURN, _TOUCHING_SECONDS = 0.7, 0.2


def span_turns(spans: Sequence[Span], labels: Iterable[int]) -> list[Turn]:
    """The turns by their start, given a label for each span."""
    return joined_turns(
        Turn(span.start, span.end, str(label)) for span, label in zip(spans, labels, strict=True)
    )


def joined_turns(stretches: Iterable[Turn]) -> list[Turn]:
    """Join each speaker's stretches across short pauses. The turns come by their start."""
    ordered = sorted(stretches, key=lambda stretch: stretch.start)
    starts, reach = [x.start for x in ordered], list(accumulate((x.end for x in ordered), max))
    turns, latest = list[Turn](), dict[str, int]()
    for stretch in ordered:
        if (index := latest.get(stretch.speaker)) is not None:
            last = turns[index]
            pause = stretch.start - last.end
            if pause <= _TOUCHING_SECONDS or (
                pause <= _LONGEST_PAUSE_IN_TURN
                and reach[bisect_left(starts, stretch.start) - 1] <= last.end
            ):
                turns[index] = Turn(last.start, max(last.end, stretch.end), last.speaker)
                continue
        latest[stretch.speaker] = len(turns)
        turns.append(stretch)
    return [Turn(round(x.start, 3), round(x.end, 3), x.speaker) for x in turns]


def covering(turns: Sequence[Turn], segments: Iterable[Segment]) -> tuple[Turn, ...]:
    """The turns, and one more for each segment that lies outside all of its speaker's.

    The end of a sentence may stay with its speaker, though the voice there seemed another's.
    """
    own, added = defaultdict[str, list[Turn]](list), list[Turn]()
    for turn in turns:
        own[turn.speaker].append(turn)
    for segment in segments:
        if segment.speaker is not None and segment.start < segment.end:
            near = own[segment.speaker]
            index = bisect_right(near, segment.start, key=lambda turn: turn.end)
            if index == len(near) or near[index].start >= segment.end:
                added.append(Turn(segment.start, segment.end, segment.speaker))
    return tuple(sorted([*turns, *added], key=lambda turn: turn.start))
