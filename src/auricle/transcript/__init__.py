"""The one data model, and its JSON form. Times are seconds from the start of the recording."""

import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from auricle.base.clock import Span
from auricle.base.files import write_text
from auricle.base.text import joined
from auricle.base.text_files import MAX_TEXT_BYTES, read_text
from auricle.errors import FormatError, OptionError, Warnings, warn
from auricle.transcript import foreign_json
from auricle.transcript.consistency import reconciled, warn_of_unused_edits
from auricle.transcript.json_fields import Fields
from auricle.transcript.parts import Classification, Segment, Turn, Word

__all__ = ["FORMAT_VERSION", "Classification", "Segment", "Transcript", "Turn", "Word"]

FORMAT_VERSION = 1
"""The version of the JSON that is written, and the newest that is read."""


@dataclass(frozen=True)
class Transcript:
    """Who said what, and when, in one recording.

    Its words and turns always agree with its segments: edit those, and the rest follows.
    """

    segments: tuple[Segment, ...] = ()
    turns: tuple[Turn, ...] = ()
    language: str | None = None
    """The language that is spoken most; None if it was not given and nothing was said."""
    duration: float = 0.0
    """The length of the recording in seconds."""
    warnings: tuple[str, ...] = ()
    """What was dropped, guessed or repaired on the way from the recording."""
    models: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    """The names of the models that made it, under `words`, `speakers`, `emotion` or `denoising`."""
    part: Span | None = None
    """The start and the end of what was transcribed, if that was not all of the recording."""
    redacted: tuple[Span, ...] | None = None
    """The times that no output lets anyone hear. None unless the transcript has been redacted."""

    def __post_init__(self) -> None:
        def note(message: str) -> None:
            if message not in self.warnings:
                object.__setattr__(self, "warnings", (*self.warnings, message))
                warn(message)

        segments, turns = reconciled(tuple(self.segments), tuple(self.turns), note)
        object.__setattr__(self, "segments", segments)
        object.__setattr__(self, "turns", turns)

    @property
    def text(self) -> str:
        """The text of all segments, joined with spaces where the script uses them."""
        return joined([segment.text for segment in self.segments])

    @property
    def words(self) -> list[Word]:
        """The timed words of all segments, in the segments' order."""
        return [word for segment in self.segments for word in segment.words]

    @property
    def speakers(self) -> list[str]:
        """The speakers' names, in order of first appearance."""
        parts: list[Segment | Turn] = [*self.segments, *self.turns]
        return list(dict.fromkeys(part.speaker for part in parts if part.speaker is not None))

    def to_json(self) -> str:
        """The whole transcript as one line of JSON, which `from_json` reads back."""
        content: dict[str, Any] = {
            "format_version": FORMAT_VERSION,
            "text": self.text,
            "language": self.language,
            "duration": self.duration,
            "segments": [_as_json(number, segment) for number, segment in enumerate(self.segments)],
            "turns": [asdict(turn) for turn in self.turns],
            "warnings": self.warnings,
            **({"models": self.models} if self.models else {}),
        }
        if self.part:
            content["part"] = _span_json(self.part)
        if self.redacted is not None:
            content["redacted"] = list(map(_span_json, self.redacted))
        return json.dumps(content, ensure_ascii=False, allow_nan=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read Auricle's JSON, or that of another Whisper tool."""
        return cls._read(text, Warnings())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON, atomically. `auricle.formats.write` writes the other formats."""
        if Path(path).suffix.lower() not in (".json", ""):
            raise OptionError(f"{path}: save writes .json; auricle.formats.write has the others")
        write_text(Path(path), self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a JSON file of Auricle's, or of another Whisper tool. Raises `FormatError`."""
        text = _unusual_bytes(Path(path)) or read_text(Path(path))
        try:
            return cls._read(text, Warnings(os.fspath(path)))
        except FormatError as error:
            raise FormatError(f"{path}: {error}") from error

    @classmethod
    def _read(cls, text: str | bytes, warnings: Warnings) -> Self:
        top = Fields(_parsed(text), "the transcript")
        if (version := top.get("format_version", int, FORMAT_VERSION)) > FORMAT_VERSION:
            raise FormatError(f"format version {version} needs a newer Auricle")
        if "format_version" in top:
            language = top.get("language", str, None)
            found = list(map(_segment, top.each("segments", "segment", required=True)))
            if "text" in top:
                warn_of_unused_edits(top.need("text", str), found, warnings.add)
        else:
            language = foreign_json.read_language(top)
            found = foreign_json.read_segments(top, language, warnings.add)
        stated = [Turn(*x.span(), x.need("speaker", str)) for x in top.each("turns", "turn")]
        segments, turns = reconciled(found, stated, warnings.add)
        duration = top.number("duration", max((segment.end for segment in segments), default=0.0))
        earlier = tuple(map(str, top.get("warnings", list, [])))
        new = (message for message in warnings.messages if message not in earlier)
        own = _own_fields(top) if "format_version" in top else {}
        return cls(segments, turns, language, duration, (*earlier, *new), **own)


def _own_fields(top: Fields) -> dict[str, Any]:
    """What only Auricle's own JSON holds."""
    part, redacted = top.part("part"), top.each("redacted", "redacted time")
    return {
        "models": top.names("models"),
        "part": part.span() if part else None,
        "redacted": tuple(x.span() for x in redacted) if "redacted" in top else None,
    }


def _span_json(span: Span) -> dict[str, float]:
    return {"start": span[0], "end": span[1]}


def _unusual_bytes(path: Path) -> bytes | None:
    """The file's bytes, if only a reader of JSON can decode them.

    whisper.cpp's tokens split characters, which breaks UTF-8; and JSON in UTF-16 needs no mark.
    """
    with suppress(OSError):
        if path.is_file() and path.stat().st_size <= MAX_TEXT_BYTES:
            with path.open("rb") as file:
                head = file.read(foreign_json.HEAD_BYTES)
                if foreign_json.is_whisper_cpp(head) or b"\0" in head[:2]:
                    return head + file.read()
    return None


def _parsed(text: str | bytes) -> object:
    try:
        if isinstance(text, bytes):
            errors = "surrogateescape" if foreign_json.is_whisper_cpp(text) else "surrogatepass"
            text = text.decode(json.detect_encoding(text), errors)
        # Not strict, as neither whisper.cpp nor someone typing escapes a tab or a line break.
        content = json.loads(text.removeprefix("\ufeff"), strict=False)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"not valid JSON: {error}") from error
    # faster-whisper's segments are often saved as they come, in a list.
    return {"segments": content} if content and isinstance(content, list) else content


def _segment(fields: Fields) -> Segment:
    words = tuple(
        Word(
            word.need("word", str),
            *word.span(),
            word.number("probability", 1.0),
            word.get("speaker", str, None),
        )
        for word in fields.each("words", "word")
    )
    text, speaker = fields.need("text", str).strip(), fields.get("speaker", str, None)
    language, paragraph = fields.get("language", str, None), fields.get("paragraph", bool, None)
    return Segment(*fields.span(), text, speaker, words, fields.emotion(), language, paragraph)


def _as_json(number: int, segment: Segment) -> dict[str, Any]:
    content = {"id": number, **asdict(segment)}
    for optional in ("emotion", "language", "paragraph"):
        if content[optional] is None:
            del content[optional]
    return content
