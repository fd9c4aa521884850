"""What all of the app's routes share."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Request

from auricle.app.guard import Key
from auricle.app.library import Library
from auricle.app.queue import Queue
from auricle.app.transcripts import Transcripts


@dataclass(frozen=True)
class Workspace:
    """An open library with its queue."""

    library: Library
    transcripts: Transcripts
    queue: Queue
    key: Key | None
    quit: Callable[[], None]

    def summary(self, row: sqlite3.Row) -> dict[str, Any]:
        """A recording as the page gets it."""
        id, progress = row["id"], self.queue.progress
        is_running = progress is not None and progress.id == id and row["state"] == "queued"
        return {
            **{
                x: row[x]
                for x in ("id", "title", "added", "deleted", "duration", "revision", "error")
            },
            "state": "running" if is_running else row["state"],
            "progress": progress.as_json() if progress and is_running else None,
            "has_recording": row["suffix"] is not None,
            "is_video": bool(row["is_video"]),
            "is_playable": self.library.file(id, "playback.mp3").exists(),
        }


def _workspace(request: Request) -> Workspace:
    workspace: Workspace = request.app.state.workspace
    return workspace


Shared = Annotated[Workspace, Depends(_workspace)]
