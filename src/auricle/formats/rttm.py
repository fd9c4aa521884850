"""NIST's RTTM: who speaks when."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from auricle.errors import FormatError
from auricle.formats.lines import span
from auricle.text import one_line
from auricle.text_files import read_text
from auricle.transcript import Transcript, Turn

_OTHER_KINDS = (
    *("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
)


def render(transcript: Transcript, name: str) -> str:
    return "".join(
        f"SPEAKER {_field(name)} 1 {turn.start:.3f} {turn.end - turn.start:.3f} <NA> <NA> "
        f"{_field(turn.speaker)} <NA> <NA>\n"
        for turn in turns_of(transcript)
        if round(turn.end - turn.start, 3) > 0
    )


def turns_of(transcript: Transcript) -> Sequence[Turn]:
    """Its turns, or if it has none, its segments."""
    return transcript.turns or [
        Turn(segment.start, segment.end, segment.speaker)
        for segment in transcript.segments
        if segment.speaker is not None
    ]


def read(path: Path) -> list[Turn]:
    """The turns of a file that describes one recording."""
    return [turn for turns in read_all(path).values() for turn in turns]


def read_all(path: Path) -> dict[str, list[Turn]]:
    """The turns of each recording that the file names."""
    found = defaultdict(list)
    for number, line in enumerate(read_text(path).splitlines(), 1):
        kind, *fields = line.split() or [";;"]
        if kind == "SPEAKER" and len(fields) > 6 and (times := span(*fields[2:4], length=True)):
            found[fields[0]].append(Turn(*times, fields[6]))
        elif kind not in _OTHER_KINDS and not kind.startswith((";", "#")):
            raise FormatError(f"{path}: line {number} is not an RTTM turn")
    return dict(found)


def _field(text: str) -> str:
    """Fields are split at white space, so one can hold none."""
    return "_".join(one_line(text).split()) or "_"
