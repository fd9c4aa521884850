"""How far the job under way has come, as the page shows it."""

import logging
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from auricle.runtime.workers import Job

_SHOWN_SEGMENTS = 40


class Progress(logging.Handler):
    """One job's stage, share done and latest words. As a handler it hears of model downloads."""

    def __init__(self, id: str, job: Job) -> None:
        super().__init__()
        self.id, self.job = id, job
        self.texts = deque[str](maxlen=_SHOWN_SEGMENTS)
        self.begin("Starting")

    def begin(self, stage: str, measure: Callable[[], tuple[float, float]] | None = None) -> None:
        """Start a stage. Its progress is either `report`ed, or asked of `measure`."""
        self._stage, self._measure = stage, measure
        self._began = self._reported = time.monotonic()
        self._share: float | None = None

    def report(self, done: float, total: float | None) -> None:
        """Note the seconds of audio that are done. Raises `CancelledError` if the job is."""
        self.job.raise_if_cancelled()
        if self._measure:  # A model that was needed midway is there now.
            self.begin("Transcribing")
        self._note(done, total)

    def emit(self, record: logging.LogRecord) -> None:
        """A large download or conversion becomes the stage."""
        if measure := getattr(record, "progress", None):
            work = "Downloading" if record.getMessage().startswith("downloading") else "Preparing"
            self.begin(
                f"{work} the speech model, only this once ({measure()[1] / 1e9:.1f} GB)", measure
            )

    def as_json(self) -> dict[str, Any]:
        """The `share` and the seconds `left` are None until there is something to go by."""
        if self._measure:
            self._note(*self._measure())
        left = None
        if self._share:
            whole = (self._reported - self._began) / self._share
            left = max(self._began + whole - time.monotonic(), 0)
        return {"stage": self._stage, "share": self._share, "left": left, "texts": list(self.texts)}

    def _note(self, done: float, total: float | None) -> None:
        if total:
            self._share, self._reported = min(done / total, 1.0), time.monotonic()
