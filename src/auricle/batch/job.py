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
    done: int
    skipped: int
    failed: int
    failures_file: Path | None


def run(
    items: Sequence[Item],
    work: BatchConfig,
    *,
    ray: str | None = None,
    workers: int | None = None,
    on_outcome: Callable[[Outcome, int, int], None] = lambda *_: None,
) -> Summary:
    """Do the items that are not done; earlier failures are tried again.

    `ray` is "local" or a cluster's address. `on_outcome` also gets the count so far and the total.
    """
    with _claimed(work.output):
        work = replace(work, begun_without_records=_agree_on_settings(work) == 1)
        waiting = [item for item in items if not is_done(work, item)]
        outcomes = _on_ray(waiting, work, ray, workers) if ray else _here(waiting, work)
        failures = Failures(work.output)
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


def _here(items: list[Item], work: BatchConfig) -> Iterator[Outcome]:
    """Files at which earlier runs died come last, in case they were the cause."""
    yield from map(Worker(work), sorted(items, key=work.deaths))


def _on_ray(
    items: list[Item], work: BatchConfig, address: str, workers: int | None
) -> Iterator[Outcome]:
    from auricle.batch import cluster

    try:
        yield from cluster.run(items, work, address, workers)
    except ModuleNotFoundError as error:
        raise MissingExtraError("ray", error.name) from error


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """One job at a time in a folder."""
    if folder.exists() and not folder.is_dir():
        raise OptionError(f"{folder}: -o needs a folder, and this is a file")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / _LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise OptionError(f"{folder}: another batch is writing to it") from None
    with held:
        yield


def _agree_on_settings(work: BatchConfig) -> int:
    """All runs in a folder have the same settings. Returns the version in which they are stored."""
    asked = {**work.model_settings, **work.keywords}
    settings, path = json.loads(json.dumps(asked, default=str)), work.output / _SETTINGS_FILE
    unused = all(x.name.startswith(".") or is_failures_file(x) for x in work.output.iterdir())
    if path.exists():
        version, stored = _read_settings(path)
        changed = [x for x, value in settings.items() if _differ(x, stored.get(x, value), value)]
        if not changed:
            return version
        if not unused:
            raise OptionError(
                f"{work.output}: made with another {changed[0]}; choose another folder"
            )
    with ownership.publishing(work.output) as stage:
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
    """No task stands for the model's own, which is nearly always to transcribe."""
    unset = "transcribe" if name == "task" else None
    return (unset if stored is None else stored) != (unset if asked is None else asked)
