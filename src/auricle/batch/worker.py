"""One recording of a job. The same code runs in one process and in each of Ray's workers."""

import errno
import os
import warnings
from dataclasses import dataclass
from pathlib import Path

from auricle import formats
from auricle.base import ownership
from auricle.base.files import staging, write_text
from auricle.batch import legacy_outputs, plans
from auricle.batch.config import BatchConfig
from auricle.batch.items import Item
from auricle.errors import AudioError, AuricleWarning, FormatError, ModelError, OptionError, warn
from auricle.pipeline.pipeline import Pipeline
from auricle.transcript import Transcript

# These would befall every other recording too.
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


@dataclass(frozen=True)
class Outcome:
    item: Item
    error: str | None = None
    warnings: tuple[str, ...] = ()


class Worker:
    """Holds the models, which are opened once."""

    def __init__(self, work: BatchConfig, most_deaths: int | None = None) -> None:
        self._work, self._most_deaths = work, most_deaths
        self._pipeline = Pipeline(resume=True, **work.models)
        self._pipeline.prepare(**work.keywords)

    def __call__(self, item: Item) -> Outcome:
        """A fault of the recording is an outcome. One of the model or the disk ends the job."""
        deaths, tally = self._work.deaths(item), self._work.tally(item)
        given_up = self._most_deaths is not None and deaths >= self._most_deaths
        if given_up and not plans.is_done(self._work, item):
            outcome = Outcome(item, f"{item.path}: its worker died {deaths} times")
        else:
            with tally.open("ab") as file:
                file.write(b".")
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", AuricleWarning)
                error = self._attempt(item)
            messages = (_about(item, str(warning.message)) for warning in caught)
            outcome = Outcome(item, error and _about(item, error), tuple(dict.fromkeys(messages)))
        tally.unlink(missing_ok=True)
        return outcome

    def _attempt(self, item: Item) -> str | None:
        """The cause, if it fails."""
        try:
            self._finish(item)
        except (AudioError, FormatError, OptionError) as error:
            return str(error)
        except ModelError:
            raise
        except OSError as error:
            if error.errno in _DISK_FAULTS:
                raise
            return f"{(error.strerror or str(error)).lower()}: {error.filename or item.path}"
        except Exception as error:  # One odd file among thousands must not stop the others.
            return repr(error)
        return None

    def _finish(self, item: Item) -> None:
        plan = plans.plan(self._work, item)
        if not (plan.to_write or plan.to_confirm):
            return
        if plan.saved:
            transcript = Transcript.load(plan.saved)
        else:
            transcript = self._pipeline.transcribe(item.path, **self._work.keywords_for(item))
            for message in transcript.warnings:
                warn(message)
        if plan.to_confirm:
            options = self._work.options_for(item)
            transcript = legacy_outputs.confirm(plan.to_confirm, transcript, options)
            for path in plan.to_confirm:
                ownership.note_origin(path, plan.origin)
        self._write(item, transcript, plan.to_write, plan.origin)

    def _write(
        self, item: Item, transcript: Transcript, paths: list[Path], origin: ownership.Origin
    ) -> None:
        """A new format is as private as the recording's other outputs."""
        known = [self._work.path(item, format) for format in formats.FORMATS]
        with staging(known[0].parent) as stage:
            # Without a suffix, so that no search for *.srt finds what a killed run leaves here.
            staged = {path: stage / str(number) for number, path in enumerate(paths)}
            for path, file in staged.items():
                text = formats.render(transcript, path.suffix[1:], item.name, audio=item.path)
                try:
                    write_text(file, text)
                except OSError as error:
                    raise OSError(error.errno, error.strerror, str(path)) from error
            ownership.publish(staged, origin, as_private_as=filter(os.path.lexists, known))


def _about(item: Item, message: str) -> str:
    """Among thousands of recordings, a message must say which one it is about."""
    return f"{item.path}: {message.removeprefix(f'{item.path}: ')}"
