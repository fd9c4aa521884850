"""Timing a script or a corrected transcript by the words that a recogniser heard."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, compress, groupby, pairwise

import numpy as np

from auricle.base.clock import Span, clock, listed
from auricle.base.text import Break, breaks_after, is_unspaced, split_words
from auricle.editing.matching import tokens
from auricle.editing.word_matching import Pair, paired
from auricle.errors import OptionError, Warnings
from auricle.transcript import Segment, Transcript, Word
from auricle.transcript.segmenting import segments
from auricle.transcript.word_times import spelling, spread

# A text belongs to a recording if this share of the shorter one's letters are in runs of words that
# both have, or if one such run is long.
_LEAST_SHARE, _SHORTEST_RUN, _CONVINCING_RUN = 0.25, 3, 20
# A sentence with less than this share of its words found is taken for a chance likeness.
_LEAST_OF_SENTENCE = 0.25
_LETTER_SECONDS = 0.065
# A word that was heard has at least this, as 0 says that it was not.
_LEAST_PROBABILITY = 0.001
# What is said in place of one digit, or of one Chinese character, in letters.
_DIGIT_LETTERS, _SYLLABLE_LETTERS = 5, 3
# A heard word does not belong to a sentence beyond such a pause.
_PAUSE_SECONDS = 0.8
# Fewer words than this, missing on either side, are a slip or the recogniser's error.
_FEWEST_REPORTED = 4
_LONGEST_LINE_SECONDS, _LONGEST_SENTENCE_SECONDS = 30.0, 60.0


@dataclass
class _Written:
    """A word of the text, and its time once that is known."""

    text: str
    line: int
    sentence: int
    span: Span = (0.0, 0.0)
    probability: float = 0.0


def aligned(script: Transcript, heard: Transcript, warnings: Warnings) -> Transcript:
    """The `script`, each of whose segments is a line, with the times of the `heard` words.

    A word that was not heard has the probability 0, and a sentence that was not said has no length.
    """
    written, words = list(_written(script, heard.language)), heard.words
    if not written:
        raise OptionError("the text has no words")
    found = _matched(written, words)
    unwritten = list[Sequence[Word]]()
    edges = [(-1, -1, -1), *((n, *found[n]) for n in sorted(found)), (len(written), len(words), 0)]
    for (before, _, last), (after, first, _) in pairwise(edges):
        room = heard.part or (0.0, heard.duration)
        unwritten.append(_fill(written, before, after, words[last + 1 : first], room))
    _report(written, unwritten, warnings)
    lines = groupby(written, lambda word: word.line)
    timed = [
        x for n, own in lines for x in _segments(script.segments[n], list(own), heard.language)
    ]
    return replace(
        heard,
        segments=tuple(timed),
        turns=(),
        warnings=(*heard.warnings, *warnings.messages),
        redacted=script.redacted,
    )


def _written(script: Transcript, language: str | None) -> Iterator[_Written]:
    sentence = 0
    for line, segment in enumerate(script.segments):
        text = segment.text.strip()
        texts = split_words(text if not text or is_unspaced(text[0]) else f" {text}")
        for word, ending in zip(texts, breaks_after(texts, language), strict=True):
            yield _Written(word, line, sentence)
            sentence += ending is Break.SENTENCE
        sentence += 1


def _units(texts: Sequence[str]) -> tuple[list[str], list[int]]:
    """What is compared, and the index of the word that each is from. "Don't" is one unit."""
    keys, owners = list[str](), list[int]()
    for index, text in enumerate(texts):
        own = [token.keys[0] for token in tokens(text.replace("'", "").replace("’", ""))]
        keys += own
        owners += [index] * len(own)
    return keys, owners


def _matched(written: list[_Written], heard: Sequence[Word]) -> dict[int, tuple[int, int]]:
    """Time the written words that were heard. Returns the first and the last heard word of each."""
    keys, owners = _units([word.text for word in written])
    heard_keys, heard_owners = _units([word.word for word in heard])
    sentences = np.array([written[n].sentence for n in owners], int)
    pairs = paired(keys, heard_keys, np.diff(sentences, prepend=-1, append=-1) != 0)
    sizes = np.bincount(sentences)
    hits = np.bincount(sentences[[unit for unit, _ in pairs]], minlength=len(sizes))
    runs = [
        len(list(x))
        for _, x in groupby(enumerate(pairs), lambda x: (x[1][0] - x[0], x[1][1] - x[0]))
    ]
    _check_belonging(keys, heard_keys, pairs, runs)
    in_run = np.repeat(runs, runs) >= _FEWEST_REPORTED
    believed = hits >= _LEAST_OF_SENTENCE * sizes
    believed[sentences[[unit for unit, _ in pairs]][in_run]] = True
    counts, found = np.bincount(heard_owners), dict[int, tuple[int, int]]()
    firsts = list(accumulate(counts.tolist(), initial=0))
    for unit, heard_unit in (pair for pair in pairs if believed[sentences[pair[0]]]):
        word, index = written[owners[unit]], heard_owners[heard_unit]
        source, place = heard[index], heard_unit - firsts[index]
        step = (source.end - source.start) / int(counts[index])
        start, end = (round(source.start + step * n, 3) for n in (place, place + 1))
        word.span = word.span[0] if owners[unit] in found else start, end
        word.probability = max(source.probability, _LEAST_PROBABILITY)
        found[owners[unit]] = found.get(owners[unit], (index,))[0], index
    return found


def _check_belonging(keys: list[str], heard: list[str], pairs: list[Pair], runs: list[int]) -> None:
    shortest = min(_SHORTEST_RUN, (min(len(keys), len(heard)) + 1) // 2)
    in_runs = compress(pairs, np.repeat(runs, runs) >= shortest)
    letters = sum(len(keys[unit]) for unit, _ in in_runs)
    least = _LEAST_SHARE * min(len("".join(keys)), len("".join(heard)))
    if not pairs or (letters < least and max(runs) < _CONVINCING_RUN):
        why = "next to none of its sentences are said" if heard else "no speech was found"
        raise OptionError(f"the text is not of this recording, in which {why}")


def _letters(text: str) -> int:
    """About how many letters it takes to say a text."""
    return sum(
        _DIGIT_LETTERS if x.isdigit() else _SYLLABLE_LETTERS if is_unspaced(x) else 1
        for x in text
        if x.isalnum()
    )


def _fill(
    written: list[_Written], before: int, after: int, heard: Sequence[Word], room: Span
) -> Sequence[Word]:
    """Time the words between two that were found, and return the `heard` that none accounts for.

    Those that finish a sentence stay near it, as do those that begin one. Whole sentences between
    get what is left, if that is about what they need.
    """
    gap = written[before + 1 : after]
    left = written[before] if before >= 0 else None
    right = written[after] if after < len(written) else None
    start = left.span[1] if left else room[0]
    end = max(right.span[0] if right else room[1], start)
    if left and right and left.sentence == right.sentence:
        if not gap or _size(heard) > 2 * _size(gap) + 20:
            count, until = _reach(gap, heard, start, end)
            _place(gap, start, until)
            return heard[count:]
        _place(gap, *((heard[0].start, heard[-1].end) if heard else (start, end)))
        return []
    tail = [word for word in gap if left and word.sentence == left.sentence]
    head = [word for word in gap if right and word.sentence == right.sentence]
    share = start + (end - start) * _size(tail) / max(_size(tail) + _size(head), 1)
    mirrored = [replace(x, start=-x.end, end=-x.start) for x in reversed(heard)]
    count, since = _reach(head, mirrored, -end, -share)
    _place(head, -since, end)
    heard, end = heard[: len(heard) - count], -since
    count, until = _reach(tail, heard, start, end)
    _place(tail, start, until)
    return _fill_sentences(
        gap[len(tail) : len(gap) - len(head)], heard[count:], until if left else end
    )


def _fill_sentences(gap: list[_Written], heard: Sequence[Word], time: float) -> Sequence[Word]:
    """A short sentence may be misheard as a whole. A long one that matches nothing was not said."""
    if heard and 0 < len(gap) <= _FEWEST_REPORTED and _size(heard) <= 3 * _size(gap) + 5:
        _place(gap, heard[0].start, heard[-1].end)
        return []
    _place(gap, time, time)
    return heard


def _size(words: Sequence[Word] | Sequence[_Written]) -> int:
    return sum(_letters(x.word if isinstance(x, Word) else x.text) for x in words)


def _reach(
    gap: list[_Written], heard: Sequence[Word], start: float, limit: float
) -> tuple[int, float]:
    """How many `heard` words from `start` on stand for the `gap`, and when it ends."""
    count, left = 0, _size(gap)
    for word in heard:
        size = _letters(word.word)
        is_apart = word.start - start > _PAUSE_SECONDS + left * _LETTER_SECONDS
        if left <= 0 or (count and 2 * left < size) or is_apart or word.start >= limit:
            break
        count, left, start = count + 1, left - size, word.end
    missing = left if not count or left > _DIGIT_LETTERS else 0
    return count, min(start + missing * _LETTER_SECONDS, limit)


def _place(gap: list[_Written], start: float, end: float) -> None:
    timed = spread([word.text for word in gap], round(start, 3), round(end, 3))
    for word, place in zip(gap, timed, strict=True):
        word.span = place.start, place.end


def _report(written: list[_Written], unwritten: list[Sequence[Word]], warnings: Warnings) -> None:
    """The messages quote nothing, as a transcript keeps them."""
    places, count = list[str](), 0
    sentences = {word.sentence for word in written if word.span[0] < word.span[1]}
    for is_found, group in groupby(written, lambda word: word.probability > 0):
        run = list(group)
        first, last = run[0].span, run[-1].span
        is_crowded = last[1] - first[0] < _size(run) * _LETTER_SECONDS / 2
        is_whole = any(word.sentence not in sentences for word in run)
        if not is_found and (is_whole or (len(run) >= _FEWEST_REPORTED and is_crowded)):
            lines = "-".join(dict.fromkeys(str(word.line + 1) for word in (run[0], run[-1])))
            places.append(f"line {lines} ({clock(first[0])})")
            count += len(run)
    if places:
        warnings.add(f"{count} words of the text were not found in the speech: {listed(places)}")
    if extra := [run for run in unwritten if len(run) >= _FEWEST_REPORTED]:
        times = listed([f"{clock(run[0].start)}-{clock(run[-1].end)}" for run in extra])
        warnings.add(f"{sum(map(len, extra))} spoken words are not in the text: {times}")


def _segments(line: Segment, written: list[_Written], language: str | None) -> Iterator[Segment]:
    """A line as one segment. A long one is cut into sentences, as is one that is partly unsaid."""

    def segment(words: Sequence[Word]) -> Segment:
        start, end = words[0].start, max(word.end for word in words)
        return replace(line, start=start, end=end, text=spelling(words), words=tuple(words))

    sentences = [
        segment([Word(x.text, *x.span, x.probability, line.speaker) for x in own])
        for _, own in groupby(written, lambda word: word.sentence)
    ]
    whole = segment([word for sentence in sentences for word in sentence.words])
    is_mixed = len({sentence.is_unspoken for sentence in sentences}) > 1
    if whole.end - whole.start <= _LONGEST_LINE_SECONDS and not is_mixed:
        yield whole
        return
    for sentence in sentences:
        if sentence.end - sentence.start <= _LONGEST_SENTENCE_SECONDS:
            yield sentence
        else:
            words = sentence.words
            yield from (segment(x.words) for x in segments(words, [None] * len(words), language))
