"""Changing stretches of a transcript's text, also across segments, and no other word."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import NamedTuple

from auricle.base.clock import Span
from auricle.base.text import has_letters
from auricle.editing.segments import timed_words, with_words
from auricle.transcript import Segment, Transcript, Word
from auricle.transcript.word_times import retimed


class Change(NamedTuple):
    """New text for the characters from `start` up to `end`."""

    start: int
    end: int
    text: str


Find = Callable[[str], Iterable[Change]]
"""Gives the changes to a text, in order and apart."""


def rewritten(
    transcript: Transcript,
    passages: Iterable[Sequence[int]],
    find: Find,
) -> tuple[Transcript, list[Span]]:
    """Make the changes that `find` gives for the text of each passage.

    A passage is the indices of segments, whose texts are joined by line breaks. A change that spans
    several goes into the first. Also returns the times in which the old text was said.
    """
    segments, changes = transcript.segments, defaultdict[int, list[Change]](list)
    for passage in passages:
        texts = [segments[index].text.strip() for index in passage]
        starts = list(accumulate((len(text) + 1 for text in texts), initial=0))
        for start, end, text in find("\n".join(texts)):
            for n in range(bisect_right(starts, start) - 1, bisect_left(starts, end)):
                own = max(start - starts[n], 0), min(end - starts[n], len(texts[n]))
                changes[passage[n]] += [Change(*own, text)] if texts[n] else []
                text = ""
    found, spans = list[Segment](), list[Span]()
    for index, segment in enumerate(segments):
        if not changes[index]:
            found.append(segment)
        elif words := _changed_words(segment, changes[index], spans):
            found.append(with_words(segment, words))
    return replace(transcript, segments=tuple(found)), spans


def changed(text: str, changes: Iterable[Change]) -> str:
    """The text with these changes, which are in order and apart."""
    parts, done = [], 0
    for change in changes:
        parts += [text[done : change.start], change.text]
        done = change.end
    return "".join([*parts, text[done:]])


def _changed_words(segment: Segment, changes: list[Change], spans: list[Span]) -> list[Word]:
    """The segment's words after the changes. The times of those that went are added to `spans`."""
    old, words, done = timed_words(segment), list[Word](), 0
    for first, last, text in _touched(old, changes):
        words += old[done:first]
        gone, done = old[first:last], last
        span = min(word.start for word in gone), max(word.end for word in gone)
        spans.append(span if segment.words else (segment.start, segment.end))
        if has_letters(text):
            *new, final = retimed(Segment(*span, text, segment.speaker, gone))
            words += [*new, replace(final, word=final.word + text[len(text.rstrip()) :])]
        elif words and text.strip():  # Only its punctuation is left, which a comma gives way to.
            words[-1] = replace(words[-1], word=words[-1].word.rstrip(", ") + text.strip())
    return [*words, *old[done:]]


def _touched(words: Sequence[Word], changes: list[Change]) -> Iterator[tuple[int, int, str]]:
    """The first and the end of each run of words that the changes touch, and its new text."""
    whole = "".join(word.word for word in words)
    lead = len(whole) - len(whole.lstrip())
    starts = list(accumulate((len(word.word) for word in words), initial=-lead))
    runs: list[tuple[int, int, list[Change]]] = []
    for change in changes:
        first, last = bisect_right(starts, change.start) - 1, bisect_left(starts, change.end)
        own = [change]
        if runs and first < runs[-1][1]:
            first, _, own = runs.pop()
            own.append(change)
        runs.append((first, last, own))
    for first, last, own in runs:
        moved = (Change(x.start - starts[first], x.end - starts[first], x.text) for x in own)
        yield first, last, changed("".join(word.word for word in words[first:last]), moved)
