"""One recording of a job. The same code runs in one process and in each of Ray's workers."""

import hashlib
import os
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from auricle import formats
from auricle.batch.items import Item
from auricle.errors import AudioError, AuricleWarning, ModelError, OptionError
from auricle.options import DEFAULT_MODEL, Keywords, Precision
from auricle.pipeline import Pipeline


@dataclass(frozen=True)
class Work:
    """What is done to every recording."""

    output: Path
    formats: tuple[str, ...] = ("json",)
    model: str = DEFAULT_MODEL
    precision: Precision = "int8"
    keywords: Keywords = field(default_factory=Keywords)
    threads: int | None = None

    def outputs(self, item: Item) -> list[Path]:
        return [self.output / f"{item.name}.{format}" for format in self.formats]

    def tally(self, item: Item) -> Path:
        """A file that exists while the item is worked on, with a byte for each start."""
        return self.output / f".batch-{hashlib.sha256(os.fsencode(item.name)).hexdigest()[:16]}"

    def deaths(self, item: Item) -> int:
        """How often a process has ended in the middle of it."""
        return self.tally(item).stat().st_size if self.tally(item).exists() else 0

    def is_done(self, item: Item) -> bool:
        """Outputs are written atomically, so one that exists is whole."""
        try:
            oldest = min(path.stat().st_mtime_ns for path in self.outputs(item))
        except OSError:
            return False
        return not item.path.exists() or item.path.stat().st_mtime_ns <= oldest


@dataclass(frozen=True)
class Outcome:
    item: Item
    error: str | None = None
    warnings: tuple[str, ...] = ()


class Worker:
    """Holds the models, which are opened once."""

    def __init__(self, work: Work, most_deaths: int | None = None) -> None:
        self._work, self._most_deaths = work, most_deaths
        self._pipeline = Pipeline(
            work.model, precision=work.precision, threads=work.threads, resume=True
        )
        self._pipeline.prepare(**work.keywords)

    def __call__(self, item: Item) -> Outcome:
        """A fault of the recording is an outcome. One of the model or the disk ends the job."""
        deaths, tally = self._work.deaths(item), self._work.tally(item)
        if self._work.is_done(item):
            outcome = Outcome(item)
        elif self._most_deaths is not None and deaths >= self._most_deaths:
            outcome = Outcome(item, f"{item.path}: its worker died {deaths} times")
        else:
            with tally.open("ab") as file:
                file.write(b".")
            outcome = self._transcribe(item)
        tally.unlink(missing_ok=True)
        return outcome

    def _transcribe(self, item: Item) -> Outcome:
        keywords: dict[str, Any] = {**self._work.keywords, **item.keywords}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", AuricleWarning)
            try:
                transcript = self._pipeline.transcribe(item.path, **keywords)
                for path in self._work.outputs(item):
                    formats.write(transcript, path, audio=item.path)
            except (AudioError, OptionError) as error:
                return Outcome(item, str(error))
            except (ModelError, OSError):
                raise
            except Exception as error:  # One odd file among thousands must not stop the others.
                return Outcome(item, f"{item.path}: {error!r}")
        return Outcome(item, None, tuple(dict.fromkeys(str(one.message) for one in caught)))
