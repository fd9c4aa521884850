"""The options that the app offers for a new recording."""

from dataclasses import dataclass, fields
from typing import Any, Literal, Self

from auricle.app.library import Library
from auricle.options import TranscribeOptions, resolve


@dataclass(frozen=True)
class Settings:
    """What the page shows under Options. A job keeps those that it was queued with."""

    language: str = ""
    speakers: str = "auto"
    vocabulary: str = ""
    """A name or a term on each line."""
    denoise: bool = False
    voices: bool = True
    """Whether remembered voices get their names."""
    model: Literal["auto", "base"] = "auto"

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        """The settings among `stored` values, and the defaults of the others."""
        return cls(**{x.name: stored[x.name] for x in fields(cls) if x.name in stored})

    def options(self, library: Library) -> TranscribeOptions:
        """The keywords of `transcribe`. Raises `OptionError` for a value that cannot be used."""
        is_named = self.voices and self.speakers != "off" and library.voices.folder.is_dir()
        return resolve(
            {
                "language": self.language,
                "speakers": self.speakers,
                "vocabulary": self.vocabulary.splitlines() or None,
                "denoise": self.denoise,
                "voice_store": library.voices.folder if is_named else None,
            }
        )
