"""A library: the folder with a user's recordings, their settings and their known voices."""

import json
import shutil
import sqlite3
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from auricle.app.database import Database
from auricle.app.errors import NotFoundError
from auricle.base.files import PRIVATE_FOLDER
from auricle.base.text import encodable, one_line
from auricle.diarization.voices import VoiceStore
from auricle.errors import OptionError
from auricle.pipeline import resume_folders

BIN_DAYS = 30
_LONGEST_TITLE = 200
_SUMMARY = "id, title, added, deleted, suffix, is_video, duration, revision, job, state, error"


class Library:
    """Opens the library in `folder`, and makes it if there is none."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.files = folder, folder / "recordings"
        self.files.mkdir(PRIVATE_FOLDER, exist_ok=True)
        self.database = Database(folder / "library.sqlite3")
        self.voices = VoiceStore(folder / "voices")

    @staticmethod
    def new_id() -> str:
        """An id that no other site can guess."""
        return uuid.uuid4().hex

    def recordings(self) -> list[sqlite3.Row]:
        """All of them, those in the bin too, the newest first."""
        with self.database.reading() as db:
            return db.execute(f"SELECT {_SUMMARY} FROM recordings ORDER BY added DESC").fetchall()

    def recording(self, id: str) -> sqlite3.Row:
        """Its row without the transcript. Raises `NotFoundError`."""
        with self.database.reading() as db:
            found: sqlite3.Row | None = db.execute(
                f"SELECT {_SUMMARY} FROM recordings WHERE id = ?", [id]
            ).fetchone()
        if found is None:
            raise NotFoundError("This recording is no longer in the library.")
        return found

    def original(self, id: str) -> Path:
        """The library's copy of the file that was added."""
        if (suffix := self.recording(id)["suffix"]) is None:
            raise NotFoundError("This transcript has no recording yet.")
        return self.file(id, f"original{suffix}")

    def file(self, id: str, kind: str) -> Path:
        """Where one of a recording's files lies."""
        return self.files / f"{id}-{kind}"

    def update(self, id: str, **columns: object) -> None:
        """Set some columns of a recording."""
        settings = ", ".join(f"{name} = ?" for name in columns)
        with self.database.writing() as db:
            db.execute(f"UPDATE recordings SET {settings} WHERE id = ?", [*columns.values(), id])

    def erase(self, id: str) -> None:
        """Really remove a recording's sound and text. The files go first, so that none is left."""
        self.remove_files(id)
        with self.database.writing() as db:
            db.execute("DELETE FROM recordings WHERE id = ?", [id])

    def remove_files(self, id: str) -> None:
        """Delete a recording's files, and what an unfinished job keeps of it in the cache."""
        for path in self.files.glob(f"{id}-*"):
            resume_folders.forget(path)
            path.unlink()

    def empty_old_bin(self) -> None:
        """Erase what has been in the bin for too long."""
        oldest = time.time() - BIN_DAYS * 24 * 3600
        for row in self.recordings():
            if row["deleted"] is not None and row["deleted"] < oldest:
                self.erase(row["id"])

    def remove_partial_files(self) -> None:
        """Delete what a killed run was writing. Call it only while nothing is being written."""
        for path in self.files.glob(".*.partial"):
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()

    def settings(self) -> dict[str, Any]:
        """All settings that were ever stored."""
        with self.database.reading() as db:
            return {name: json.loads(text) for name, text in db.execute("SELECT * FROM settings")}

    def store_settings(self, settings: Mapping[str, object]) -> None:
        """Store these settings, and keep the others."""
        rows = [(name, json.dumps(value)) for name, value in settings.items()]
        with self.database.writing() as db:
            db.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", rows)

    def voice_names(self) -> list[str]:
        """The people whom new recordings can name."""
        return [voice.name for voice in self.voices.voices()] if self.voices.folder.is_dir() else []


def checked_title(title: str) -> str:
    """A title on one line. Raises `OptionError` if it is blank."""
    if not (line := encodable(one_line(title)).strip()[:_LONGEST_TITLE]):
        raise OptionError("A title cannot be empty.")
    return line
