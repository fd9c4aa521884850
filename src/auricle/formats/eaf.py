"""ELAN's annotation format."""

import mimetypes
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from auricle.base.text import encodable, one_line
from auricle.formats.tiers import tiers
from auricle.transcript import Transcript

# The format demands a date. A fixed one gives the same file on every run.
_DATE = "2000-01-01T00:00:00+00:00"
_TYPES = {
    ".wav": "audio/x-wav",
    ".mp4": "video/mp4",
    ".mpg": "video/mpeg",
    ".mov": "video/quicktime",
}


def render(transcript: Transcript, name: str, audio: object, folder: Path | None) -> str:
    """A file in `folder` that links to `audio`, if that is a path.

    A redacted transcript links to the bleeped copy beside it instead, by `name` and no full path.
    """
    from pympi.Elan import Eaf, to_string

    document = Eaf(author="")
    document.adocument["DATE"], document.header = (
        _DATE,
        {"MEDIA_FILE": "", "TIME_UNITS": "milliseconds"},
    )
    document.remove_tier("default")
    document.linguistic_types.clear()
    for kind, constraint in (("segments", None), ("words", "Included_In"), ("turns", None)):
        document.add_linguistic_type(kind, constraint)
    for tier in tiers(transcript):
        document.add_tier(tier.name, tier.kind, tier.parent, part=tier.speaker)
        for interval in tier.intervals:
            document.add_annotation(tier.name, *interval)
    document.properties = [("lastUsedAnnotationId", document.maxaid)]
    if audio is not None and transcript.redacted is not None:
        _link(document, f"file:///{name}.wav", f"{name}.wav")
    elif isinstance(audio, str | os.PathLike):
        path = Path(os.path.abspath(audio))  # noqa: PTH100  (a link keeps its own name)
        relative = path.name
        with suppress(ValueError):  # On another drive.
            relative = Path(os.path.relpath(path, folder or path.parent)).as_posix()
        # ELAN writes these as they are, without a URL's escapes.
        _link(document, f"file:///{path.as_posix().lstrip('/')}", relative)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{to_string(document)}'


def _link(document: Any, url: str, relative: str) -> None:
    suffix = Path(relative).suffix.lower()
    is_video = mimetypes.types_map.get(suffix, "").startswith("video") or suffix == ".mkv"
    kind = _TYPES.get(suffix, "video/*" if is_video else "audio/*")
    relative = relative if relative.startswith("../") else f"./{relative}"
    document.add_linked_file(*(encodable(one_line(x)) for x in (url, relative)), kind)
