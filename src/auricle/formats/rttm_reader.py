"""Reading NIST's RTTM, which says who speaks when.

A line is `TYPE FILE CHANNEL START LENGTH <NA> <NA> NAME CONFIDENCE <NA>`. Many programs write file
ids and names that hold spaces, so fields are found by the `<NA>` beside them, not by counting.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from auricle.base.clock import Span
from auricle.errors import FormatError
from auricle.formats.lines import as_number, numbered_lines, span, split_fields, unquoted
from auricle.transcript import Turn

_OTHER_KINDS = (
    *("SPKR-INFO", "SEGMENT", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH"),
    *("FILLER", "EDIT", "IP", "SU", "CB", "A/P"),
)
# pandas reads `<NA>` as a missing value, and writes an empty field for it.
_EMPTY = ("<NA>", "NA", "")
_UP_TO_NAME = 8


@dataclass
class Diarization:
    """What an RTTM file says of one recording."""

    turns: list[Turn] = field(default_factory=list)
    excluded: list[Span] = field(default_factory=list)
    """The `NOSCORE` regions."""


def read(path: Path) -> list[Turn]:
    """Read the turns of an RTTM file. Raises `FormatError` if it describes several recordings."""
    recordings = read_all(path)
    if len(recordings) > 1:
        raise FormatError(f"{path}: describes {len(recordings)} recordings, not one")
    return [turn for recording in recordings.values() for turn in recording.turns]


def read_all(path: Path) -> dict[str, Diarization]:
    """Read each recording that an RTTM file describes, by its file id."""
    found: dict[str, Diarization] = defaultdict(Diarization)
    turns = []
    for number, line in numbered_lines(path):
        kind, *fields = _fields(line) or [";;"]
        if kind.upper() in _OTHER_KINDS or kind.startswith((";", "#")):
            continue
        try:
            if kind.upper() not in ("SPEAKER", "NOSCORE"):
                raise FormatError("it must start with SPEAKER, and then a space or a tab")
            name, times, rest = _located(fields)
            if kind.upper() == "NOSCORE":
                found[name].excluded.append(times)
            else:
                turns.append((found[name], times, *_name_and_confidence(rest)))
        except FormatError as error:
            raise FormatError(f"{path}: line {number} is not an RTTM turn: {error}") from error
    # In "Speaker 1 <NA>", the 1 is a confidence only if the file's other lines state one too.
    rated = any(_is_fraction(confidence) for *_, confidence in turns)
    for recording, times, name, confidence in turns:
        recording.turns.append(Turn(*times, name if rated else f"{name} {confidence}".strip()))
    return dict(found)


def _fields(line: str) -> list[str]:
    """Split a line. Tabs say exactly where the name ends. Spaces may hide two empty fields."""
    cells = [unquoted(cell) for cell in line.strip().split("\t")]
    if len(cells) >= _UP_TO_NAME and all(cells[:5]):
        return cells[:_UP_TO_NAME]
    fields = split_fields(line := unquoted(line))
    if any(text in _EMPTY for text in fields):
        return fields
    return split_fields(line.replace("   ", " <NA> <NA> ", 1))


def _located(fields: list[str]) -> tuple[str, Span, list[str]]:
    """The file id, the times, and the fields from the name on."""
    starts = (
        at
        for at in range(2, len(fields) - 2)
        if fields[at + 2] in _EMPTY and None not in map(as_number, fields[at : at + 2])
    )
    at = next(starts, 2)
    if len(fields) < at + 2 or not (times := span(*fields[at : at + 2], length=True)):
        raise FormatError("a start and a length in seconds must follow the file id and channel")
    return " ".join(fields[: at - 1]), times, fields[at + 4 :]


def _name_and_confidence(fields: list[str]) -> tuple[str, str]:
    """The name, and the number that stands where a confidence would, if there is one."""
    if not fields or fields[0] in ("<NA>", ""):
        raise FormatError("it has no speaker's name in the eighth field")
    end = next((at for at in range(1, len(fields)) if fields[at] in _EMPTY), len(fields))
    if any(text not in _EMPTY and as_number(text) is None for text in fields[end:]):
        raise FormatError("more text follows its last field")
    if end == len(fields) > 2 and _is_fraction(fields[-2]) and as_number(fields[-1]) is not None:
        end -= 1  # The last field is the signal look-ahead time.
    if end > 1 and len(fields) - end < 2 and as_number(fields[end - 1]) is not None:
        return " ".join(fields[: end - 1]), fields[end - 1]
    return " ".join(fields[:end]), ""


def _is_fraction(text: str) -> bool:
    return as_number(text) is not None and not text.isdigit()
