"""Cutting a transcript into subtitle cues that can be read in passing."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from auricle.text import Break, breaks_after, is_unspaced, one_line
from auricle.transcript import Segment, Transcript, Word

LINE_WIDTH = 42
_LONGEST_SECONDS, _SHORTEST_SECONDS, _CHARACTERS_PER_SECOND = 7.0, 1.0, 17


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    lines: tuple[str, ...]
    speaker: str | None


class _Piece(NamedTuple):
    text: str
    width: int
    break_cost: float


def cues(transcript: Transcript, *, named: bool) -> list[Cue]:
    """At most two lines each, one speaker each, never overlapping.

    With `named`, the text of a cue starts with its speaker's name when the speaker changes.
    """
    found: list[Cue] = []
    for segment in sorted(transcript.segments, key=lambda segment: segment.start):
        words = _words(segment)
        if (
            words
            and named
            and segment.speaker
            and (not found or found[-1].speaker != segment.speaker)
        ):
            first = words[0]
            label = replace(first, word=f"{one_line(segment.speaker)}: {first.word.lstrip()}")
            words[0] = label
        found += _cut([part for word in words for part in _fitting(word)], segment.speaker)
    return _spaced(found, transcript.duration)


def _width(text: str) -> int:
    """Chinese and Japanese characters take the room of two."""
    if text.isascii():
        return len(text)
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text)


def _words(segment: Segment) -> list[Word]:
    """The segment's words; if it has none, or its text was edited, its text spread evenly."""
    if "".join(word.word for word in segment.words).strip() == segment.text:
        return [
            replace(w, word=one_line(w.word)) for w in segment.words if one_line(w.word).strip()
        ]
    texts = [
        part
        for word in re.findall(r" ?\S+", one_line(segment.text))
        for part in (re.findall(r" ?.\W*", word) if any(map(is_unspaced, word)) else [word])
    ]
    return _spread(texts, segment.start, segment.end)


def _fitting(word: Word) -> list[Word]:
    """The word, in pieces if it is longer than a line."""
    if _width(word.word.strip()) <= LINE_WIDTH:
        return [word]
    pieces = re.findall(rf"\s?\S{{1,{LINE_WIDTH // 2}}}", word.word)
    return _spread(pieces, word.start, word.end)


def _spread(texts: list[str], start: float, end: float) -> list[Word]:
    ends = list(accumulate(map(len, texts), initial=0))
    times = [start + (end - start) * count / max(ends[-1], 1) for count in ends]
    return [Word(text, times[index], times[index + 1]) for index, text in enumerate(texts)]


def _break_cost(word: Word) -> float:
    return 0.25 if breaks_after([word.word, " a"])[0] > Break.WORD else 1.0


def _cut(words: list[Word], speaker: str | None) -> Iterator[Cue]:
    """Choose all breaks together: few cues, none very short, ending at punctuation or a pause."""
    best: list[tuple[float, int, tuple[str, ...]]] = [(0.0, 0, ())]
    pieces = [_Piece(word.word, _width(word.word), _break_cost(word)) for word in words]
    for end, last in enumerate(words, 1):
        pause = words[end].start - last.end if end < len(words) else 1.0
        breaking = pieces[end - 1].break_cost * (pause < 0.3 or 0.4)
        choices: list[tuple[float, int, tuple[str, ...]]] = []
        for start in reversed(range(end)):
            lines = _wrap(pieces[start:end])
            if not lines or (choices and last.end - words[start].start > _LONGEST_SECONDS):
                break
            emptiness = 1 - _width("".join(lines)) / (2 * LINE_WIDTH)
            choices.append((best[start][0] + 1 + emptiness**2 + breaking, start, lines))
        best.append(min(choices))
    found, end = [], len(words)
    while end:
        _, start, lines = best[end]
        found.append(Cue(words[start].start, words[end - 1].end, lines, speaker))
        end = start
    return reversed(found)


def _wrap(words: list[_Piece]) -> tuple[str, ...]:
    """One line, or two of about equal length, or none if the words do not fit."""
    text = "".join(word.text for word in words)
    widths = list(accumulate(word.width for word in words))
    if _width(text.strip()) <= LINE_WIDTH:
        return (text.strip(),)
    choices, length = [], 0
    for word, width in zip(words[:-1], widths, strict=False):
        length += len(word.text)
        if max(width, widths[-1] - width) <= LINE_WIDTH + 1:
            lines = (text[:length].strip(), text[length:].strip())
            if max(map(_width, lines)) <= LINE_WIDTH:
                choices.append((abs(2 * width - widths[-1]) + 16 * word.break_cost, lines))
    return min(choices)[1] if choices else ()


def _spaced(found: list[Cue], duration: float) -> list[Cue]:
    """Leave each cue up long enough to read, where the next one allows."""
    spaced: list[Cue] = []
    for index, cue in enumerate(found):
        start = max(cue.start, spaced[-1].end if spaced else 0.0)
        reading = max(len("".join(cue.lines)) / _CHARACTERS_PER_SECOND, _SHORTEST_SECONDS)
        latest = found[index + 1].start if index + 1 < len(found) else max(duration, cue.end)
        end = max(min(max(cue.end, start + reading), latest), start + 0.01)
        spaced.append(replace(cue, start=start, end=end))
    return spaced
