"""Reading the JSON of other Whisper tools.

| Shape | Written by |
|---|---|
| `segments`, each with `words` or not | openai-whisper, faster-whisper, WhisperX, stable-ts, ... |
| `words` beside `segments`, or alone | OpenAI's API, and Auricle's server |
| `transcription`, with `tokens` or not | whisper.cpp |
| `chunks`, perhaps with `speakers` | Transformers, insanely-fast-whisper |
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import accumulate, pairwise

from auricle.base.languages import language_code
from auricle.base.text import has_letters, is_unspaced, split_words
from auricle.errors import FormatError, OptionError
from auricle.transcript.consistency import Warn
from auricle.transcript.json_fields import LARGEST, Fields
from auricle.transcript.parts import Segment, Word
from auricle.transcript.segmenting import segments
from auricle.transcript.word_times import letters_of, retimed, spelling, whole_words

HEAD_BYTES = 32
"""How much of a file `is_whisper_cpp` needs."""
_SPECIAL_TOKEN = re.compile(r"\[_\w+\]|<\|.*\|>")
# A last chunk without an end is taken to be spoken at this pace.
_CHARACTERS_PER_SECOND = 15
# Chunks that hold fewer words than this on average are timed words or tokens, not segments.
_FEWEST_WORDS = 1.5


def is_whisper_cpp(content: bytes) -> bool:
    """Whether the first bytes of a JSON file show that whisper.cpp wrote it."""
    return b'"systeminfo"' in content[:HEAD_BYTES]


def read_language(top: Fields) -> str | None:
    """The language as a code, or as it stands if it is unknown. OpenAI's API gives a name."""
    name: str | None = (top.part("result") or top).get("language", str, None)
    with suppress(OptionError):
        return language_code(name or "")
    return name or None


def read_segments(top: Fields, language: str | None, warn: Warn) -> list[Segment]:
    """The segments of a file in any of the shapes above, with words where it times them."""
    if "segments" in top:
        found = [_segment(fields, warn) for fields in top.each("segments", "segment")]
        if found and not any(segment.words for segment in found):
            found = _with_words(found, _words(top, warn))
    elif "transcription" in top:
        entries = top.each("transcription", "segment")
        found = _grouped([_whisper_cpp(fields, warn) for fields in entries], language)
        if any("\ufffd" in segment.text for segment in found):
            warn("some characters are broken in the file, and stand as \ufffd")
    elif "chunks" in top:
        found = _grouped(_chunks(top, warn), language)
    elif "words" in top:
        words = _words(top, warn)
        text = top.get("text", str, None) or " ".join(word.word.strip() for word in words)
        found = _sentences(text, words, language)
    else:
        raise FormatError("the transcript has no 'segments', nor any other text with times")
    return [_finished(segment, warn) for segment in found if segment.text.strip()]


def _segment(fields: Fields, warn: Warn) -> Segment:
    words, text = _words(fields, warn), fields.need("text", str)
    if words and not ("start" in fields and "end" in fields):
        start, end = words[0].start, words[-1].end
    else:
        start, end = fields.need("start", (int, float)), fields.need("end", (int, float))
    if (span := _span(start, end, warn)) is None:
        span = fields.span()  # It names the time that is out of range.
    return Segment(*span, text, _speaker(fields), words, fields.emotion())


def _words(fields: Fields, warn: Warn) -> tuple[Word, ...]:
    """The words that have times. The others get theirs from their neighbours, by `retimed`."""
    words = []
    for word in fields.each("words", "word"):
        text = word.need("word" if "word" in word or "text" not in word else "text", str)
        start, end = (word.get(key, (int, float), None) for key in ("start", "end"))
        span = _span(start, end, warn)
        if span is not None:
            words.append(Word(text, *span, _probability(word), _speaker(word)))
        elif has_letters(text):
            warn("some words have no times; they were given the gap between their neighbours")
    return tuple(words)


def _probability(fields: Fields) -> float:
    for key in ("probability", "score", "confidence", "p"):
        if 0 <= (value := fields.get(key, (int, float), -1)) <= 1:
            return float(value)
    return 1.0


def _speaker(fields: Fields) -> str | None:
    name = fields.get("speaker", (str, int), None)
    return None if name in (None, "", "?") else str(name)


def _span(start: object, end: object, warn: Warn) -> tuple[float, float] | None:
    """A start and an end in order, or None unless both are times. Tools leave NaN or null."""
    if not (isinstance(start, int | float) and isinstance(end, int | float)):
        return None
    if not (abs(start) <= LARGEST and abs(end) <= LARGEST):
        return None
    if not 0 <= start <= end:
        warn("some times lie before 0, or end before they start; they were moved up")
    return float(max(start, 0)), float(max(start, end, 0))


def _with_words(found: list[Segment], words: Sequence[Word]) -> list[Segment]:
    """Give each segment its part of one list of words.

    They go by the text if they spell it, as people may talk at once, and otherwise by time.
    """
    texts = [letters_of(segment.text) for segment in found]
    spelled = [letters_of(word.word) for word in words]
    borders: list[float]
    places: list[float]
    if [x for text in texts for x in text] == [x for word in spelled for x in word]:
        borders = list(accumulate(map(len, texts[:-1])))
        places = list(accumulate(map(len, spelled), initial=0))
    else:
        borders = [(first.end + second.start) / 2 for first, second in pairwise(found)]
        places = [(word.start + word.end) / 2 for word in words]
    own: list[list[Word]] = [[] for _ in found]
    for word, place in zip(words, places, strict=False):
        own[bisect_right(borders, place)].append(word)
    return [replace(segment, words=tuple(x)) for segment, x in zip(found, own, strict=True)]


