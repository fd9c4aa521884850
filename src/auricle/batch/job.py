"""Running a job: claiming its folder, and working through what is left to do."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from auricle.base import ownership
from auricle.base.files import write_text
from auricle.batch.config import BatchConfig
from auricle.batch.failures import Failures, is_failures_file
from auricle.batch.items import Item
from auricle.batch.plans import is_done
from auricle.batch.worker import Outcome, Worker
from auricle.errors import FormatError, MissingExtraError, OptionError

FORMAT_VERSION = 2
"""The settings of version 1 look the same, but the outputs beside them may have no records."""
_SETTINGS_FILE, _LOCK_FILE = ".batch-settings", ".batch-lock"


@dataclass(frozen=True)
class Summary:
    """How many recordings a run did, skipped as done before, and failed at."""

    done: int
    skipped: int
    failed: int
    failures_file: Path | None


def run(
    items: Sequence[Item],
    config: BatchConfig,
    *,
    ray: str | None = None,
    workers: int | None = None,
    on_outcome: Callable[[Outcome, int, int], None] = lambda *_: None,
) -> Summary:
    """Transcribe the recordings that are not done, those that failed before included.

    `ray` is "local" or a cluster's address. `on_outcome` gets each outcome, the count so far and
    the number to do.
    """
    with _locked(config.output):
        config = replace(config, has_legacy_outputs=_check_settings(config) == 1)
        waiting = [item for item in items if not is_done(config, item)]
        outcomes = _on_ray(waiting, config, ray, workers) if ray else _in_process(waiting, config)
        failures = Failures(config.output)
        try:
            for count, outcome in enumerate(outcomes if waiting else (), 1):
                if outcome.error:
                    failures.add(outcome.item.path, outcome.error)
                failures.save_if_due()
                on_outcome(outcome, count, len(waiting))
        finally:
            failures.save()
    failed = len(failures)
    return Summary(len(waiting) - failed, len(items) - len(waiting), failed, failures.path)


def _in_process(items: list[Item], config: BatchConfig) -> Iterator[Outcome]:
    """Work in this process. Files at which earlier runs died come last: they may be the cause."""
    yield from map(Worker(config), sorted(items, key=config.crashes))


def _on_ray(
    items: list[Item], config: BatchConfig, address: str, workers: int | None
) -> Iterator[Outcome]:
    from auricle.batch import cluster

    try:
        yield from cluster.run(items, config, address, workers)
    except ModuleNotFoundError as error:
        raise MissingExtraError("ray", error.name) from error


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, which keeps a second job out."""
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"{folder}: -o needs a folder, and this is a file")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise OptionError(f"{folder}: another batch is writing to it") from None
    with held:
        yield


def _check_settings(config: BatchConfig) -> int:
    """Store the settings, or refuse them if the folder has outputs that were made with others.

    Returns the format version in which they are stored.
    """
    diarizer = config.models.get("diarizer") or "segmentation"
    asked = {**config.model_settings, "diarizer": diarizer, **config.keywords}
    settings, path = json.loads(json.dumps(asked, default=str)), config.output / _SETTINGS_FILE
    unused = all(x.name.startswith(".") or is_failures_file(x) for x in config.output.iterdir())
    if path.exists():
        version, stored = _read_settings(path)
        changed = [x for x, value in settings.items() if _differ(x, stored.get(x, value), value)]
        if not changed:
            return version
        if not unused:
            same = f"give --model {stored['model']}, or " if changed[0] == "model" else ""
            raise OptionError(
                f"{config.output}: made with another {changed[0]}; {same}choose another folder"
            )
    with ownership.publishing(config.output) as stage:
        content = {"format_version": FORMAT_VERSION, "settings": settings}
        write_text(stage / path.name, json.dumps(content))
    return FORMAT_VERSION


def _read_settings(path: Path) -> tuple[int, dict[str, Any]]:
    try:
        stored = json.loads(path.read_bytes())
        if (version := stored["format_version"]) not in range(1, FORMAT_VERSION + 1):
            raise ValueError(f"format version {version} needs a newer Auricle")
        return version, dict(stored["settings"])
    except (ValueError, KeyError, TypeError) as error:
        raise FormatError(f"{path}: cannot be read: {error}") from error


def _differ(name: str, stored: object, asked: object) -> bool:
    """Whether a setting changed. None is the model's own, which for most is what is given here."""
    unset = {"task": "transcribe", "beam_size": 1}.get(name)
    return (unset if stored is None else stored) != (unset if asked is None else asked)
