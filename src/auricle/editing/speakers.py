"""Renaming and merging speakers, and giving segments to another."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from auricle.base.clock import listed
from auricle.base.text import one_line
from auricle.errors import OptionError
from auricle.options import MAX_NAME
from auricle.transcript import Transcript
from auricle.transcript.consistency import merged_turns, spoken_by, with_speakers


def rename_speakers(transcript: Transcript, names: Mapping[str, str]) -> Transcript:
    """Give speakers new names, all at once. Those who get the same name become one speaker."""
    if unknown := [old for old in names if old not in transcript.speakers]:
        known = listed(transcript.speakers) or "none"
        raise OptionError(f"there is no speaker {unknown[0]!r}; the transcript has {known}")
    new = {old: checked_speaker(name) for old, name in names.items()}
    segments = (
        spoken_by(x, new[x.speaker]) if x.speaker in new else x for x in transcript.segments
    )
    turns = [
        replace(turn, speaker=new.get(turn.speaker, turn.speaker)) for turn in transcript.turns
    ]
    return replace(transcript, segments=tuple(segments), turns=merged_turns(turns))


def assign_speaker(transcript: Transcript, indices: Iterable[int], speaker: str) -> Transcript:
    """Give the segments at these indices, and their time in the turns, to an old or new speaker."""
    names, speaker = [segment.speaker for segment in transcript.segments], checked_speaker(speaker)
    for index in indices:
        names[checked_index(transcript, index)] = speaker
    segments, turns = with_speakers(transcript.segments, transcript.turns, names)
    return replace(transcript, segments=segments, turns=turns)


def checked_index(transcript: Transcript, index: int) -> int:
    """Return `index`, which must be that of a segment."""
    if not 0 <= index < (count := len(transcript.segments)):
        raise OptionError(f"there is no segment {index}; the transcript has {count}, from 0 on")
    return index


def checked_speaker(name: str) -> str:
    """A speaker's name on one line. Raises `OptionError` if it is blank or too long."""
    if not 0 < len(line := one_line(name).strip()) <= MAX_NAME:
        raise OptionError(f"a speaker's name must be 1 to {MAX_NAME} characters, not {name!r:.120}")
    return line
