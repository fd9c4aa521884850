"""Spans of time in seconds, and leaving out what an output says in those that are not scored."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from auricle.base.clock import Span
from auricle.evaluation.normalisers import split_words
from auricle.transcript import Segment

# Times closer than this are the same. A start plus a length is seldom exactly the next start.
_PRECISION = 1e-6


def merge_spans(spans: Iterable[Span]) -> list[Span]:
    """Sort the spans, drop empty ones and join those that overlap. Two that touch stay two."""
    found: list[Span] = []
    for start, end in sorted(spans):
        if end - start <= _PRECISION:
            continue
        if found and start < found[-1][1] - _PRECISION:
            found[-1] = found[-1][0], max(found[-1][1], end)
        else:
            found.append((max(start, found[-1][1]) if found else start, end))
    return found


def subtract_spans(spans: Iterable[Span], holes: Iterable[Span]) -> list[Span]:
    """The parts of `spans` that lie outside the `holes`, in order."""
    spans, holes = merge_spans(spans), merge_spans(holes)
    borders = sorted({x for span in (*spans, *holes) for x in span})
    intervals = pairwise(borders)
    return [x for x in intervals if _contains_middle(spans, *x) and not _contains_middle(holes, *x)]


def drop_words_in(segments: Sequence[Segment], regions: Sequence[Span]) -> list[Segment]:
    """The segments without the words whose middle lies in one of the sorted `regions`."""
    kept = []
    for segment in segments:
        words = [
            (word.word, word.start, word.end) for word in segment.words
        ] or _evenly_timed_words(segment)
        scored = [text for text, start, end in words if not _contains_middle(regions, start, end)]
        whole = len(scored) == len(words)
        kept.append(segment if whole else replace(segment, text="".join(scored), words=()))
    return kept


def is_split(segment: Segment, regions: Sequence[Span]) -> bool:
    """Whether one of the sorted `regions` starts or ends inside the segment."""
    last = bisect_left(regions, segment.end - _PRECISION, key=lambda region: region[0]) - 1
    if last < 0 or regions[last][1] <= segment.start + _PRECISION:
        return False
    return regions[last][0] > segment.start or regions[last][1] < segment.end


def _contains_middle(regions: Sequence[Span], start: float, end: float) -> bool:
    """Whether the middle of `start` and `end` lies in one of the sorted `regions`."""
    middle = (start + end) / 2
    at = bisect_left(regions, middle, key=lambda region: region[1])
    return at < len(regions) and regions[at][0] <= middle


def _evenly_timed_words(segment: Segment) -> list[tuple[str, float, float]]:
    """The words of a segment that has no word times, at an even pace."""
    words = split_words(segment.text)
    each = (segment.end - segment.start) / max(len(words), 1)
    starts = (segment.start + index * each for index in range(len(words)))
    return [(f" {word}", start, start + each) for word, start in zip(words, starts, strict=True)]
