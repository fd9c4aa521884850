"""A transcript as text in each output format."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from auricle.base.files import write_text
from auricle.errors import OptionError
from auricle.formats import html, rttm, srt, tsv, txt, vtt
from auricle.transcript import Transcript

if TYPE_CHECKING:
    from auricle.audio.recording import Source

_RENDERERS: dict[str, Callable[[Transcript, str], str]] = {
    "txt": lambda transcript, _: txt.render(transcript),
    "srt": lambda transcript, _: srt.render(transcript),
    "vtt": lambda transcript, _: vtt.render(transcript),
    "tsv": lambda transcript, _: tsv.render(transcript),
    "json": lambda transcript, _: transcript.to_json(),
    "rttm": rttm.render,
    "html": html.render,
}
FORMATS = tuple(_RENDERERS)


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
) -> str:
    """Return the transcript as text in one of `FORMATS`.

    `name` is the recording's, for the formats that state it. The html page holds the `audio`, of
    which `track` picks an audio track.
    """
    if (format := checked_format(format)) == "html" and audio is not None:
        from auricle.audio.writing import small_mp3

        return html.render(transcript, name, small_mp3(audio, track))
    return _RENDERERS[format](transcript, name)


def write(
    transcript: Transcript,
    path: str | os.PathLike[str],
    *,
    audio: "Source | None" = None,
    track: int | None = None,
) -> None:
    """Write the format that the suffix of `path` names, atomically, as UTF-8."""
    path = Path(path)
    write_text(path, render(transcript, path.suffix[1:], path.stem, audio=audio, track=track))
