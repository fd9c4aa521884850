"""A transcript as a file to take away, made by the same code as `auricle convert`'s."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from auricle import formats
from auricle.app.library import Library
from auricle.app.transcripts import Transcripts
from auricle.audio.writing import write_bleeped
from auricle.editing.edits import Edits
from auricle.editing.lists import parse_list
from auricle.errors import collecting_warnings
from auricle.formats.options import LINE_WIDTH, FormatOptions

_PREVIEW_CHARACTERS = 6000
# These cannot be shown as text, and hold that of the plain file.
_SHOWN_AS_TEXT = ("docx", "html", "wav")


@dataclass(frozen=True)
class ExportOptions:
    """What the export dialog asks for."""

    format: str
    """One of `FORMATS`, or wav for the sound with its bleeps."""
    clean: bool = False
    redact: str = ""
    """A name on each line, with any pseudonym after a `=`."""
    times: bool = True
    speaker_names: bool = True
    max_line_width: int = LINE_WIDTH
    max_line_count: int | None = None
    max_cps: float | None = None


class Export:
    """One recording's transcript with the edits that were asked for."""

    def __init__(self, library: Library, id: str, options: ExportOptions) -> None:
        self._format = "wav" if options.format == "wav" else formats.checked_format(options.format)
        self._library, self._id, row = library, id, library.recording(id)
        self._audio = library.original(id) if row["suffix"] is not None else None
        names = parse_list(options.redact, Path("The names to hide"), needs_new=False)
        edits, self._notes = Edits({"clean": options.clean, "redact": names}), list[str]()
        with collecting_warnings():
            saved = Transcripts(library.database).load(id)[1]
            self._transcript = edits.applied(saved, self._notes.append)
        self._stem = re.sub(r'[<>:"/\\|?*]', "_", edits.file_name(row["title"]))
        self._style = FormatOptions(
            times=options.times,
            speaker_names=options.speaker_names,
            max_line_width=options.max_line_width,
            max_line_count=options.max_line_count,
            max_cps=options.max_cps,
        )

    @property
    def name(self) -> str:
        """What the file is to be called."""
        return f"{self._stem}.{self._format}"

    def preview(self) -> dict[str, Any]:
        """The start of the file's text, and what the edits and the format have to say."""
        format = "txt" if self._format in _SHOWN_AS_TEXT else self._format
        with collecting_warnings() as warnings:
            text = formats.render(
                self._transcript, format, self._stem, audio=self._audio, **self._style
            )
        shown = text[:_PREVIEW_CHARACTERS] + "…" * (len(text) > _PREVIEW_CHARACTERS)
        return {"name": self.name, "text": shown, "notes": [*self._notes, *warnings]}

    def write(self, path: Path) -> None:
        """Write the file."""
        with collecting_warnings():
            if self._format == "wav":
                write_bleeped(
                    self._library.original(self._id), path, self._transcript.redacted or ()
                )
                return
            path.write_bytes(
                formats.encode(
                    self._transcript, self._format, self._stem, audio=self._audio, **self._style
                )
            )
