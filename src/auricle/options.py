"""Every option, declared once: its type, default, limits and help.

The API takes these as keywords. The commands make their flags from them, the server its form
fields, and a batch its manifest's columns.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypedDict, cast, get_args, get_type_hints

from auricle.base.clock import seconds_of, span_of
from auricle.base.languages import language_code
from auricle.base.text import has_letters, is_numbered, one_line
from auricle.base.text_files import read_text
from auricle.errors import OptionError

AUTO = "auto"
"""The default model: the best one for each language."""
MAX_TERMS = 10_000
MAX_SPEAKERS = 100
MAX_VOICES = 200
MAX_NAME = 100
MAX_THREADS = 256
RECOGNITION_STRENGTH = 0.85
"""The share of denoised audio in what is recognised; benchmarks/denoise_words.py tunes it."""

Task = Literal["transcribe", "translate"]
Precision = Literal["int8", "float32"]
DiarizerName = Literal["segmentation", "slow-head"]
Speakers = str | int | tuple[int, int]
"""The word "auto" or "off", a count, or a range as "2-4" or (2, 4)."""
PathLike = str | os.PathLike[str]

_SWITCH = {"false": False, "true": True, "False": False, "True": True, "0": False, "1": True}


@dataclass(frozen=True)
class Option:
    """The declaration of one option. It annotates a key of the `TypedDict`s below."""

    default: Any
    help: str
    metavar: str | None = None
    """What stands for the value in the help. None for a switch."""
    whole: bool = False
    """Whether text is read as a whole number."""
    path: bool = False
    """Whether text is read as the path of a file or a folder."""
    most: int | None = None
    """The largest value of a whole number that must be at least 1."""
    choices: tuple[str, ...] = ()
    normalise: Callable[[Any], Any] | None = None
    """Returns a value in its one spelling, or raises `OptionError`."""
    in_requests: bool = False
    """Whether a client of the server may set it. Nothing that names a path may be."""
    repeated: bool = False
    """Whether its flag may be given several times, and gives a list."""
    columns: tuple[str, ...] = ()
    """The names of a manifest's column that sets it for one recording."""

    @property
    def text_type(self) -> type:
        """What a flag or a form field holds: `bool`, `int`, `Path` or `str`."""
        if self.metavar is None:
            return bool
        if self.path:
            return Path
        return int if self.whole or self.most else str

    def checked(self, name: str, value: Any) -> Any:
        """The value in its one spelling. Raises `OptionError` if it is past the limits."""
        if value is None and self.default is None:
            return None
        if self.most:
            check_range(name.replace("_", " "), value, self.most)
        if self.choices and value not in self.choices:
            raise OptionError(f"{name} must be {' or '.join(self.choices)}, not {value!r}")
        return self.normalise(value) if self.normalise else value


@dataclass(frozen=True)
class SpeakerCount:
    """The fewest and the most speakers that a recording may be given."""

    least: int = 1
    most: int = MAX_SPEAKERS

    @classmethod
    def parse(cls, value: Speakers) -> Self | None:
        """Read the option `speakers`. None stands for "off"."""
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


def from_text(name: str, text: str, kind: type) -> Any:
    """Read a form field, a query or a manifest's cell as `kind`, which is an `Option.text_type`.

    A blank number is None. Raises `OptionError` if the text spells no such value.
    """
    if kind is bool:
        if text not in _SWITCH:
            raise OptionError(f"{name} must be one of {', '.join(_SWITCH)}, not {text[:100]!r}")
        return _SWITCH[text]
    if kind is int:
        if not re.fullmatch(r"[0-9]{0,4}", digits := text.strip()):
            raise OptionError(f"{name} must be a whole number")
        return int(digits) if digits else None
    return kind(text)


def provider_name(name: str) -> str:
    """A provider's short name: coreml for "Core ML" and for "CoreMLExecutionProvider"."""
    return "".join(name.lower().split()).removesuffix("executionprovider")


def _provider(name: object) -> str | None:
    if not isinstance(name, str):
        raise OptionError(f"provider must be a name, not {name!r:.120}")
    return None if (short := provider_name(name)) == "cpu" else short or None


def checked_name(name: str) -> str:
    """A person's name without the space around it. Raises `OptionError` if it cannot be one."""
    if not isinstance(name, str) or not 0 < len(name.strip()) <= MAX_NAME or not name.isprintable():
        raise OptionError(f"a name must be 1 to {MAX_NAME} printable characters, not {name!r:.120}")
    if is_numbered(name.strip()):
        raise OptionError(f"{name} is how strangers are numbered; choose another name")
    return name.strip()


