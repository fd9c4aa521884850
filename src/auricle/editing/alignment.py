"""Timing a script or a corrected transcript by the words that a recogniser heard."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, compress, groupby

import numpy as np

from auricle.base.clock import Span, clock, listed
from auricle.base.text import Break, breaks_after, is_unspaced, split_words
from auricle.editing.gaps import Written, expected_seconds, fill_gaps
from auricle.editing.matching import tokens
from auricle.editing.word_matching import Pair, paired
from auricle.errors import OptionError, Warnings
from auricle.transcript import Segment, Transcript, Word
from auricle.transcript.segmenting import segments
from auricle.transcript.word_times import spelling

# A text belongs to a recording if this share of the shorter one's letters are in runs of words that
# both have, or if one such run is long.
_LEAST_SHARE, _SHORTEST_RUN, _CONVINCING_RUN = 0.25, 3, 20
# A sentence with less than this share of its words found is taken for a chance likeness.
_LEAST_OF_SENTENCE = 0.25
# A word that was heard has at least this, as 0 says that it was not.
_LEAST_PROBABILITY = 0.001
# Fewer words than this, missing on either side, are a slip or the recogniser's error.
_FEWEST_REPORTED = 4
_LONGEST_LINE_SECONDS, _LONGEST_SENTENCE_SECONDS = 30.0, 60.0


def aligned(
    script: Transcript, heard: Transcript, speech: Sequence[Span], warnings: Warnings
) -> Transcript:
    """The `script`, each of whose segments is a line, with the times of the `heard` words.

    `speech` is where the voice detector found any, in order.
    A word that was not heard has the probability 0, and a sentence that was not said has no length.
    """
    written, words = list(_written(script, heard.language)), heard.words
    if not written:
        raise OptionError("the text has no words")
    found = _matched(written, words)
    unwritten = fill_gaps(written, found, words, speech, heard.part or (0.0, heard.duration))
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


def _written(script: Transcript, language: str | None) -> Iterator[Written]:
    sentence = 0
    for line, segment in enumerate(script.segments):
        text = segment.text.strip()
        texts = split_words(text if not text or is_unspaced(text[0]) else f" {text}")
        for word, ending in zip(texts, breaks_after(texts, language), strict=True):
            yield Written(word, line, sentence)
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


def _matched(written: list[Written], heard: Sequence[Word]) -> dict[int, tuple[int, int]]:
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


def _report(written: list[Written], unwritten: list[Sequence[Word]], warnings: Warnings) -> None:
    """The messages quote nothing, as a transcript keeps them."""
    places, count = list[str](), 0
    sentences = {word.sentence for word in written if word.span[0] < word.span[1]}
    for is_found, group in groupby(written, lambda word: word.probability > 0):
        run = list(group)
        first, last = run[0].span, run[-1].span
        is_crowded = last[1] - first[0] < expected_seconds(run) / 2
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


def _segments(line: Segment, written: list[Written], language: str | None) -> Iterator[Segment]:
    """A line as one segment. A long one is cut into sentences, as is one that is partly unsaid."""

    def segment(words: Sequence[Word]) -> Segment:
        start, end = words[0].start, max(word.end for word in words)
        return replace(
            line, start=start, end=end, text=spelling(words), words=tuple(words), paragraph=None
        )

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
