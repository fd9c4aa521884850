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
    """What must be done to bring the outputs of one recording up to date."""

    origin: Origin
    """The recording and its options as they are now."""
    to_write: list[Path] = field(default_factory=list)
    to_confirm: list[Path] = field(default_factory=list)
    """Outputs without a record, which count only if they agree with the recording's transcript."""
    saved: Path | None = None
    """The recording's up-to-date JSON, with any corrections, to write the other formats from."""


def is_done(config: BatchConfig, item: Item) -> bool:
    """Whether every output was made from this recording with its options. Corrected ones count."""
    if not all(os.path.lexists(config.output_path(item, format)) for format in config.formats):
        return False
    try:
        found = plan(config, item)
    except (AuricleError, OSError):
        return False  # Its worker meets the same error, and reports it.
    return not (found.to_write or found.to_confirm)


def plan(config: BatchConfig, item: Item) -> Plan:
    """Compare a recording's outputs with their records, and find which must be written.

    Raises `OccupiedError` if an output that is out of date must not be replaced.
    """
    json = config.output_path(item, "json")
    asked = [config.output_path(item, format) for format in config.formats]
    statuses = {path: ownership.status(path) for path in dict.fromkeys([json, *asked])}
    found = Plan(origin := _current_origin(config, item, list(statuses.values())))
    current = [path for path, status in statuses.items() if _is_from(status, origin)]
    if config.has_legacy_outputs:
        old = [path for path, status in statuses.items() if status.state is State.FOREIGN]
        if old and legacy_outputs.seem_current(old, item.path, config.recorded_options(item)):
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
        others = [
            config.output_path(item, format) for format in FORMATS if format not in config.formats
        ]
        found.to_write += _outdated(others, origin, json)
    return found


def _current_origin(config: BatchConfig, item: Item, statuses: list[Status]) -> Origin:
    """The recording's origin now. One that was deleted is taken to be what its record says."""
    known = next((status.origin for status in statuses if status.origin), None)
    origin = Origin.of(item.path, config.recorded_options(item), known=known)
    if known and known.path == origin.path and not item.path.exists():
        return replace(known, options=origin.options)
    return origin


def _is_from(status: Status, origin: Origin) -> bool:
    made = status.origin
    return made is not None and (made.content, made.options) == (origin.content, origin.options)


def _converted(status: Status, json: Path) -> bool:
    """Whether `auricle convert` wrote an output from the job's own JSON."""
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
    """The stale outputs among `paths`, which are formats that only an earlier run asked for.

    They are written again too, or they would hold other words than the new ones beside them.
    """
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
