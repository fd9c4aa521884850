"""Taking an uploaded file into a library: a recording, or a transcript made elsewhere."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from auricle import formats
from auricle.app.library import Library, checked_title
from auricle.app.transcripts import Transcripts, store_first
from auricle.audio.playback import still
from auricle.audio.recording import open_recording
from auricle.base.files import replace
from auricle.diarization.reassignment import check_length
from auricle.errors import AudioError, AuricleError, FormatError, OptionError, collecting_warnings

_TRANSCRIPTS = (".json", ".srt", ".vtt")


def suffix_of(name: str) -> str:
    """The suffix that the library's copy gets. Some formats are told by nothing else."""
    suffix = PurePosixPath(name).suffix.lower()
    return suffix if re.fullmatch(r"\.[a-z0-9_]{1,10}", suffix) else ""


def is_transcript(name: str) -> bool:
    """Whether a file of this name is imported, and not transcribed."""
    return suffix_of(name) in _TRANSCRIPTS


def add(library: Library, upload: Path, name: str) -> str:
    """Add the file that the user calls `name`, and return its id. A bad one leaves nothing."""
    id, title = library.new_id(), checked_title(PurePosixPath(name).stem.strip() or "Recording")
    with _under_its_name(upload, name):
        transcript = formats.read(upload) if is_transcript(name) else None
        facts = (None, False, None) if transcript else (suffix_of(name), *_facts(upload))
    try:
        if not transcript:
            replace(upload, library.file(id, f"original{suffix_of(name)}"))
        with library.database.writing() as db:
            db.execute(
                "INSERT INTO recordings (id, title, added, suffix, is_video, duration, state, job) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                # Until it is queued it counts as cancelled, so that a crash leaves a way on.
                [id, title, time.time(), *facts, "done" if transcript else "cancelled", "{}"],
            )
            if transcript:
                store_first(db, id, transcript, "As it was imported")
    except BaseException:
        library.remove_files(id)
        raise
    return id


def attach(library: Library, id: str, upload: Path, name: str) -> None:
    """Give an imported transcript its recording."""
    if library.recording(id)["suffix"] is not None:
        raise OptionError("This transcript has its recording already.")
    with _under_its_name(upload, name):
        is_video, seconds = _facts(upload)
    if seconds:
        check_length(Transcripts(library.database).load(id)[1], seconds)
    replace(upload, library.file(id, f"original{suffix_of(name)}"))
    library.update(id, suffix=suffix_of(name), is_video=is_video)


def _facts(path: Path) -> tuple[bool, float | None]:
    """Whether a recording has a picture, and its stated length. Raises `AudioError`."""
    with open_recording(path) as recording:
        seconds = recording.stated_seconds
    try:
        return still(path, 0) is not None, seconds
    except AudioError:
        return False, seconds


@contextmanager
def _under_its_name(upload: Path, name: str) -> Iterator[None]:
    try:
        with collecting_warnings():  # A transcript keeps its own, and a job meets a recording's.
            yield
    except (AudioError, FormatError) as error:
        raise AuricleError(str(error).replace(str(upload), name)) from error