def _whisper_cpp(fields: Fields, warn: Warn) -> Segment:
    def span(timed: Fields) -> tuple[float, float] | None:
        if (offsets := timed.part("offsets")) is None:
            return None
        return _span(offsets.number("from") / 1000, offsets.number("to") / 1000, warn)

    fields.need("offsets", dict)
    tokens = [
        Word(text, *times, _probability(token))
        for token in fields.each("tokens", "token")
        if not _SPECIAL_TOKEN.fullmatch(text := token.need("text", str)) and (times := span(token))
    ]
    start, end = span(fields) or (0.0, 0.0)
    return Segment(start, end, fields.need("text", str), _speaker(fields), tuple(tokens))


def _chunks(top: Fields, warn: Warn) -> list[Segment]:
    found = _timestamped(top.each("chunks", "chunk"), warn)
    # This list is the chunks again, with speakers, but it can stop short of the last ones.
    if not (named := _timestamped(top.each("speakers", "speaker"), warn)):
        return found
    starts = [chunk.start for chunk in named]
    return [
        replace(chunk, speaker=named[max(bisect_right(starts, chunk.start) - 1, 0)].speaker)
        for chunk in found
    ]


def _timestamped(chunks: list[Fields], warn: Warn) -> list[Segment]:
    found: list[Segment] = []
    stamps = [[*chunk.need("timestamp", list), None, None][:2] for chunk in chunks]
    for chunk, ((start, end), following) in zip(chunks, pairwise([*stamps, [None]]), strict=True):
        text = chunk.need("text", str)
        if (span := _span(start, end, warn)) is None:
            warn("a chunk lacks a time; it was guessed from its neighbours or its length")
            start, _ = _span(start, start, warn) or (found[-1].end if found else 0.0, 0.0)
            guess = start, round(start + len(text) / _CHARACTERS_PER_SECOND, 3)
            span = _span(start, following[0], warn) or guess
        found.append(Segment(*span, text, _speaker(chunk)))
    return found


def _grouped(chunks: list[Segment], language: str | None) -> list[Segment]:
    """Segments of whole words, from chunks that are either segments with tokens, or words."""
    counts = [len(split_words(chunk.text)) for chunk in chunks]
    if len(chunks) > 1 and sum(counts) < _FEWEST_WORDS * len(chunks):
        words = [Word(x.text, x.start, x.end, _least_probability(x), x.speaker) for x in chunks]
        chunks = _sentences(_decoded(spelling(words)), _whole_characters(words), language)
    chunks = [replace(x, text=_decoded(x.text), words=_whole_characters(x.words)) for x in chunks]
    return [replace(x, words=whole_words(x)) if x.words else x for x in chunks]


def _least_probability(chunk: Segment) -> float:
    return min((word.probability for word in chunk.words), default=1.0)


def _whole_characters(tokens: Sequence[Word]) -> tuple[Word, ...]:
    """Join the tokens that hold parts of one character, as whisper.cpp writes their raw bytes."""
    whole: list[Word] = []
    for token in tokens:
        if whole and "\udc80" <= token.word[:1] <= "\udcbf":  # UTF-8's continuation bytes
            last = whole.pop()
            token = replace(last, word=last.word + token.word, end=max(last.end, token.end))
        whole.append(token)
    return tuple(replace(token, word=_decoded(token.word)) for token in whole)


def _decoded(text: str) -> str:
    """The text with its undecoded bytes, which Python holds as surrogates, read as UTF-8."""
    return re.sub(
        "[\udc80-\udcff]+",
        lambda match: match[0].encode(errors="surrogateescape").decode(errors="replace"),
        text,
    )


def _sentences(text: str, words: Sequence[Word], language: str | None) -> list[Segment]:
    if not words:
        if text.strip():
            raise FormatError("the transcript has text, but no times")
        return []
    whole = retimed(Segment(words[0].start, words[-1].end, text, None, tuple(words)))
    found = segments(whole, [word.speaker for word in whole], language)
    return [replace(segment, end=max(segment.start, segment.end)) for segment in found]


def _finished(segment: Segment, warn: Warn) -> Segment:
    """The segment with words that spell its text and lie in its time, and with their speaker."""
    segment = replace(segment, text=segment.text.strip())
    if segment.words and spelling(segment.words) != segment.text:
        segment = replace(segment, words=retimed(segment))
    if not (words := segment.words):
        return segment
    if not words[0].word[:1].isspace() and not is_unspaced(segment.text[0]):
        words = (replace(words[0], word=f" {words[0].word}"), *words[1:])
        segment = replace(segment, words=words)
    if segment.speaker is None and (names := Counter(x.speaker for x in words if x.speaker)):
        segment = replace(segment, speaker=names.most_common(1)[0][0])
    first, last = min(word.start for word in words), max(word.end for word in words)
    if first > segment.end or last < segment.start:
        warn("some words are timed outside their segments; they were moved into them")
        return segment
    return replace(segment, start=min(segment.start, first), end=max(segment.end, last))
