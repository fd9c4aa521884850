"""Times for the words of a text that the recogniser misheard or missed."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from auricle.base.clock import Span
from auricle.base.text import is_unspaced
from auricle.transcript import Word
from auricle.transcript.word_times import spread

_LETTER_SECONDS = 0.065
# What is said in place of one digit, or of one Chinese character, in letters.
_DIGIT_LETTERS, _SYLLABLE_LETTERS = 5, 3
# A heard word does not belong to a sentence beyond such a pause.
_PAUSE_SECONDS = 0.4
# So few words may all be misheard.
_SHORT_SENTENCE = 4
# A recogniser's first word may start so long after the voice does, and often so long.
_LATEST_START, _USUAL_DELAY = 0.6, 0.15


@dataclass
class Written:
    """A word of the text, and its time once that is known."""

    text: str
    line: int
    sentence: int
    span: Span = (0.0, 0.0)
    probability: float = 0.0
    """0 unless it was heard."""


def expected_seconds(words: Sequence[Written]) -> float:
    """About how long it takes to say these words."""
    return _size(words) * _LETTER_SECONDS


def fill_gaps(
    written: list[Written],
    found: Mapping[int, tuple[int, int]],
    heard: Sequence[Word],
    speech: Sequence[Span],
    room: Span,
) -> list[Sequence[Word]]:
    """Time all words within `room`, and return the runs of `heard` ones that none accounts for.

    `found` has the first and the last heard word of each written one that has its time.
    """
    edges = [(-1, -1, -1), *((n, *found[n]) for n in sorted(found)), (len(written), len(heard), 0)]
    unwritten = []
    for (before, _, last), (after, first, _) in pairwise(edges):
        left = written[before] if before >= 0 else None
        right = written[after] if after < len(written) else None
        start = left.span[1] if left else room[0]
        end = max(right.span[0] if right else room[1], start)
        gap, between = written[before + 1 : after], heard[last + 1 : first]
        if left and right and left.sentence == right.sentence:
            unwritten.append(_within_sentence(gap, between, start, end))
        else:
            unwritten.append(_between_sentences([left, *gap, right], between, speech, start, end))
    return unwritten


def _within_sentence(
    gap: list[Written], heard: Sequence[Word], start: float, end: float
) -> Sequence[Word]:
    if gap and _size(heard) <= 2 * _size(gap) + 20:
        _place(gap, *((heard[0].start, heard[-1].end) if heard else (start, end)))
        return []
    count, until = _reach(gap, heard, start, end)
    _place(gap, start, until)
    return heard[count:]


def _between_sentences(
    words: list[Written | None],
    heard: Sequence[Word],
    speech: Sequence[Span],
    start: float,
    end: float,
) -> Sequence[Word]:
    """The first and last of the `words` were found. The rest of their sentences stays near them."""
    left, right, gap = words[0], words[-1], [word for word in words[1:-1] if word]
    tail = [word for word in gap if left and word.sentence == left.sentence]
    head = [word for word in gap if right and word.sentence == right.sentence]
    share = start + (end - start) * _size(tail) / max(_size(tail) + _size(head), 1)
    mirrored = [replace(x, start=-x.end, end=-x.start) for x in reversed(heard)]
    count, since = _reach(head, mirrored, -end, -share)
    heard, since = heard[: len(heard) - count], -since
    count, until = _reach(tail, heard, start, since)
    heard, middle = heard[count:], gap[len(tail) : len(gap) - len(head)]
    _place(tail, start, until)
    voiced = _clipped(speech, until, since)
    if right and (onset := _onset(voiced, heard[-1].end if heard else until, since)) is not None:
        since, voiced = onset, _clipped(speech, until, onset)
        right.span = right.span if head else (since, right.span[1])
    _place(head, since, end)
    if heard and 0 < len(middle) <= _SHORT_SENTENCE and _size(heard) <= 3 * _size(middle) + 5:
        _place(middle, heard[0].start, heard[-1].end)
        return []
    # Speech of about their length, of which the recogniser made little, is theirs.
    seconds = sum(b - a for a, b in voiced)
    if middle and 2 * _size(heard) < _size(middle) and 0.6 < seconds / expected_seconds(middle) < 2:
        _place_in_speech(middle, voiced)
        return []
    time = until if left else since
    _place(middle, time, time)
    return heard


def _clipped(speech: Sequence[Span], start: float, end: float) -> list[Span]:
    first, last = (bisect_right(speech, time, key=lambda x: x[1]) for time in (start, end))
    return [(max(a, start), min(b, end)) for a, b in speech[first : last + 1] if a < end]


def _onset(voiced: list[Span], earliest: float, start: float) -> float | None:
    """Where the voice sets in that goes on at `start`. Without a pause, that is only a guess."""
    if not voiced or voiced[-1][1] < start:
        return None
    if voiced[-1][0] > max(earliest, start - _LATEST_START):
        return voiced[-1][0]
    return round(max((earliest + start) / 2, start - _USUAL_DELAY), 3)


def _place_in_speech(gap: list[Written], voiced: list[Span]) -> None:
    """Share the speech among the words by their lengths, and none of the pauses."""

    def time_at(seconds: float, *, is_end: bool) -> float:
        for start, end in voiced:
            if seconds < end - start + is_end * 1e-3:
                return round(start + seconds, 3)
            seconds -= end - start
        return round(voiced[-1][1], 3)

    _place(gap, 0, sum(end - start for start, end in voiced))
    for word in gap:
        start = time_at(word.span[0], is_end=False)
        word.span = start, max(time_at(word.span[1], is_end=True), start)


def _reach(
    gap: list[Written], heard: Sequence[Word], start: float, limit: float
) -> tuple[int, float]:
    """How many `heard` words from `start` on stand for the `gap`, and when it ends."""
    count, left = 0, _size(gap)
    for word in heard:
        size = _letters(word.word)
        is_apart = word.start - start > max(_PAUSE_SECONDS, left * _LETTER_SECONDS)
        if left <= 0 or (count and 2 * left < size) or is_apart or word.start >= limit:
            break
        count, left, start = count + 1, left - size, word.end
    missing = left if not count or left > _DIGIT_LETTERS else 0
    return count, min(start + missing * _LETTER_SECONDS, limit)


def _place(gap: list[Written], start: float, end: float) -> None:
    timed = spread([word.text for word in gap], round(start, 3), round(end, 3))
    for word, place in zip(gap, timed, strict=True):
        word.span = place.start, place.end


def _size(words: Sequence[Word] | Sequence[Written]) -> int:
    return sum(_letters(x.word if isinstance(x, Word) else x.text) for x in words)


def _letters(text: str) -> int:
    """About how many letters it takes to say a text; at least one."""
    sizes = (
        _DIGIT_LETTERS if x.isdigit() else _SYLLABLE_LETTERS if is_unspaced(x) else 1
        for x in text
        if x.isalnum()
    )
    return sum(sizes) or 1
