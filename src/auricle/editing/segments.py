"""Splitting a segment in two, and joining several."""

from collections.abc import Sequence
from dataclasses import replace

from auricle.base.text import joined
from auricle.editing.speakers import checked_index
from auricle.errors import OptionError
from auricle.transcript import Segment, Transcript, Word
from auricle.transcript.consistency import with_speakers
from auricle.transcript.word_times import spelling, whole_words


def split_segment(transcript: Transcript, index: int, word: int) -> Transcript:
    """Cut the segment at `index` in two. The second part begins with its word number `word`."""
    segment = transcript.segments[checked_index(transcript, index)]
    words = timed_words(segment)
    if not 0 < word < len(words):
        raise OptionError(
            f"segment {index} has {len(words)} words, so it cannot be split before word {word}"
        )
    first = replace(with_words(segment, words[:word]), end=max(x.end for x in words[:word]))
    second = replace(
        with_words(segment, words[word:]), start=min(x.start for x in words[word:]), paragraph=None
    )
    before, after = transcript.segments[:index], transcript.segments[index + 1 :]
    return replace(transcript, segments=(*before, first, second, *after))


def join_segments(transcript: Transcript, first: int, last: int) -> Transcript:
    """Make one segment of those from `first` to `last`, both included, with the first's speaker."""
    if checked_index(transcript, first) >= checked_index(transcript, last):
        raise OptionError(f"segment {last} does not come after segment {first}")
    names = [segment.speaker for segment in transcript.segments]
    names[first : last + 1] = [names[first]] * (last + 1 - first)
    segments, turns = with_speakers(transcript.segments, transcript.turns, names)
    parts, words = segments[first : last + 1], list[Word]()
    for opening, *others in filter(None, map(timed_words, parts)):
        if words:
            before = words[-1].word
            opening = replace(opening, word=joined([before, opening.word.lstrip()])[len(before) :])
        words += [opening, *others]
    whole = replace(
        max(parts, key=lambda part: part.end - part.start),  # For its language and emotion.
        start=min(part.start for part in parts),
        end=max(part.end for part in parts),
        paragraph=parts[0].paragraph,
        text=spelling(words),
        words=tuple(words) if any(part.words for part in parts) else (),
    )
    return replace(
        transcript, segments=(*segments[:first], whole, *segments[last + 1 :]), turns=turns
    )


def timed_words(segment: Segment) -> tuple[Word, ...]:
    """The segment's words. If it has none, those of its text share its time."""
    return segment.words or whole_words(segment)


def with_words(segment: Segment, words: Sequence[Word]) -> Segment:
    """The segment with these words as its text. One that had no word times gets none."""
    return replace(segment, text=spelling(words), words=tuple(words) if segment.words else ())
