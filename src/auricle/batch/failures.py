"""The list of the recordings that failed in a job's latest run."""

import json
import re
import time
from itertools import count
from pathlib import Path

from auricle.base import ownership
from auricle.base.files import write_text
from auricle.errors import warn

# The list is written whole each time, so not after each of thousands of quick failures.
_SECONDS_BETWEEN_WRITES = 1.0


def is_failures_file(path: Path) -> bool:
    """Whether `path` has the name of a list of failures, with or without a number."""
    return re.fullmatch(r"failures(-[0-9]+)?\.jsonl", path.name) is not None


class Failures:
    """The failures of one run, saved as JSON lines in the job's folder.

    The list replaces the last run's. If that was edited it stays, and the new one gets a number.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lines: list[str] = []
        self._saved, self._saved_at = 0, -_SECONDS_BETWEEN_WRITES
        self.path: Path | None = None
        """Where the list lies. None until a failure is saved."""
        for path in sorted(filter(is_failures_file, folder.glob("failures*.jsonl"))):
            if not ownership.remove(path):
                reason = ownership.status(path).state.value
                warn(f"{path} {reason}, so it stays as it is and does not describe this run")

    def __len__(self) -> int:
        return len(self._lines)

    def add(self, recording: Path, error: str) -> None:
        """Note a failure, without saving the list yet."""
        self._lines.append(json.dumps({"path": str(recording), "error": error}) + "\n")

    def save_if_due(self) -> None:
        """Save the list unless it was saved a moment ago."""
        if time.monotonic() - self._saved_at >= _SECONDS_BETWEEN_WRITES:
            self.save()

    def save(self) -> None:
        """Write the whole list, if it has grown."""
        if self._saved == len(self._lines):
            return
        names = ("failures.jsonl" if n == 1 else f"failures-{n}.jsonl" for n in count(1))
        name = next(name for name in names if ownership.status(self._folder / name).replaceable)
        with ownership.publishing(self._folder) as stage:
            write_text(stage / name, "".join(self._lines))
        self.path = self._folder / name
        self._saved, self._saved_at = len(self._lines), time.monotonic()
