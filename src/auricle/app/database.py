"""A library's SQLite file: its schema, its migrations and its transactions."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from auricle.base.files import PRIVATE_FILE
from auricle.errors import FormatError

# Each script takes the schema from one version to the next. None is ever changed.
_MIGRATIONS = (
    """
    CREATE TABLE recordings (
        id TEXT PRIMARY KEY,
        title TEXT NOT NULL,
        added REAL NOT NULL,
        deleted REAL,
        suffix TEXT,  -- That of its audio or video file, if it has one.
        is_video INTEGER NOT NULL DEFAULT 0,
        duration REAL,
        head TEXT,  -- The transcript's JSON without its segments.
        revision TEXT,  -- It changes with each edit.
        job TEXT,  -- The JSON of the work that is yet to be done.
        state TEXT NOT NULL DEFAULT 'done',
        queued REAL,
        error TEXT
    );
    CREATE TABLE segments (
        recording TEXT NOT NULL REFERENCES recordings ON DELETE CASCADE,
        position INTEGER NOT NULL,
        folded TEXT NOT NULL,  -- Its text without case and accents, for searching.
        json TEXT NOT NULL
    );
    CREATE INDEX segments_in_order ON segments (recording, position);
    CREATE TABLE versions (
        id INTEGER PRIMARY KEY,
        recording TEXT NOT NULL REFERENCES recordings ON DELETE CASCADE,
        saved REAL NOT NULL,
        label TEXT NOT NULL,
        json TEXT NOT NULL
    );
    CREATE INDEX versions_of_recording ON versions (recording);
    CREATE TABLE settings (name TEXT PRIMARY KEY, json TEXT NOT NULL);
    """,
)
FORMAT_VERSION = len(_MIGRATIONS)
_WAIT_SECONDS = 60


class Database:
    """Any thread may use it, as each transaction has a connection of its own."""

    def __init__(self, path: Path) -> None:
        self._path = path
        if not path.exists():
            path.touch(PRIVATE_FILE)
        try:
            with closing(self._connect()) as connection:
                version = connection.execute("PRAGMA user_version").fetchone()[0]
                if version > FORMAT_VERSION:
                    raise FormatError(f"{path}: format version {version} needs a newer Auricle")
                for number, script in enumerate(_MIGRATIONS[version:], version + 1):
                    connection.executescript(
                        f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT"
                    )
        except sqlite3.DatabaseError as error:
            raise FormatError(f"{path}: cannot be opened as a library: {error}") from error

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """All queries within it see the same state."""
        with closing(self._connect()) as connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """When it ends, all of its changes are on the disk; after an error, none is."""
        with closing(self._connect()) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute("COMMIT")

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self._path, _WAIT_SECONDS, isolation_level=None)
        connection.row_factory = sqlite3.Row
        # Deleted text is overwritten. A write-ahead log would keep it, so there is none.
        connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        return connection
