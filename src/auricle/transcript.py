"""The one data model, and its JSON form. Times are seconds from the start of the recording."""

import json
import os
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from auricle.errors import FormatError, OptionError
from auricle.files import write_text
from auricle.text import joined

FORMAT_VERSION = 1
MAX_BYTES = 512 * 2**20
_LARGEST = 1e7


@dataclass(frozen=True, slots=True)
class Word:
    word: str
    """With the space before it, if there is one, as in Whisper's own output."""
    start: float
    end: float
    probability: float = 1.0
    speaker: str | None = None


@dataclass(frozen=True, slots=True)
class Classification:
    """What a classifier makes of a stretch of sound. For emotion, it is how a voice sounds."""

    label: str
    probabilities: dict[str, float] = field(hash=False)
    layers: tuple[float, ...] = ()
    """What the encoder's convolutions, and then each layer, add to the label's logit.

    They sum to the label's log probability less the mean over all labels. A tiny model has none.
    """


@dataclass(frozen=True, slots=True)
class Segment:
    """A sentence or so, from one voice."""

    start: float
    end: float
    text: str
    speaker: str | None = None
    words: tuple[Word, ...] = ()
    emotion: Classification | None = None


@dataclass(frozen=True, slots=True)
class Turn:
    """A stretch in which one person speaks."""

    start: float
    end: float
    speaker: str


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...] = ()
    turns: tuple[Turn, ...] = ()
    language: str | None = None
    """The language spoken; None if it was not given and nothing was said."""
    duration: float = 0.0
    warnings: tuple[str, ...] = ()
    """What was dropped, guessed or repaired on the way from the recording."""

    @property
    def text(self) -> str:
        return joined([segment.text for segment in self.segments])

    @property
    def words(self) -> list[Word]:
        return [word for segment in self.segments for word in segment.words]

    @property
    def speakers(self) -> list[str]:
        """In order of first appearance."""
        parts: list[Segment | Turn] = [*self.segments, *self.turns]
        return list(dict.fromkeys(part.speaker for part in parts if part.speaker is not None))

    def to_json(self) -> str:
        content = {
            "format_version": FORMAT_VERSION,
            "text": self.text,
            "language": self.language,
            "duration": self.duration,
            "segments": [_as_json(number, segment) for number, segment in enumerate(self.segments)],
            "turns": [asdict(turn) for turn in self.turns],
            "warnings": self.warnings,
        }
        return json.dumps(content, ensure_ascii=False, allow_nan=False) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read Auricle's JSON, or Whisper's."""
        try:
            content = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise FormatError(f"not valid JSON: {error}") from error
        top = _Fields(content, "the transcript")
        if (version := top.get("format_version", int, FORMAT_VERSION)) > FORMAT_VERSION:
            raise FormatError(f"format version {version} needs a newer Auricle")
        segments = tuple(map(_segment, top.each("segments", "segment", required=True)))
        turns = tuple(Turn(*t.span(), t.need("speaker", str)) for t in top.each("turns", "turn"))
        last = max((segment.end for segment in segments), default=0.0)
        language, duration = top.get("language", str, None), top.number("duration", last)
        return cls(
            segments, turns, language, duration, tuple(map(str, top.get("warnings", list, [])))
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON, atomically. `auricle.formats.write` writes the other formats."""
        if Path(path).suffix.lower() not in (".json", ""):
            raise OptionError(f"{path}: save writes .json; auricle.formats.write has the others")
        write_text(Path(path), self.to_json())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            if Path(path).stat().st_size > MAX_BYTES:
                raise FormatError(f"larger than the limit of {MAX_BYTES // 2**20} MiB")
            return cls.from_json(Path(path).read_bytes())
        except OSError as error:
            raise FormatError(f"{path}: {str(error.strerror).lower()}") from error
        except FormatError as error:
            raise FormatError(f"{path}: {error}") from error


class _Fields:
    """A JSON object whose values are checked as they are taken."""

    def __init__(self, content: object, where: str) -> None:
        if not isinstance(content, dict):
            raise FormatError(f"{where} is not an object")
        self._content: dict[str, Any] = content
        self._where = where

    def get(self, key: str, kind: type | tuple[type, ...], default: Any) -> Any:
        value = self._content.get(key)
        if value is not None and (isinstance(value, bool) or not isinstance(value, kind)):
            raise FormatError(f"{self._where} has a {key!r} of the wrong type")
        return default if value is None else value

    def need(self, key: str, kind: type | tuple[type, ...]) -> Any:
        if (value := self.get(key, kind, None)) is None:
            raise FormatError(f"{self._where} has no {key!r}")
        return value

    def number(self, key: str, default: float | None = None) -> float:
        kinds = (int, float)
        value = self.need(key, kinds) if default is None else self.get(key, kinds, default)
        if not 0 <= value <= _LARGEST:
            raise FormatError(f"{self._where} has a {key!r} that is out of range")
        return float(value)

    def numbers(self, key: str, kind: type[list[Any] | dict[str, Any]]) -> Any:
        """A list or an object that holds only finite numbers."""
        found = self.get(key, kind, kind())
        values = found.values() if kind is dict else found
        if not all(type(value) in (int, float) and abs(value) <= _LARGEST for value in values):
            raise FormatError(f"{self._where} has {key!r} that are not all numbers")
        return found

    def part(self, key: str) -> "_Fields | None":
        content = self._content.get(key)
        return None if content is None else _Fields(content, f"the {key} of {self._where}")

    def span(self) -> tuple[float, float]:
        start, end = self.number("start"), self.number("end")
        if end < start:
            raise FormatError(f"{self._where} ends before it starts")
        return start, end

    def each(self, key: str, noun: str, *, required: bool = False) -> list["_Fields"]:
        items = self.need(key, list) if required else self.get(key, list, [])
        return [_Fields(item, f"{noun} {i} of {self._where}") for i, item in enumerate(items)]


def _segment(fields: _Fields) -> Segment:
    words = tuple(
        Word(
            w.need("word", str),
            *w.span(),
            w.number("probability", 1.0),
            w.get("speaker", str, None),
        )
        for w in fields.each("words", "word")
    )
    text = fields.need("text", str).strip()
    emotion = _classification(part) if (part := fields.part("emotion")) else None
    return Segment(*fields.span(), text, fields.get("speaker", str, None), words, emotion)


def _classification(fields: _Fields) -> Classification:
    layers = tuple(fields.numbers("layers", list))
    return Classification(fields.need("label", str), fields.numbers("probabilities", dict), layers)


def _as_json(number: int, segment: Segment) -> dict[str, Any]:
    content = {"id": number, **asdict(segment)}
    if segment.emotion is None:
        del content["emotion"]
    return content
