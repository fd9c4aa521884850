"""The transcripts in a library: reading, changing a part, earlier versions, and searching.

Each segment is a row, so that saving a keystroke writes little. A change names the revision that it
was made to, and is refused if the transcript has another by then.
"""

import json
import sqlite3
import time
import unicodedata
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from auricle.app.database import Database
from auricle.app.errors import ConflictError, NotFoundError
from auricle.base.text import encodable
from auricle.transcript import FORMAT_VERSION, Transcript

Json = dict[str, Any]
_MOST_HITS, _MOST_TERMS = 200, 20


@dataclass(frozen=True)
class Change:
    """From the segment at `start` on, `count` give way to `segments`."""

    base: str
    """The revision that it was made to."""
    revision: str
    """The revision that it gives, by which a change that is sent twice is known."""
    start: int
    count: int
    segments: list[Json]
    turns: list[Json] | None = None


class Transcripts:
    """The transcripts in one database, by their recordings' ids."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def json(self, id: str) -> tuple[str, str]:
        """Its revision, and its JSON without the top-level `text`."""
        with self._database.reading() as db:
            return _head(db, id)["revision"], _json(db, id)

    def load(self, id: str) -> tuple[str, Transcript]:
        """Its revision, and the transcript."""
        revision, text = self.json(id)
        return revision, Transcript.from_json(text)

    def change(self, id: str, change: Change) -> None:
        """Apply an edit. Raises `ConflictError` unless it was made to the present revision."""
        for part in ({"segments": change.segments}, {"segments": [], "turns": change.turns}):
            Transcript.from_json(json.dumps({"format_version": FORMAT_VERSION, **part}))
        with self._database.writing() as db:
            if (row := _head(db, id))["revision"] == change.revision:
                return
            (total,) = db.execute(
                "SELECT count(*) FROM segments WHERE recording = ?", [id]
            ).fetchone()
            end = change.start + change.count
            if row["revision"] != change.base or not 0 <= change.start <= end <= total:
                raise ConflictError("The transcript was changed in another window.")
            db.execute(
                "DELETE FROM segments WHERE recording = ? AND position >= ? AND position < ?",
                [id, change.start, end],
            )
            if shift := len(change.segments) - change.count:
                db.execute(
                    "UPDATE segments SET position = position + ? "
                    "WHERE recording = ? AND position >= ?",
                    [shift, id, end],
                )
            _insert(db, id, change.start, change.segments)
            head = row["head"]
            if change.turns is not None:
                head = json.dumps(json.loads(head) | {"turns": change.turns})
            db.execute(
                "UPDATE recordings SET head = ?, revision = ? WHERE id = ?",
                [head, change.revision, id],
            )

    def versions(self, id: str) -> list[Json]:
        """The id, time and label of each kept version, the first one first."""
        with self._database.reading() as db:
            query = "SELECT id, saved, label FROM versions WHERE recording = ? ORDER BY id"
            return list(map(dict, db.execute(query, [id])))

    def keep(self, id: str, transcript: Transcript, label: str) -> int:
        """Keep a transcript as a version, beside the present one. Returns the version's id."""
        with self._database.writing() as db:
            _head(db, id)
            return _keep(db, id, label, _dumped(transcript))

    def restore(self, id: str, version: int) -> None:
        """Go back to a version. The present text is kept as another."""
        with self._database.writing() as db:
            query = "SELECT json FROM versions WHERE id = ? AND recording = ?"
            if (row := db.execute(query, [version, id]).fetchone()) is None:
                raise NotFoundError("That version is no longer there.")
            _keep(db, id, "Before another version was restored", _json(db, id))
            _store(db, id, row["json"])

    def search(self, query: str) -> list[Json]:
        """The segments that hold every word of the query, whatever the case and accents."""
        if not (terms := folded(query).split()[:_MOST_TERMS]):
            return []
        with self._database.reading() as db:
            rows = db.execute(
                "SELECT id, title, json FROM recordings CROSS JOIN segments ON recording = id "
                f"WHERE deleted IS NULL {'AND instr(folded, ?) ' * len(terms)}"
                f"ORDER BY added DESC, position LIMIT {_MOST_HITS}",
                terms,
            ).fetchall()
        found = ((id, title, json.loads(text)) for id, title, text in rows)
        return [
            {"id": id, "title": title, **{key: x.get(key) for key in ("start", "speaker", "text")}}
            for id, title, x in found
        ]


def store_first(db: sqlite3.Connection, id: str, transcript: Transcript, label: str) -> None:
    """Give a recording its transcript, which is also kept as its first version."""
    _store(db, id, text := _dumped(transcript))
    _keep(db, id, label, text)


def store_instead(
    db: sqlite3.Connection, id: str, base: str, transcript: Transcript, label: str
) -> None:
    """Replace the revision `base`, which is kept under `label`. Raises `ConflictError`."""
    if _head(db, id)["revision"] != base:
        raise ConflictError("The transcript was changed meanwhile.")
    _keep(db, id, label, _json(db, id))
    _store(db, id, _dumped(transcript))


def folded(text: str) -> str:
    """A text without case and accents."""
    letters = unicodedata.normalize("NFKD", encodable(text).casefold().replace("’", "'"))
    return "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")


def _dumped(transcript: Transcript) -> str:
    return encodable(transcript.to_json())


def _head(db: sqlite3.Connection, id: str) -> sqlite3.Row:
    query = "SELECT head, revision FROM recordings WHERE id = ? AND head IS NOT NULL"
    row: sqlite3.Row | None = db.execute(query, [id]).fetchone()
    if row is None:
        raise NotFoundError("This transcript is not in the library.")
    return row


def _json(db: sqlite3.Connection, id: str) -> str:
    """The stored texts are joined, as parsing hours of them would take a second."""
    rows = db.execute("SELECT json FROM segments WHERE recording = ? ORDER BY position", [id])
    return f'{_head(db, id)["head"][:-1]}, "segments": [{", ".join(x for (x,) in rows)}]}}'


def _store(db: sqlite3.Connection, id: str, text: str) -> None:
    head = json.loads(text)
    head.pop("text", None)
    db.execute("DELETE FROM segments WHERE recording = ?", [id])
    _insert(db, id, 0, head.pop("segments"))
    db.execute(
        "UPDATE recordings SET head = ?, revision = ?, duration = ? WHERE id = ?",
        [json.dumps(head), uuid.uuid4().hex, head["duration"], id],
    )


def _insert(db: sqlite3.Connection, id: str, start: int, segments: Sequence[Json]) -> None:
    rows = (
        (id, position, folded(x["text"]), json.dumps({key: x[key] for key in x if key != "id"}))
        for position, x in enumerate(segments, start)
    )
    db.executemany("INSERT INTO segments VALUES (?, ?, ?, ?)", rows)


def _keep(db: sqlite3.Connection, id: str, label: str, text: str) -> int:
    query = "INSERT INTO versions (recording, saved, label, json) VALUES (?, ?, ?, ?)"
    return db.execute(query, [id, time.time(), label, text]).lastrowid or 0
