"""Times for the words of a text, from timed words that spell it or nearly do."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

from auricle.base.text import is_unspaced, split_words, word_starts
from auricle.transcript.parts import Segment, Word


class _Letter(NamedTuple):
    start: float
    end: float
    source: int | None
    """The index of the timed word that it is kept from. None if it is new."""


class _Run(NamedTuple):
    """Letters in a row, or one letter of a script without spaces: what texts are compared by."""

    letters: list[str]
    offset: int
    """Where it begins in its text."""


def spelling(words: Sequence[Word]) -> str:
    """The text that the words spell together, without space around it."""
    return "".join(word.word for word in words).strip()


def letters_of(text: str) -> list[str]:
    """The letters and digits of a text in lower case: all that bears on how it sounds."""
    return [letter for run in _runs(text) for letter in run.letters]


def retimed(segment: Segment) -> tuple[Word, ...]:
    """Make timed words that spell the segment's text, from its own words, which may not.

    A word that stays keeps its times, even with other punctuation or case. New words share the
    time of those that they replace, or else the gap between their neighbours.
    """
    text = segment.text.strip()
    if segment.words and segment.words[0].word.startswith(" ") and text:
        text = f" {text}"
    return _timed(segment, text, keep_cuts=True)


def whole_words(segment: Segment) -> tuple[Word, ...]:
    """Exactly one timed word for each word of the text, even if tokens are timed, or nothing is."""
    texts = [word.word for word in segment.words]
    if spelling(segment.words) != segment.text.strip() or not texts:
        return _timed(segment, segment.text, keep_cuts=False)
    if split_words("".join(texts)) == texts:
        return segment.words
    return _timed(segment, "".join(texts), keep_cuts=False)


def spread(texts: Sequence[str], start: float, end: float) -> list[Word]:
    """Make a word of each text, sharing the seconds from `start` to `end` by their lengths."""
    times = _shares([len(text) for text in texts], start, end)
    return [Word(text, *span) for text, span in zip(texts, times, strict=True)]


def _timed(segment: Segment, text: str, *, keep_cuts: bool) -> tuple[Word, ...]:
    """Cut `text` into words and time them. With `keep_cuts`, kept words keep their borders."""
    old, runs = segment.words, _runs(text)
    if not runs:
        return (Word(text, segment.start, segment.end, 1.0, segment.speaker),) if text else ()
    letters = list(_letter_times(segment, runs))
    places = [run.offset + step for run in runs for step in range(len(run.letters))]
    starts, cuts = set(word_starts(text)), [(0, 0)]
    for number, (before, letter) in enumerate(pairwise(letters), 1):
        between = range(places[number - 1] + 1, places[number] + 1)
        cut = next((index for index in between if index in starts), None)
        if keep_cuts and before.source is not None and letter.source is not None:
            if before.source != letter.source and (
                cut is not None or is_unspaced(text[between[-1]])
            ):
                cut = between[-1] if cut is None else cut
            elif cut is not None and not text[cut].isspace():
                cut = None
        if cut is not None:
            cuts.append((cut, number))
    words, speaker = [], next((word.speaker for word in old), segment.speaker)
    for (cut, first), (next_cut, last) in pairwise([*cuts, (len(text), len(letters))]):
        own = letters[first:last]
        sources = [old[n] for n in dict.fromkeys(x.source for x in own) if n is not None]
        word = Word(text[cut:next_cut], own[0].start, max(own[0].start, own[-1].end))
        if sources:
            speaker = sources[0].speaker
            word = replace(word, probability=fmean(source.probability for source in sources))
        words.append(replace(word, speaker=speaker))
    return tuple(words)


def _letter_times(segment: Segment, runs: list[_Run]) -> Iterator[_Letter]:
    """A time for each letter of `runs`, from the segment's words."""
    keys, timed = [], []
    for source, word in enumerate(segment.words):
        own = _runs(word.word)
        spans = iter(_shares([1] * sum(len(run.letters) for run in own), word.start, word.end))
        keys += [tuple(run.letters) for run in own]
        timed += [[_Letter(*next(spans), source) for _ in run.letters] for run in own]
    wanted = [tuple(run.letters) for run in runs]
    if [x for key in keys for x in key] == [x for key in wanted for x in key]:
        yield from (letter for run in timed for letter in run)
        return
    for kind, first, last, new_first, new_last in SequenceMatcher(None, keys, wanted).get_opcodes():
        gone, new = timed[first:last], wanted[new_first:new_last]
        if kind == "equal":
            yield from (letter for run in gone for letter in run)
            continue
        if len(gone) == len(new):
            room = [(run[0].start, run[-1].end) for run in gone]
        elif gone:
            room = _shares(list(map(len, new)), gone[0][0].start, gone[-1][-1].end)
        else:
            end = timed[last][0].start if last < len(timed) else segment.end
            start = timed[first - 1][-1].end if first else min(segment.start, end)
            room = _shares(list(map(len, new)), start, end)
        for key, span in zip(new, room, strict=True):
            yield from (_Letter(*times, None) for times in _shares([1] * len(key), *span))


def _runs(text: str) -> list[_Run]:
    runs: list[_Run] = []
    is_open = False
    for index, character in enumerate(text):
        if unicodedata.category(character)[0] not in "LMN":
            is_open = False
        elif is_open and not is_unspaced(character):
            runs[-1].letters.append(character.casefold())
        else:
            runs.append(_Run([character.casefold()], index))
            is_open = not is_unspaced(character)
    return runs


def _shares(weights: Sequence[int], start: float, end: float) -> list[tuple[float, float]]:
    """Spans in a row, to the millisecond, that fill the time by their weights."""
    if not weights:
        return []
    end = max(start, end)
    step = (end - start) / max(sum(weights), 1)
    inner = [min(max(round(start + step * x, 3), start), end) for x in accumulate(weights[:-1])]
    return list(pairwise([start, *inner, end]))
