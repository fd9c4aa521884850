"""New speakers for a finished transcript. Its text, times and corrections stay as they are."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice

from auricle.base.text import is_numbered, is_unspaced, joined
from auricle.diarization.attribution import TOO_FEW_SPEAKERS, SpeakerAttribution
from auricle.diarization.naming import numbered_name
from auricle.diarization.turns import covering
from auricle.errors import OptionError, Warnings
from auricle.transcript import Segment, Transcript, Word
from auricle.transcript.segmenting import segments
from auricle.transcript.word_times import spelling

# Decoders and containers disagree a little on how long a recording is.
_LENGTH_TOLERANCE = 2.0
# A name is kept if its old and its new speaker have this share of their words in common.
_SAME_PERSON_SHARE = 0.75


def check_length(transcript: Transcript, seconds: float) -> None:
    """Raise `OptionError` if the transcript cannot be that of a recording of this length."""
    last = max((segment.end for segment in transcript.segments), default=0.0)
    is_stated = transcript.duration > last  # Without a length of its own, it has its last time.
    excess = max(transcript.duration, last) - seconds
    if (abs(excess) if is_stated else excess) > _LENGTH_TOLERANCE:
        raise OptionError(
            f"the transcript is not of this recording: it covers {seconds + excess:.0f} s, "
            f"and the recording lasts {seconds:.0f} s"
        )


def reassigned(
    transcript: Transcript, speakers: SpeakerAttribution, warnings: Warnings
) -> Transcript:
    """The transcript with the `speakers` of its recording, to whom all windows have been added."""
    parts = [_timed_words(segment) for segment in transcript.segments]
    before = [word for part in parts for word in part]
    speakers.add(None, [], before)
    words, turns = speakers.finish(warnings, transcript.language)
    if words and not turns:
        raise OptionError("the transcript is not of this recording, in which no speech was found")
    names = _kept_names(before, words, [turn.speaker for turn in turns], warnings)
    labels = (names[word.speaker or ""] for word in words)
    pieces = [
        (piece, segment.speaker)
        for segment, part in zip(transcript.segments, parts, strict=True)
        for piece in _split(segment, list(islice(labels, len(part))))
    ]
    found = _rejoined(pieces, transcript.language)
    earlier = (x for x in transcript.warnings if not x.startswith(TOO_FEW_SPEAKERS))
    return replace(
        transcript,
        segments=tuple(found),
        turns=covering([replace(turn, speaker=names[turn.speaker]) for turn in turns], found),
        warnings=tuple(dict.fromkeys([*earlier, *warnings.messages])),
    )


def _timed_words(segment: Segment) -> list[Word]:
    """Its words, ready to follow another segment's. Without word times, it is one word."""
    first, *others = segment.words or [Word(segment.text, segment.start, segment.end)]
    space = "" if first.word[:1].isspace() or is_unspaced(first.word[:1]) else " "
    return [replace(first, word=space + first.word, speaker=segment.speaker), *others]


def _kept_names(
    before: Sequence[Word], after: Sequence[Word], in_turns: Iterable[str], warnings: Warnings
) -> dict[str, str]:
    """What to call each new speaker: the name that the user gave, where it is plainly theirs."""
    shared = defaultdict[tuple[str, str], float](float)
    old_totals, new_totals = defaultdict[str, float](float), defaultdict[str, float](float)
    for word, again in zip(before, after, strict=True):
        old, new, seconds = word.speaker or "", again.speaker or "", word.end - word.start
        shared[old, new] += seconds
        old_totals[old] += seconds
        new_totals[new] += seconds
    given = [name for name in old_totals if name and not is_numbered(name)]
    speakers = dict.fromkeys([*new_totals, *in_turns])
    names = {name: name for name in speakers if not is_numbered(name)}  # These are known voices.
    for (old, new), seconds in shared.items():
        agreed = seconds > _SAME_PERSON_SHARE * max(old_totals[old], new_totals[new])
        if agreed and old in given and old not in speakers:
            names.setdefault(new, old)
    if lost := [name for name in given if name not in names.values()]:
        warnings.add(f"no new speaker is plainly {' or '.join(lost)}, so name them again")
    strangers = (name for name in speakers if name not in names)
    return names | {name: numbered_name(number) for number, name in enumerate(strangers)}


def _split(segment: Segment, speakers: Sequence[str]) -> Iterator[Segment]:
    """The segment with a speaker for each word, cut wherever that changes."""
    words = [replace(x, speaker=name) for x, name in zip(segment.words, speakers, strict=False)]
    if len(set(speakers)) == 1:
        yield replace(segment, speaker=speakers[0], words=tuple(words))
        return
    for name, group in groupby(words, lambda word: word.speaker):
        own = tuple(group)
        start, end = min(word.start for word in own), max(word.end for word in own)
        yield replace(segment, start=start, end=end, text=spelling(own), speaker=name, words=own)


def _rejoined(pieces: Iterable[tuple[Segment, str | None]], language: str | None) -> list[Segment]:
    """Mend the sentences that only a change of the former speakers had cut."""
    found, previous = list[Segment](), None
    for piece, former in pieces:
        if found and former != previous and _goes_on(last := found[-1], piece, language):
            longer = max(last, piece, key=lambda x: x.end - x.start)
            text, words = joined([last.text, piece.text]), (*last.words, *_timed_words(piece))
            found[-1] = replace(longer, start=last.start, end=piece.end, text=text, words=words)
        else:
            found.append(piece)
        previous = former
    return found


def _goes_on(first: Segment, second: Segment, language: str | None) -> bool:
    """Whether recognising them under one speaker would have made one segment of the two."""
    if not (first.words and second.words and first.end <= second.start):
        return False
    if (first.speaker, first.language) != (second.speaker, second.language):
        return False
    words = [*first.words, *_timed_words(second)]
    return len(segments(words, [None] * len(words), first.language or language)) == 1