def check_strength(value: float) -> float:
    """Return a strength of denoising, which must be from 0 to 1."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise OptionError(f"the strength of denoising must be from 0 to 1, not {value!r}")
    return float(value)


def check_range(name: str, value: int, most: int) -> int:
    """Return `value`, which must be a whole number from 1 to `most`."""
    if not isinstance(value, int) or not 1 <= value <= most:
        raise OptionError(f"{name} must be a whole number from 1 to {most}, not {value!r}")
    return value


def _languages(names: str) -> str | None:
    """The codes, each once and with commas between."""
    if names.strip().lower() in ("", "auto"):
        return None
    parts = [name for name in names.split(",") if name.strip()] or [names]
    return ",".join(dict.fromkeys(map(language_code, parts)))


def _terms(vocabulary: PathLike | Sequence[str]) -> tuple[str, ...]:
    """The terms of a file or a list, each once. Commas part them too, as spreadsheets do."""
    in_file = isinstance(vocabulary, str | os.PathLike)
    lines = (
        read_text(Path(vocabulary)).split("\n")
        if isinstance(vocabulary, str | os.PathLike)
        else vocabulary
    )
    where, terms = f"{vocabulary}: " if in_file else "", dict[str, None]()
    for number, line in enumerate(lines, 1):
        for cell in re.split(r"[;\t]|,(?![0-9])", unicodedata.normalize("NFC", line)):
            if len(term := " ".join(one_line(cell).strip().strip('"').split())) > MAX_NAME:
                raise OptionError(
                    f"{where}line {number} of the vocabulary is longer than {MAX_NAME} "
                    "characters; give one name or term to a line"
                )
            terms |= {term: None} if has_letters(term) else {}
        if len(terms) > MAX_TERMS:
            raise OptionError(f"{where}the vocabulary has more than {MAX_TERMS:,} terms")
    return tuple(terms)


def _denoise(value: bool | float) -> bool | float:
    check_strength(value)
    return value


def _voices(voices: Mapping[str, Any]) -> Mapping[str, Any]:
    if voices and (not isinstance(voices, Mapping) or len(voices) > MAX_VOICES):
        raise OptionError(f"voices must map at most {MAX_VOICES} names to recordings")
    for name in voices:
        checked_name(name)
    return voices


class RuntimeOptions(TypedDict, total=False):
    """The keywords of `Pipeline`: how it runs its models, and which it takes for speakers."""

    precision: Annotated[
        Precision,
        Option(
            "int8", "The model's arithmetic on a CPU.", "int8|float32", choices=get_args(Precision)
        ),
    ]
    provider: Annotated[
        str | None,
        Option(
            None,
            "An ONNX Runtime provider for the recogniser, such as cuda or coreml.  [default: cpu]",
            "NAME",
            normalise=_provider,
        ),
    ]
    """Any but the CPU runs in float32."""
    batch_size: Annotated[
        int | None, Option(None, "Windows that a core decodes together.", "N", most=64)
    ]
    diarizer: Annotated[
        DiarizerName | None,
        Option(
            None,
            "What finds the turns. The slow head misses more overlap and short turns, and needs "
            "no model but Whisper base.  [default: segmentation]",
            "segmentation|slow-head",
            choices=get_args(DiarizerName),
        ),
    ]
    """None leaves it to `speaker_network`. Live audio always takes the slow head."""
    speaker_model: Annotated[
        PathLike | None,
        Option(
            None,
            "An ONNX speaker embedder in WeSpeaker's convention, or a timbre network of your own.",
            "FILE|DIR",
            path=True,
        ),
    ]
    speaker_network: Annotated[
        PathLike | None,
        Option(None, "A slow head that `auricle train` made, as the diarizer.", "DIR", path=True),
    ]
    threads: Annotated[
        int | None, Option(None, "CPU threads.  [default: all, up to 8]", "N", most=MAX_THREADS)
    ]


class _RecogniserOptions(TypedDict, total=False):
    model: Annotated[
        PathLike,
        Option(
            AUTO,
            "parakeet, a Whisper size (tiny, base, small, ...), a hub id or a folder. auto takes "
            "Parakeet for its 25 languages, and Whisper small for the others and to translate.",
            "NAME",
        ),
    ]


class ModelOptions(_RecogniserOptions, RuntimeOptions, total=False):
    """The recogniser, which `Pipeline` takes first, and its keywords."""


class _WordOptions(TypedDict, total=False):
    language: Annotated[
        str | None,
        Option(
            None,
            "Such as en, en-US or English; or a choice, such as de,en.  [default: detect]",
            "CODE",
            normalise=_languages,
            in_requests=True,
            columns=("language", "lang"),
        ),
    ]
    prompt: Annotated[
        str | None,
        Option(
            None,
            "Text for Whisper to go on from. Parakeet favours the names in it.",
            "TEXT",
            in_requests=True,
            columns=("prompt",),
        ),
    ]
    vocabulary: Annotated[
        PathLike | Sequence[str] | None,
        Option(
            None,
            "Names and terms, one to a line, spelled as you want them.",
            "FILE",
            path=True,
            normalise=_terms,
        ),
    ]
    """A file, or a list of the terms."""


class _SpeakerOptions(TypedDict, total=False):
    speakers: Annotated[
        Speakers,
        Option(
            "auto",
            "How many people speak.",
            "auto|off|N|MIN-MAX",
            in_requests=True,
            columns=("speakers", "num_speakers"),
        ),
    ]
    voices: Annotated[
        Mapping[str, Any] | None,
        Option(
            None,
            "Name whoever speaks in FILE. May be repeated.",
            "NAME=FILE",
            normalise=_voices,
            repeated=True,
        ),
    ]
    """For each name, a source with that person alone, a list of them, or a `Voice`."""
    voice_store: Annotated[
        PathLike | None,
        Option(None, "Name the people that `auricle voices add` stored.", "DIR", path=True),
    ]


class _ArrayOptions(TypedDict, total=False):
    sample_rate: Annotated[
        int | None, Option(None, "The rate of an array.  [default: 16000]", "HZ", whole=True)
    ]


class _ReadingOptions(_ArrayOptions, total=False):
    track: Annotated[
        int | None,
        Option(
            None,
            "The audio track, from 1.  [default: the file's own]",
            "N",
            whole=True,
            in_requests=True,
        ),
    ]
    start: Annotated[
        float | str | None,
        Option(
            None, "Begin here, such as 1:30. Times stay the file's.", "TIME", normalise=seconds_of
        ),
    ]
    end: Annotated[float | str | None, Option(None, "Stop here.", "TIME", normalise=seconds_of)]


class AlignOptions(_WordOptions, _ReadingOptions, total=False):
    """The keywords of `align`."""


class LiveOptions(_WordOptions, _SpeakerOptions, _ArrayOptions, total=False):
    """The keywords of `Pipeline.live`."""


class DiarizeOptions(_SpeakerOptions, _ReadingOptions, total=False):
    """The keywords of `diarize`."""

    channels_as_speakers: Annotated[
        bool, Option(False, "Each channel is one person, as in a call.")
    ]


class TranscribeOptions(_WordOptions, DiarizeOptions, total=False):
    """The keywords of `transcribe` and `stream`."""

    denoise: Annotated[
        bool | float,
        Option(
            False,
            "Take out part of the noise first. It helps a little at most.",
            normalise=_denoise,
            in_requests=True,
        ),
    ]
    emotion: Annotated[
        bool,
        Option(
            False, "Mark how each segment sounds; see `auricle emotion --help`.", in_requests=True
        ),
    ]
    task: Annotated[
        Task | None,
        Option(None, "translate writes English.", "transcribe|translate", choices=get_args(Task)),
    ]
    """None leaves it to the model, most of which transcribe."""
    beam_size: Annotated[
        int | None,
        Option(None, "1 is greedy search.  [default: 4 for Parakeet, 1 for Whisper]", "N", most=16),
    ]


@cache
def declarations(group: type) -> dict[str, Option]:
    """The options of a group, such as the `TypedDict`s above, by name."""
    hints = get_type_hints(group, include_extras=True)
    return {name: hint.__metadata__[0] for name, hint in hints.items()}


def resolve(given: Mapping[str, Any]) -> TranscribeOptions:
    """All options of a recording: those `given`, checked, and the defaults of the others."""
    options = cast(TranscribeOptions, resolved(TranscribeOptions, given))
    count, by_channel = SpeakerCount.parse(options["speakers"]), options["channels_as_speakers"]
    if count is None and (options["voices"] or options["voice_store"] or by_channel):
        raise OptionError("voices and channels as speakers need speakers, which are off")
    if by_channel and count != SpeakerCount():
        raise OptionError("the channels give the number of speakers, so leave that at auto")
    span_of((options["start"], options["end"]))
    return options


def resolve_model(given: Mapping[str, Any]) -> ModelOptions:
    """All options of a pipeline: those `given`, checked, and the defaults of the others."""
    options = cast(ModelOptions, resolved(ModelOptions, given))
    if options["speaker_network"] and options["diarizer"] == "segmentation":
        raise OptionError(
            "a speaker network is a slow head, so the diarizer cannot be segmentation"
        )
    if options["provider"]:  # Only the CPU's provider has the 8-bit products.
        options["precision"] = "float32"
    return options


def resolved(group: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """All options of a group: those `given`, checked, and the defaults of the others."""
    declared = declarations(group)
    if unknown := given.keys() - declared.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    return {name: x.checked(name, given.get(name, x.default)) for name, x in declared.items()}
