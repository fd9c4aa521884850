"""A transcript in each output format, and back from those that can be read."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Unpack, cast

from auricle.base.files import atomic_file
from auricle.errors import OptionError
from auricle.formats import (
    docx,
    eaf,
    html,
    md,
    rttm,
    srt,
    subtitle_reader,
    tables,
    textgrid,
    txt,
    vtt,
)
from auricle.formats.options import FormatOptions
from auricle.options import resolved
from auricle.transcript import Transcript

if TYPE_CHECKING:
    from auricle.audio.recording import Source

USUAL_FORMATS = ("txt", "srt", "vtt", "tsv", "json", "rttm")
"""What a command writes into a folder unless it is told."""
FORMATS = (*USUAL_FORMATS, "html", "docx", "md", "csv", "eaf", "textgrid")


def checked_format(name: str) -> str:
    """A format's name in lower case. Raises `OptionError` unless it is one of `FORMATS`."""
    if name.lower() not in FORMATS:
        raise OptionError(f"unknown format {name!r}; choose from {', '.join(FORMATS)}")
    return name.lower()


def render(
    transcript: Transcript,
    format: str,
    name: str = "recording",
    *,
    audio: "Source | None" = None,
    track: int | None = None,
    **options: Unpack[FormatOptions],
) -> str:
    """Return the transcript as text in one of `FORMATS`, other than docx.

    `name` is the recording's, for the formats that state it. The html page holds the `audio`, of
    which `track` picks an audio track, and an eaf file links to it.
    """
    if checked_format(format) == "docx":
        raise OptionError("docx is not text; auricle.formats.write writes it")
    return encode(transcript, format, name, audio=audio, track=track, **options).decode()


def encode(
    transcript: Transcript,
    format: str,
    name: str = "recording",
    *,
    audio: "Source | None" = None,
    track: int | None = None,
    folder: Path | None = None,
    **options: Unpack[FormatOptions],
) -> bytes:
    """The bytes of a file in one of `FORMATS`, which is to lie in `folder`. See `render`."""
    style = cast(FormatOptions, resolved(FormatOptions, options))
    if (format := checked_format(format)) == "docx":
        return docx.encode(transcript, name, times=style["times"])
    renderers: dict[str, Callable[[], str]] = {
        "txt": lambda: txt.render(transcript, times=style["times"]),
        "srt": lambda: srt.render(transcript, style),
        "vtt": lambda: vtt.render(transcript, style),
        "tsv": lambda: tables.render_tsv(transcript),
        "json": transcript.to_json,
        "rttm": lambda: rttm.render(transcript, name),
        "html": lambda: html.render(transcript, name, audio, track),
        "md": lambda: md.render(transcript, name, times=style["times"]),
        "csv": lambda: tables.render_csv(transcript),
        "eaf": lambda: eaf.render(transcript, name, audio, folder),
        "textgrid": lambda: textgrid.render(transcript),
    }
    return renderers[format]().encode("utf-8", "replace")


def write(
    transcript: Transcript,
    path: str | os.PathLike[str],
    *,
    audio: "Source | None" = None,
    track: int | None = None,
    **options: Unpack[FormatOptions],
) -> None:
    """Write the format that the suffix of `path` names, atomically. Text is UTF-8."""
    path = Path(path)
    content = encode(
        transcript,
        path.suffix[1:],
        path.stem,
        audio=audio,
        track=track,
        folder=path.parent,
        **options,
    )
    with atomic_file(path) as file:
        file.write(content)


def read(path: str | os.PathLike[str]) -> Transcript:
    """Read SRT or VTT subtitles, or else what `Transcript.load` does. Raises `FormatError`."""
    if Path(path).suffix.lower() in subtitle_reader.SUFFIXES:
        return subtitle_reader.read(Path(path))
    return Transcript.load(path)
