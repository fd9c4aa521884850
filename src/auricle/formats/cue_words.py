"""A transcript's words in the order in which they are said, measured for subtitles."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from auricle.base.function_words import FUNCTION_WORDS, FunctionWords
from auricle.base.text import (
    Break,
    breaks_after,
    is_right_to_left,
    is_unspaced,
    one_line,
    split_words,
)
from auricle.formats.direction import MOST_MARKS
from auricle.transcript import Segment, Transcript, Word
from auricle.transcript.word_times import spread, whole_words

# What it costs to end a line or a cue after a word, by what else ends there.
_BREAK_COSTS = {Break.SENTENCE: 0.0, Break.CLAUSE: 0.25, Break.WORD: 1.0, Break.NONE: 3.0}
# After "Dr.", "24.", an article, a preposition or a conjunction, and before the hiragana that
# inflect a Japanese word or mark its role.
_TIED_COST = 2.0
# Before a conjunction, where a clause often begins without a comma.
_CONJUNCTION_COST = 0.5
# Real letters carry fewer combining marks than this, and so many still fit on a line.
_MOST_COMBINING = 8


class Voice(NamedTuple):
    """Whose line a word goes on."""

    speaker: str | None
    track: int
    """Tells apart segments that have one speaker, or none, and yet overlap."""


class CueWord(NamedTuple):
    """A word with all that cutting cues needs to know of it. Times are seconds."""

    text: str
    """The word, with the space before it."""
    width: int
    start: float
    end: float
    middle: float
    """The time halfway through it, but never before that of the voice's previous word."""
    break_cost: float
    """What it costs to end a line or a cue after it."""
    voice: Voice
    segment: int
    """The index of its segment, in the order of their starts."""
    right_to_left: bool
    room: int
    """The width of a line that it opens, less what direction marks may take of it."""
    is_name: bool
    """Whether it is part of the speaker's name, for which a label had no room."""


def width(text: str) -> int:
    """The room that a text takes on a line. Chinese and Japanese characters take that of two."""
    if text.isascii():
        return len(text)
    return len(text) + sum(unicodedata.east_asian_width(c) in "WF" for c in text)


@lru_cache(maxsize=256)
def name_label(speaker: str | None) -> str:
    """A speaker's name with a colon, on one line, or "" if there is no name."""
    return f"{name}:" if (name := one_line(speaker or "").strip()) else ""


def cue_words(
    transcript: Transcript, line_width: int, *, named: bool, single_line: bool
) -> list[CueWord]:
    """All words that were said, sorted by their middles.

    With `named`, a name joins them that is too long for a line, or for `single_line` with a word.
    """
    found: list[CueWord] = []
    busy_until: dict[Voice, float] = defaultdict(float)
    spoken = (segment for segment in transcript.segments if not segment.is_unspoken)
    for number, segment in enumerate(sorted(spoken, key=lambda x: x.start)):
        voice = Voice(segment.speaker, 0)
        while busy_until[voice] > segment.start:
            voice = voice._replace(track=voice.track + 1)
        language = segment.language or transcript.language
        right_to_left = is_right_to_left(segment.text, language)
        words, label = _words(segment), name_label(segment.speaker)
        mixed = any(map(is_right_to_left, f"{label} {segment.text}".split()))
        room = line_width - MOST_MARKS * mixed
        is_new = not found or found[-1].voice.speaker != segment.speaker
        needed = width(f"{label} {words[0].word.lstrip()}" if single_line and words else label)
        name = list[Word]()
        if words and label and named and is_new and needed > room:
            words[0] = replace(words[0], word=f" {words[0].word.lstrip()}")
            name = spread(split_words(f" {label}"), words[0].start, words[0].start)
        name, words = ([part for word in x for part in _fitting(word, room)] for x in (name, words))
        words[:0] = name
        middle = busy_until[voice]
        for n, (word, cost) in enumerate(zip(words, _break_costs(words, language), strict=True)):
            middle = max(middle, (word.start + word.end) / 2)
            measured = word.word, width(word.word), word.start, word.end, middle
            found.append(
                CueWord(*measured, cost, voice, number, right_to_left, room, n < len(name))
            )
        busy_until[voice] = middle
    return sorted(found, key=lambda word: word.middle)


def _words(segment: Segment) -> list[Word]:
    words = [
        replace(word, word=text)
        for word in whole_words(segment)
        if (text := re.sub(r"^\s+|\s\s+", " ", one_line(word.word)).rstrip())
    ]
    if words and not is_unspaced(words[0].word[0]):  # It may follow another segment on a line.
        words[0] = replace(words[0], word=f" {words[0].word.lstrip()}")
    return words


def _fitting(word: Word, room: int) -> list[Word]:
    """The word, or its letters if it is longer than a line."""
    if width(word.word.strip()) <= room:
        return [word]
    letters = [""]
    for character in word.word:
        combines = unicodedata.category(character)[0] == "M" and len(letters[-1]) < _MOST_COMBINING
        if letters[-1].strip() and not combines:
            letters.append("")
        letters[-1] += character
    return spread(letters, word.start, word.end)


def _break_costs(words: list[Word], language: str | None) -> Iterator[float]:
    texts = [word.word for word in words]
    endings = breaks_after(texts, language)
    small = FUNCTION_WORDS.get(language or "", FunctionWords())
    conjunctions = small.coordinators | small.subordinators
    leaning = small.determiners | small.prepositions | conjunctions
    for text, following, ending in zip(texts, texts[1:], endings, strict=False):
        if ending is not Break.WORD:
            yield _BREAK_COSTS[ending]
        elif text.endswith(".") or "ぁ" <= following[0] <= "ゖ" or text.strip().lower() in leaning:
            yield _TIED_COST
        else:
            yield (
                _CONJUNCTION_COST
                if following.strip().lower() in conjunctions
                else _BREAK_COSTS[ending]
            )
    if words:
        yield _BREAK_COSTS[Break.SENTENCE]
