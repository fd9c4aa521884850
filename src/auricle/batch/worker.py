"""One recording of a job. The same code runs in one process and in each of Ray's workers."""

import errno
import os
import warnings
from dataclasses import dataclass
from pathlib import Path

from auricle import formats
from auricle.asr.choice import NeededModelError
from auricle.base import ownership
from auricle.base.files import atomic_file, staging
from auricle.batch import legacy_outputs, plans
from auricle.batch.config import BatchConfig
from auricle.batch.items import Item
from auricle.errors import AudioError, AuricleWarning, FormatError, ModelError, OptionError, warn
from auricle.pipeline.pipeline import Pipeline
from auricle.transcript import Transcript

# Every other recording would meet these too, so they end the job.
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)


@dataclass(frozen=True)
class Outcome:
    """How one recording went. `error` is None if it succeeded."""

    item: Item
    error: str | None = None
    warnings: tuple[str, ...] = ()


class Worker:
    """Transcribes one recording after another, with models that it opens once.

    It gives up on a recording at which `most_crashes` processes have ended.
    """

    def __init__(self, config: BatchConfig, most_crashes: int | None = None) -> None:
        self._config, self._most_crashes = config, most_crashes
        self._pipeline = Pipeline(resume=True, **config.models)
        self._pipeline.prepare(**config.keywords)

    def __call__(self, item: Item) -> Outcome:
        """Write a recording's outputs. Only a fault of the model or the disk raises."""
        crashes, marker = self._config.crashes(item), self._config.start_marker(item)
        given_up = self._most_crashes is not None and crashes >= self._most_crashes
        if given_up and not plans.is_done(self._config, item):
            outcome = Outcome(item, f"{item.path}: its worker died {crashes} times")
        else:
            with marker.open("ab") as file:
                file.write(b".")
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", AuricleWarning)
                error = self._error_of(item)
            messages = (_naming_item(item, str(warning.message)) for warning in caught)
            outcome = Outcome(
                item, error and _naming_item(item, error), tuple(dict.fromkeys(messages))
            )
        marker.unlink(missing_ok=True)
        return outcome

    def _error_of(self, item: Item) -> str | None:
        """Update a recording's outputs. Returns the error's message if that fails, else None."""
        try:
            self._update_outputs(item)
        except (AudioError, FormatError, OptionError, NeededModelError) as error:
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

    def _update_outputs(self, item: Item) -> None:
        plan = plans.plan(self._config, item)
        if not (plan.to_write or plan.to_confirm):
            return
        if plan.saved:
            transcript = Transcript.load(plan.saved)
        else:
            transcript = self._pipeline.transcribe(item.path, **self._config.keywords_for(item))
            for message in transcript.warnings:
                warn(message)
        if plan.to_confirm:
            options = self._config.recorded_options(item)
            transcript = legacy_outputs.confirm(plan.to_confirm, transcript, options)
            for path in plan.to_confirm:
                ownership.note_origin(path, plan.origin)
        self._write(item, transcript, plan.to_write, plan.origin)

    def _write(
        self, item: Item, transcript: Transcript, paths: list[Path], origin: ownership.Origin
    ) -> None:
        """Publish the outputs together. A new one is as private as the recording's others."""
        known = [self._config.output_path(item, format) for format in formats.FORMATS]
        with staging(known[0].parent) as stage:
            # Without a suffix, so that no search for *.srt finds what a killed run leaves here.
            staged = {path: stage / str(number) for number, path in enumerate(paths)}
            for path, file in staged.items():
                content = formats.encode(
                    transcript, path.suffix[1:], item.name, audio=item.path, folder=path.parent
                )
                try:
                    with atomic_file(file) as opened:
                        opened.write(content)
                except OSError as error:
                    raise OSError(error.errno, error.strerror, str(path)) from error
            ownership.publish(staged, origin, as_private_as=filter(os.path.lexists, known))


def _naming_item(item: Item, message: str) -> str:
    """Put the recording's path before a message, unless it is there already."""
    return f"{item.path}: {message.removeprefix(f'{item.path}: ')}"
