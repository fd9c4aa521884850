"""What is left to do for one recording, judged by the records of its outputs."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from auricle.base import ownership
from auricle.base.ownership import OccupiedError, Origin, State, Status
from auricle.batch import legacy_outputs
from auricle.batch.config import BatchConfig
from auricle.batch.items import Item
from auricle.errors import AuricleError, warn
from auricle.formats import FORMATS


@dataclass
class Plan:
    origin: Origin
    """The recording and its options as they are now."""
    to_write: list[Path] = field(default_factory=list)
    to_confirm: list[Path] = field(default_factory=list)
    """Outputs without a record, which count only if they agree with the recording's transcript."""
    saved: Path | None = None
    """The JSON of this very recording, with any corrections, to write the other formats from."""


def is_done(work: BatchConfig, item: Item) -> bool:
    """Whether each output was made from this recording, with its options. It may be corrected."""
    if not all(os.path.lexists(work.path(item, format)) for format in work.formats):
        return False
    try:
        found = plan(work, item)
    except (AuricleError, OSError):
        return False  # Its worker meets the same error, and reports it.
    return not (found.to_write or found.to_confirm)


def plan(work: BatchConfig, item: Item) -> Plan:
    """Raises `OccupiedError` if an output that is out of date must not be replaced."""
    json = work.path(item, "json")
    asked = [work.path(item, format) for format in work.formats]
    statuses = {path: ownership.status(path) for path in dict.fromkeys([json, *asked])}
    found = Plan(origin := _origin(work, item, list(statuses.values())))
    current = [path for path, status in statuses.items() if _is_from(status, origin)]
    if work.begun_without_records:
        old = [path for path, status in statuses.items() if status.state is State.FOREIGN]
        if old and legacy_outputs.seem_current(old, item.path, work.options_for(item)):
            current += old
        else:
            found.to_confirm = old
    for path in current:
        # Otherwise a recording that has moved would be read again by every run.
        if origin.content and statuses[path].origin != origin:
            ownership.note_origin(path, origin)
    found.saved = json if json in current else None
    for path in asked:
        if path in current + found.to_confirm or (found.saved and _converted(statuses[path], json)):
            continue
        _check_replaceable(path, statuses[path], origin)
        found.to_write.append(path)
    if found.to_write and not found.saved:
        others = [work.path(item, format) for format in FORMATS if format not in work.formats]
        found.to_write += _outdated(others, origin, json)
    return found


def _origin(work: BatchConfig, item: Item, statuses: list[Status]) -> Origin:
    """A recording that was deleted after its transcription is taken to be what it was."""
    known = next((status.origin for status in statuses if status.origin), None)
    origin = Origin.of(item.path, work.options_for(item), known=known)
    if known and known.path == origin.path and not item.path.exists():
        return replace(known, options=origin.options)
    return origin


def _is_from(status: Status, origin: Origin) -> bool:
    made = status.origin
    return made is not None and (made.content, made.options) == (origin.content, origin.options)


def _converted(status: Status, json: Path) -> bool:
    """Whether `auricle convert` wrote it from the job's own JSON."""
    return status.origin is not None and status.origin.same_input(Origin.of(json))


def _check_replaceable(path: Path, status: Status, origin: Origin) -> None:
    if status.origin and not status.origin.same_input(origin):
        raise OccupiedError(path, "was made from another recording")
    if status.origin and not status.replaceable:
        changed = "options have" if status.origin.content == origin.content else "audio has"
        raise OccupiedError(path, f"{status.state.value}, and the recording's {changed} changed")
    if not status.replaceable:
        raise OccupiedError(path, status.state.value)


def _outdated(paths: list[Path], origin: Origin, json: Path) -> list[Path]:
    """Formats that only an earlier run asked for. They must not keep other words beside the new."""
    outdated = []
    for path in filter(os.path.lexists, paths):
        status = ownership.status(path)
        if status.origin is None or _is_from(status, origin):
            continue
        if status.origin.same_input(origin) and status.replaceable:
            outdated.append(path)
        elif status.origin.same_input(origin) or (path != json and _converted(status, json)):
            warn(f"{path}: is kept, though the recording or its options have changed since")
        else:
            raise OccupiedError(path, "was made from another recording")
    return outdated
