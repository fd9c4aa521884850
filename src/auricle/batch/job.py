"""Running a job: what is left to do, and the record of what failed."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from filelock import FileLock, Timeout

from auricle.batch.items import Item
from auricle.batch.work import Outcome, Work, Worker
from auricle.errors import FormatError, MissingExtraError, OptionError
from auricle.files import write_text

FORMAT_VERSION = 1
FAILURES_FILE = "failures.jsonl"
_SETTINGS_FILE, _LOCK_FILE = ".batch-settings", ".batch-lock"


@dataclass(frozen=True)
class Summary:
    done: int
    skipped: int
    failed: int


def run(
    items: Sequence[Item],
    work: Work,
    *,
    ray: str | None = None,
    workers: int | None = None,
    on_outcome: Callable[[Outcome, int, int], None] = lambda *_: None,
) -> Summary:
    """Do the items that are not done; earlier failures are tried again.

    `ray` is "local" or a cluster's address. `on_outcome` also gets the count so far and the total.
    """
    with _claimed(work):
        waiting, failed = [item for item in items if not work.is_done(item)], 0
        outcomes = _on_ray(waiting, work, ray, workers) if ray else _here(waiting, work)
        (failures := work.output / FAILURES_FILE).unlink(missing_ok=True)
        for count, outcome in enumerate(outcomes if waiting else (), 1):
            if outcome.error:
                failed += 1
                with failures.open("a", encoding="utf-8") as file:
                    file.write(
                        json.dumps({"path": str(outcome.item.path), "error": outcome.error}) + "\n"
                    )
            on_outcome(outcome, count, len(waiting))
    return Summary(len(waiting) - failed, len(items) - len(waiting), failed)


def _here(items: list[Item], work: Work) -> Iterator[Outcome]:
    """Files at which earlier runs died come last, in case they were the cause."""
    yield from map(Worker(work), sorted(items, key=work.deaths))


def _on_ray(items: list[Item], work: Work, address: str, workers: int | None) -> Iterator[Outcome]:
    from auricle.batch import cluster

    try:
        yield from cluster.run(items, work, address, workers)
    except ModuleNotFoundError as error:
        raise MissingExtraError("ray", error.name) from error


@contextmanager
def _claimed(work: Work) -> Iterator[None]:
    """One job at a time in a folder, and all with the same settings."""
    if work.output.exists() and not work.output.is_dir():
        raise OptionError(f"{work.output}: -o needs a folder, and this is a file")
    work.output.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(work.output / _LOCK_FILE).acquire(blocking=False)
    except Timeout:
        raise OptionError(f"{work.output}: another batch is writing to it") from None
    with held:
        asked = {"model": work.model, "precision": work.precision, **work.keywords}
        settings, path = json.loads(json.dumps(asked, default=str)), work.output / _SETTINGS_FILE
        if not path.exists() or all(x.name.startswith(".") for x in work.output.iterdir()):
            write_text(path, json.dumps({"format_version": FORMAT_VERSION, "settings": settings}))
        try:
            stored = json.loads(path.read_bytes())
            if (version := stored["format_version"]) != FORMAT_VERSION:
                raise ValueError(f"format version {version} needs a newer Auricle")
            changed = [
                x for x, value in settings.items() if stored["settings"].get(x, value) != value
            ]
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise FormatError(f"{path}: cannot be read: {error}") from error
        if changed:
            raise OptionError(
                f"{work.output}: made with another {changed[0]}; choose another folder"
            )
        yield
