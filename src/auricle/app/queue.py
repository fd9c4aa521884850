"""The queue: one thread that works through a library's jobs, and goes on after a restart."""

import json
import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from auricle.app import transcripts
from auricle.app.errors import ConflictError, NotFoundError, explained
from auricle.app.library import Library
from auricle.app.progress import Progress
from auricle.app.settings import Settings
from auricle.audio.playback import playback_copy
from auricle.base.files import atomic_file
from auricle.errors import AuricleError, ModelError, OptionError, collecting_warnings
from auricle.options import SpeakerCount
from auricle.pipeline.pipeline import Pipeline
from auricle.runtime.sessions import thread_count
from auricle.runtime.workers import Job

# How often the bin is looked at, and how long a stop waits for the job under way.
_IDLE_SECONDS, _STOP_SECONDS = 3600, 10
_NO_MODEL = (
    "The speech model could not be had. Check the connection and the free space and try again, or "
    "choose the small model under Options."
)


class Queue:
    """A job makes a recording playable, and then transcribes it or finds its speakers anew."""

    def __init__(self, library: Library, threads: int | None) -> None:
        self._library, self._threads = library, thread_count(threads)
        self._transcripts = transcripts.Transcripts(library.database)
        self._wake, self._is_stopping = threading.Event(), False
        self._thread = threading.Thread(target=self._work, name="auricle-queue", daemon=True)
        self.pipeline = lru_cache(maxsize=1)(self._new_pipeline)
        self.progress: Progress | None = None

    def start(self) -> None:
        """Begin with whatever was under way when the app last ended."""
        self._thread.start()

    def stop(self) -> bool:
        """Interrupt the job under way, which stays queued. False if it is still running."""
        self._is_stopping = True
        if progress := self.progress:
            progress.job.cancelled.set()
        self._wake.set()
        self._thread.join(_STOP_SECONDS)
        return not self._thread.is_alive()

    def add(self, id: str, speakers: str | None = None) -> None:
        """Queue a recording with today's settings. A count of `speakers` redoes those."""
        if speakers is not None and SpeakerCount.parse(speakers) is None:
            raise OptionError("Give a number of speakers.")
        self._library.original(id)
        job = {"settings": asdict(Settings.of(self._library.settings())), "speakers": speakers}
        self._interrupt(id)
        self._library.update(
            id, job=json.dumps(job), state="queued", queued=time.time(), error=None
        )
        self._wake.set()

    def retry(self, id: str) -> None:
        """Queue a job again that failed or was cancelled."""
        if (row := self._library.recording(id))["state"] in ("failed", "cancelled"):
            self.add(id, json.loads(row["job"]).get("speakers"))

    def cancel(self, id: str) -> None:
        """Take a job out of the queue, or stop it. What it has done so far is not done again."""
        with self._library.database.writing() as db:
            db.execute(
                "UPDATE recordings SET state = 'cancelled' WHERE id = ? AND state = 'queued'", [id]
            )
        self._interrupt(id)

    def _interrupt(self, id: str) -> None:
        if (progress := self.progress) and progress.id == id:
            progress.job.cancelled.set()

    def _new_pipeline(self, model: str) -> Pipeline:
        # Small batches, so that the words come steadily.
        return Pipeline(model, threads=self._threads, batch_size=1, resume=True)

    def _work(self) -> None:
        while not self._is_stopping:
            self._wake.clear()
            try:
                self._library.empty_old_bin()
                if not self._run_next():
                    self._wake.wait(_IDLE_SECONDS)
            except (OSError, sqlite3.Error):  # With a full disk not even a failure can be noted.
                self._wake.wait(_STOP_SECONDS)

    def _run_next(self) -> bool:
        with self._library.database.reading() as db:
            query = "SELECT id, job, queued FROM recordings WHERE state = 'queued' ORDER BY queued"
            if (row := db.execute(query).fetchone()) is None:
                return False
            self.progress = progress = Progress(row["id"], Job(self._threads))
        logging.getLogger("auricle").addHandler(progress)
        try:
            with collecting_warnings():  # The transcript keeps them.
                self._run(row, json.loads(row["job"]), progress)
        except CancelledError:
            pass
        except Exception as error:
            with suppress(CancelledError), self._ending(row, self._message(row["id"], error)):
                pass
        finally:
            logging.getLogger("auricle").removeHandler(progress)
            self.progress = None
        try:
            self._library.recording(row["id"])
        except NotFoundError:  # It was erased while a file of it was being written.
            self._library.remove_files(row["id"])
        return True

    def _message(self, id: str, error: Exception) -> str:
        message = explained(error)[1]
        with suppress(AuricleError):
            message = message.replace(f"{self._library.original(id)}: ", "The file: ")
        return f"{_NO_MODEL} ({message})" if isinstance(error, ModelError) else message

    def _run(self, row: sqlite3.Row, job: dict[str, Any], progress: Progress) -> None:
        id, settings = row["id"], Settings.of(job["settings"])
        path = self._library.original(id)
        self._make_playable(id, path, progress)
        if self._library.recording(id)["revision"] is None:
            self._transcribe(row, path, settings, progress)
        elif job["speakers"] is not None:
            self._find_speakers(
                row, path, Settings.of(job["settings"] | {"speakers": job["speakers"]}), progress
            )
        else:
            with self._ending(row):
                pass

    def _make_playable(self, id: str, path: Path, progress: Progress) -> None:
        if not self._library.file(id, "playback.mp3").exists():
            progress.begin("Reading the recording")
            copy = playback_copy(path, on_progress=progress.report)
            for kind, content in (("peaks", copy.peaks), ("playback.mp3", copy.mp3)):
                with atomic_file(self._library.file(id, kind)) as file:
                    file.write(content)

    def _transcribe(
        self, row: sqlite3.Row, path: Path, settings: Settings, progress: Progress
    ) -> None:
        pipeline, options = self.pipeline(settings.model), settings.options(self._library)
        progress.begin("Opening the speech model")
        pipeline.prepare(**options)
        progress.begin("Transcribing")
        stream = pipeline.stream(path, on_progress=progress.report, job=progress.job, **options)
        with closing(stream):
            for segment in stream:
                progress.texts.append(segment.text)
            transcript = stream.transcript()
        with self._ending(row) as db:
            transcripts.store_first(db, row["id"], transcript, "The machine's first version")

    def _find_speakers(
        self, row: sqlite3.Row, path: Path, settings: Settings, progress: Progress
    ) -> None:
        options = settings.options(self._library)
        while True:  # Until nobody has edited the words meanwhile.
            progress.begin("Finding the speakers")
            base, before = self._transcripts.load(row["id"])
            after = self.pipeline(settings.model).assign_speakers(
                path,
                before,
                on_progress=progress.report,
                job=progress.job,
                speakers=options["speakers"],
                voice_store=options["voice_store"],
            )
            with suppress(ConflictError), self._ending(row) as db:
                transcripts.store_instead(
                    db, row["id"], base, after, "Before the speakers were redone"
                )
                return

    @contextmanager
    def _ending(self, row: sqlite3.Row, error: str | None = None) -> Iterator[sqlite3.Connection]:
        """A transaction that ends a job with its result. Raises `CancelledError` if it was."""
        with self._library.database.writing() as db:
            ended = db.execute(
                "UPDATE recordings SET state = ?, error = ? "
                "WHERE id = ? AND state = 'queued' AND queued = ?",
                ["failed" if error else "done", error, row["id"], row["queued"]],
            )
            if not ended.rowcount:
                raise CancelledError
            yield db
