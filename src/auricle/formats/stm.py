"""Reading NIST's STM, which says what each speaker said, as a reference to score against.

A line is `FILE CHANNEL SPEAKER START END [<LABELS>] TEXT`.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from auricle.base.clock import Span
from auricle.errors import FormatError
from auricle.formats.lines import numbered_lines, span, split_fields, unquoted
from auricle.transcript import Segment

_EXCLUDED = ("ignore_time_segment_in_scoring", "excluded_region")
_GAP = "inter_segment_gap"
_LABELS = re.compile(r"^<[^<>\s,]*(,[^<>]*)?>")
_MARKUP = re.compile(r"(\{[^{}]*\}|(?<!\S)\([^()\s]+\)(?!\S))")


@dataclass
class Reference:
    """What an STM file says of one recording."""

    segments: list[Segment] = field(default_factory=list)
    """In the order of their starts. Their texts keep the markup that `parts` reads."""
    excluded: list[Span] = field(default_factory=list)
    """The regions that are not to be scored."""


@dataclass(frozen=True)
class Alternation:
    """`{ um / uh / @ }`: any one of the texts is right. `@` is the empty one."""

    texts: tuple[str, ...]


@dataclass(frozen=True)
class OptionalWord:
    """`(word)`: right both when it is said and when it is left out."""

    text: str


def read(path: Path) -> dict[str, list[Segment]]:
    """Read the segments of each recording that an STM file describes, by its file id."""
    return {name: reference.segments for name, reference in read_all(path).items()}


def read_all(path: Path) -> dict[str, Reference]:
    """Read the segments and the excluded regions of each recording, by its file id."""
    found: dict[str, Reference] = defaultdict(Reference)
    for number, line in numbered_lines(path):
        if line.lstrip(' \t"').startswith(";;"):
            continue
        try:
            name, speaker, times, text = _segment(line)
        except FormatError as error:
            raise FormatError(f"{path}: line {number} is not an STM segment: {error}") from error
        reference = found[name]
        if speaker.lower() in _EXCLUDED or text.lower() in _EXCLUDED:
            reference.excluded.append(times)
        elif _GAP not in (speaker.lower(), text.lower()):
            reference.segments.append(Segment(*times, text, speaker))
    for reference in found.values():
        reference.segments.sort(key=lambda segment: segment.start)
    return dict(found)


def parts(text: str) -> list[str | Alternation | OptionalWord]:
    """A text's stretches of plain words, and the markup between them."""
    found: list[str | Alternation | OptionalWord] = []
    for index, piece in enumerate(_MARKUP.split(text)):
        if index % 2 == 0:
            if "{" in piece or "}" in piece:
                raise FormatError("its braces are nested or do not pair up")
            found.append(piece)
        elif piece.startswith("("):
            found.append(OptionalWord(piece[1:-1]))
        elif "(" in piece:
            raise FormatError("an optional word inside braces is not supported; write it out")
        else:
            texts = ["" if x.strip() == "@" else x.strip() for x in piece[1:-1].split("/")]
            # A single text in braces is a note such as {breath}, which need not be said.
            found.append(Alternation(tuple(texts if len(texts) > 1 else [*texts, ""])))
    return found


def _segment(line: str) -> tuple[str, str, Span, str]:
    """The file id, the speaker, the times and the text."""
    fields = [unquoted(cell) for cell in line.strip().split("\t")]
    if len(fields) < 5 or not span(*fields[3:5]):
        fields = split_fields(unquoted(line))
        if _is_shifted(fields):
            raise FormatError("it has three times; write a space in a name or a file id as _")
    if len(fields) < 5 or not (times := span(*fields[3:5])):
        raise FormatError(
            "a start and an end in seconds must follow the file id, the channel and the speaker, "
            "which hold no spaces"
        )
    text = _LABELS.sub("", " ".join(fields[5:]).strip()).strip()
    parts(text)
    return fields[0], fields[2], times, text


def _is_shifted(fields: list[str]) -> bool:
    """Whether the line is like `call 1 Speaker 2 5.0 9.0 hello`, where 2 would pass as a start."""
    times = fields[3:6]
    return (
        len(times) == 3
        and times[0].isdigit()
        and span(*times[1:]) is not None
        and (not times[2].isdigit() or fields[2].lower() == "speaker")
    )
