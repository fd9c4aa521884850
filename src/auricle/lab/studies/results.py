"""A study's results file: a line of JSON for each finished run, from which the study resumes."""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from auricle.base.files import atomic_file
from auricle.errors import FormatError, OptionError, warn
from auricle.lab.fingerprints import Fingerprints, check_same
from auricle.models.cache import private_folder

FORMAT_VERSION = 2
"""The rows of version 1 have no `data`, the fingerprints of what a run was done on."""
RESULTS_FILE, REPORT_FILE = "results.jsonl", "report.md"

Figures = dict[str, Any]
Job = tuple[str, int]
"""An arm's name and a seed."""


class Results:
    """The finished runs of a study. `rows` holds their figures by arm and seed.

    The file's first line holds the format version and the settings, which later runs must share.
    """

    def __init__(self, path: Path, study: str, settings: Mapping[str, Any]) -> None:
        self.path = path
        header = {"format_version": FORMAT_VERSION, "study": study, "settings": settings}
        self._header = json.loads(json.dumps(header, default=str))
        self.settings: dict[str, Any] = self._header["settings"]
        self._data: Fingerprints = {}
        self._has_data = False
        self.rows = self._read()

    def use_data(self, data: Fingerprints) -> None:
        """State what the next runs are done on. Refused if earlier ones had other data."""
        self._data = data
        self.rows = self._read()
        if self.rows and not self._has_data:
            warn(f"{self.path}: it does not record its data, so this is taken to be the same")

    def exclusively(self) -> AbstractContextManager[object]:
        """A lock that keeps the other processes of this study from writing."""
        return FileLock(self._lock_file(""))

    def complete(
        self,
        jobs: Iterable[Job],
        run: Callable[[str, int], Figures],
        report: Callable[[str], None] = print,
    ) -> None:
        """Run the jobs that have no row yet. Processes that share the file share the work."""
        jobs = list(jobs)
        for number, (arm, seed) in enumerate(jobs, 1):
            with self._lock(f"{arm}/{seed}") as mine:
                self.rows = self._read()
                if not mine or (arm, seed) in self.rows:
                    continue
                start = time.process_time()
                figures = {**run(arm, seed), "cpu_seconds": time.process_time() - start}
                self._add(arm, seed, figures)
                report(f"{number}/{len(jobs)}: {arm}, seed {seed}")
        self.rows = self._read()

    def progress(self, jobs: Iterable[Job]) -> str:
        """A sentence that says how many of the jobs are done."""
        done = [job in self.rows for job in jobs]
        return f"{sum(done)} of {len(done)} runs have finished."

    def by_seed(self, arm: str, figure: str) -> dict[int, Any]:
        """One figure of an arm, for each seed that has it."""
        return {
            seed: row[figure]
            for (name, seed), row in sorted(self.rows.items())
            if name == arm and figure in row
        }

    def mean(self, arm: str, figure: str) -> Any:
        """The mean of one figure over an arm's seeds; an array if the figure is a list."""
        return np.mean(list(self.by_seed(arm, figure).values()), axis=0)

    def _add(self, arm: str, seed: int, figures: Figures) -> None:
        """Add a row. Earlier rows keep their bytes, so nothing is lost even in an edited file."""
        row = {"arm": arm, "seed": seed, **_rounded(figures), "data": self._data}
        with self.exclusively():
            earlier = self.path.read_bytes().splitlines()[1:] if self._read() else []
            lines = [json.dumps(self._header).encode(), *earlier, json.dumps(row).encode(), b""]
            with atomic_file(self.path.resolve()) as file:
                file.write(b"\n".join(lines))

    def _read(self) -> dict[Job, Figures]:
        if not self.path.exists():
            return {}
        try:
            header, *lines = map(json.loads, self.path.read_bytes().splitlines())
            version = header["format_version"]
            rows = {(row.pop("arm"), row.pop("seed")): row for row in lines}
            used = [dict(row.pop("data", {})) for row in lines]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FormatError(f"{self.path}: not a study's results: {error}") from error
        if version not in range(1, FORMAT_VERSION + 1):
            raise FormatError(f"{self.path}: format version {version} needs a newer Auricle")
        if header | {"format_version": FORMAT_VERSION} != self._header:
            raise OptionError(f"{self.path}: made with other settings; choose another folder")
        self._has_data = any(used)
        for data in used:
            check_same(self.path, data, self._data)
        return rows

    @contextmanager
    def _lock(self, job: str) -> Iterator[bool]:
        """Whether no other process is at this job. The system frees the lock of one that dies."""
        lock = FileLock(self._lock_file(job))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    def _lock_file(self, job: str) -> Path:
        name = hashlib.sha256(os.fsencode(self.path.resolve()) + job.encode()).hexdigest()[:16]
        return private_folder("locks") / name


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value
