"""What can be asked of one recording, checked before any work is done."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, Self, TypedDict

from auricle.base.languages import language_code
from auricle.errors import OptionError

DEFAULT_MODEL = "base"
MAX_SPEAKERS = 100
MAX_VOICES = 200
MAX_NAME = 100
MAX_BEAMS = 16
MAX_THREADS = 256
RECOGNITION_STRENGTH = 0.85
"""How much of the denoised audio recognition hears; benchmarks/denoise_words.py tunes it."""

Task = Literal["transcribe", "translate"]
Precision = Literal["int8", "float32"]
Speakers = str | int | tuple[int, int]
""""auto", "off", a count, or a range as "2-4" or (2, 4)."""


class SpeakerKeywords(TypedDict, total=False):
    """The keywords of `diarize`."""

    speakers: Speakers
    voices: Mapping[str, Any] | None
    """For each name, a source with that person alone, a list of them, or a `Voice`."""
    voice_store: str | os.PathLike[str] | None
    channels_as_speakers: bool
    sample_rate: int | None
    track: int | None


class Keywords(SpeakerKeywords, total=False):
    """The keywords of `transcribe` and `stream`."""

    language: str | None
    task: Task | None
    prompt: str | None
    beam_size: int
    denoise: bool | float
    emotion: bool


class LiveKeywords(TypedDict, total=False):
    """The keywords of `live`."""

    sample_rate: int | None
    language: str | None
    prompt: str | None
    speakers: Speakers
    voices: Mapping[str, Any] | None
    voice_store: str | os.PathLike[str] | None


@dataclass(frozen=True)
class SpeakerCount:
    least: int = 1
    most: int = MAX_SPEAKERS

    @classmethod
    def parse(cls, value: Speakers) -> Self | None:
        """None stands for "off"."""
        text = "-".join(map(str, value)) if isinstance(value, tuple | list) else str(value)
        text = text.strip().lower()
        if text in ("auto", "off"):
            return cls() if text == "auto" else None
        if match := re.fullmatch(r"([0-9]{1,4})(?:-([0-9]{1,4}))?", text):
            least, most = int(match[1]), int(match[2] or match[1])
            if 1 <= least <= most <= MAX_SPEAKERS:
                return cls(least, most)
        raise OptionError(
            f"speakers must be auto, off, a count or a range such as 2-4, from 1 to "
            f"{MAX_SPEAKERS}; not {value!r}"
        )


@dataclass(frozen=True)
class Options:
    language: str | None = None
    task: Task | None = None
    """None leaves it to the model, most of which transcribe."""
    prompt: str | None = None
    beam_size: int = 1
    speakers: Speakers = "auto"
    denoise: bool | float = False
    sample_rate: int | None = None
    track: int | None = None
    emotion: bool = False
    voices: Mapping[str, Any] | None = None
    voice_store: str | os.PathLike[str] | None = None
    channels_as_speakers: bool = False

    def __post_init__(self) -> None:
        if self.task not in (None, "transcribe", "translate"):
            raise OptionError(f"task must be transcribe or translate, not {self.task!r}")
        check_range("beam size", self.beam_size, MAX_BEAMS)
        self._check_speakers()
        check_strength(self.denoise)
        if self.language is not None:
            detect = self.language.strip().lower() in ("", "auto")
            object.__setattr__(self, "language", None if detect else language_code(self.language))

    def _check_speakers(self) -> None:
        count, voices = SpeakerCount.parse(self.speakers), self.voices or {}
        if not isinstance(voices, Mapping) or len(voices) > MAX_VOICES:
            raise OptionError(f"voices must map at most {MAX_VOICES} names to recordings")
        for name in voices:
            checked_name(name)
        if count is None and (voices or self.voice_store or self.channels_as_speakers):
            raise OptionError("voices and channels as speakers need speakers, which are off")
        if self.channels_as_speakers and count != SpeakerCount():
            raise OptionError("the channels give the number of speakers, so leave that at auto")

    @property
    def speaker_count(self) -> SpeakerCount | None:
        return SpeakerCount.parse(self.speakers)

    @property
    def denoising_strength(self) -> float:
        return RECOGNITION_STRENGTH if self.denoise is True else float(self.denoise)


def checked_name(name: str) -> str:
    """A person's name, without the space around it."""
    if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME or not name.isprintable():
        raise OptionError(f"a name must be 1 to {MAX_NAME} printable characters, not {name!r:.120}")
    if re.fullmatch(r"SPEAKER[_ ][0-9]+", name.strip()):
        raise OptionError(f"{name} is how strangers are numbered; choose another name")
    return name.strip()


def check_strength(value: float) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise OptionError(f"the strength of denoising must be from 0 to 1, not {value!r}")
    return float(value)


def check_range(name: str, value: int, most: int) -> int:
    if not isinstance(value, int) or not 1 <= value <= most:
        raise OptionError(f"{name} must be a whole number from 1 to {most}, not {value!r}")
    return value
