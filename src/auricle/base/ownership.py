"""The one rule for outputs: a file that Auricle did not write, or that was edited since, stays.

For each file that a command writes, the hidden folder `.auricle` beside it holds a record: the
SHA-256 of the content, and digests of what it was made from. Only a file that still matches its
record is ever replaced. Records go by the file's name alone, so a folder can be moved or copied,
and as each file has its own, parallel writers need no lock.
"""

import hashlib
import json
import os
import shutil
import stat
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from enum import Enum
from pathlib import Path
from typing import Self

from auricle.base.files import atomic_file, copy_permissions, replace, staged_files, staging
from auricle.errors import OptionError

FORMAT_VERSION = 1
RECORDS_FOLDER = ".auricle"


@dataclass(frozen=True)
class Origin:
    """What an output was made from. It holds digests only, as output folders get shared."""

    path: str
    """The digest of the input's real path."""
    content: str
    """The digest of its bytes. Empty for a pipe, and for a file that cannot be read."""
    stamp: str
    """The digest of its size and times. While this stays the same, so does the content."""
    options: str
    """The digest of the options that it was processed with."""

    @classmethod
    def of(cls, file: Path, options: object = None, *, known: "Origin | None" = None) -> Self:
        """The origin of what is made from `file` with `options`, which must suit `json.dumps`.

        The file is not read again if it is untouched since the `known` origin.
        """
        path, content, stamp = _digest(os.path.realpath(file)), "", ""
        with suppress(OSError):
            if file.is_file():
                stamp = _digest([path, _stamp(file.stat())])
                content = known.content if known and known.stamp == stamp else file_digest(file)
        return cls(path, content, stamp, _digest(options))

    def same_input(self, other: "Origin") -> bool:
        """Whether both are one file, which may have been either moved or changed."""
        return self.path == other.path or "" != self.content == other.content


class State(Enum):
    """What lies at a path. The values complete a sentence about it."""

    ABSENT = "does not exist"
    OURS = "is as Auricle wrote it"
    READ_ONLY = "is read-only"
    EDITED = "was edited since Auricle wrote it"
    FOREIGN = "is not on record as written by Auricle"
    NOT_A_FILE = "is a link, a folder or a device"


@dataclass(frozen=True)
class Status:
    """What lies at an output's path, compared with its record."""

    state: State
    origin: Origin | None = None
    """Known for a file that Auricle wrote from one input, even if it was edited since."""
    digest: str | None = None
    """The SHA-256 of the file, if there is one that can be read."""

    @property
    def replaceable(self) -> bool:
        """Whether nothing is there, or only a file that is as Auricle wrote it."""
        return self.state in (State.ABSENT, State.OURS)

    def obstacle(self, origin: Origin | None = None) -> str | None:
        """Why an output made from `origin` must not replace this, if there is a reason."""
        if origin and self.origin and not origin.same_input(self.origin):
            return "was made from another input"
        return None if self.replaceable else self.state.value


class OccupiedError(OptionError):
    """An output's path holds something that must not be replaced."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(path, reason)
        self.path, self.reason = path, reason

    def __str__(self) -> str:
        return f"{self.path} {self.reason}; move it away, or choose another output"


def status(path: Path) -> Status:
    """Compare what lies at `path` with its record."""
    if (found := _lstat(path)) is None:
        return Status(State.ABSENT)
    if not stat.S_ISREG(found.st_mode):
        return Status(State.NOT_A_FILE)
    try:
        digest = file_digest(path)
    except PermissionError:
        return Status(State.FOREIGN)
    if not (versions := _read_record(path)):
        return Status(State.FOREIGN, None, digest)
    if digest not in versions:
        return Status(State.EDITED, next(iter(versions.values())), digest)
    state = State.OURS if found.st_mode & stat.S_IWUSR else State.READ_ONLY
    return Status(state, versions[digest], digest)


def check(paths: Iterable[Path]) -> None:
    """Raise `OccupiedError` unless all may be written. For use before long work."""
    for path in paths:
        _check_folders(path)
        if reason := status(path).obstacle():
            raise OccupiedError(path, reason)


def publish(
    files: Mapping[Path, Path],
    origin: Origin | None = None,
    *,
    last: Path | None = None,
    as_private_as: Iterable[Path] = (),
) -> list[Path]:
    """Move staged files to their paths, and return those paths at which a file was replaced.

    `files` goes from each path to its staged file, as `files.staged_files` gives it. If one of
    them would destroy anything, `OccupiedError` is raised and none is moved. With an `origin`,
    the outputs of another input are kept too. A file that already has the new bytes is no obstacle.

    `last` is a file that readers cannot do without. It is deleted first and arrives last, so a mix
    of old and new files never opens. A replaced file keeps its permissions, and a new one is closed
    to whoever cannot read one of the files `as_private_as`.
    """
    moves = [_Move(path, files[path], origin) for path in sorted(files, key=lambda x: x == last)]
    moves = [move for move in moves if move.needed]
    allowed = 0o777
    for other in as_private_as:
        with suppress(OSError):
            mode = other.stat().st_mode
            allowed &= ~(0 if mode & stat.S_IRGRP else stat.S_IRWXG)
            allowed &= ~(0 if mode & stat.S_IROTH else stat.S_IRWXO)
    for move in moves:
        move.prepare(allowed)
    if len(moves) > 1 and moves[-1].path == last:
        moves[-1].clear()
    for move in moves:
        move.finish()
    return [move.path for move in moves if move.old.state is not State.ABSENT]


@contextmanager
def publishing(
    folder: Path, origin: Origin | None = None, *, last: str | None = None
) -> Iterator[Path]:
    """Give a hidden folder to write into, and then `publish` its files into `folder`."""
    with staging(folder) as stage:
        yield stage
        publish(staged_files(stage, folder), origin, last=folder / last if last else None)


def adopt(path: Path) -> None:
    """Record a file that has no record as ours. The caller has seen from its content that it is."""
    if (found := status(path)).state is State.FOREIGN and found.digest:
        _write_record(path, {found.digest: None}, stat.S_IMODE(path.stat().st_mode))


def note_origin(path: Path, origin: Origin) -> None:
    """Record that `path` is from `origin`, such as an input that has moved. The file is untouched.

    A file that had no record does not become replaceable: it counts as edited.
    """
    digest, versions = file_digest(path), _read_record(path)
    written = digest if digest in versions else next(iter(versions), "")
    _write_record(path, {written: origin}, stat.S_IMODE(path.stat().st_mode))


def remove(path: Path) -> bool:
    """Delete a file if it is as Auricle wrote it, and return whether it was."""
    if ours := status(path).state is State.OURS:
        path.unlink()
        _record_path(path).unlink(missing_ok=True)
    return ours


def file_digest(path: Path) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class _Move:
    """The move of one staged file to its path. Whenever the process dies, the record matches."""

    def __init__(self, path: Path, staged: Path, origin: Origin | None) -> None:
        _check_folders(path)
        self.path, self._staged, self._seen = path, staged, _stamp(_lstat(path))
        self.old, digest = status(path), file_digest(staged)
        self._new = {digest: origin}
        if self.old.digest != digest and (reason := self.old.obstacle(origin)):
            raise OccupiedError(path, reason)
        self.needed = self.old.replaceable or os.access(path, os.W_OK)
        self._old = {self.old.digest: self.old.origin} if self.old.digest else {}

    def prepare(self, allowed: int) -> None:
        """Set the new file's permissions, and record both the old and the new content as ours."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):  # Some file systems have no permissions.
            self._staged.chmod(self._staged.stat().st_mode & allowed)
        copy_permissions(self.path, self._staged)
        self._mode = stat.S_IMODE(self._staged.stat().st_mode)
        _write_record(self.path, self._old | self._new, self._mode)

    def clear(self) -> None:
        """Delete the old file ahead of the move."""
        self._check_untouched()
        self.path.unlink(missing_ok=True)
        self._seen = None

    def finish(self) -> None:
        """Move the file into place, and drop the old content from its record."""
        try:
            self._check_untouched()
            if self._seen is None:
                self._create()
            else:
                replace(self._staged, self.path)
        except OccupiedError:
            if status(self.path).digest not in self._new:  # Else a run like this one came first.
                raise
        if self._old.keys() - self._new.keys():
            _write_record(self.path, self._new, self._mode)

    def _create(self) -> None:
        """Link the file into place. Unlike a rename, that fails if the name was just taken."""
        try:
            self.path.hardlink_to(self._staged)
        except FileExistsError:
            raise OccupiedError(self.path, "has just been changed") from None
        except OSError:  # FAT and some network file systems have no hard links.
            self._staged.replace(self.path)
        else:
            self._staged.unlink()

    def _check_untouched(self) -> None:
        if _stamp(_lstat(self.path)) != self._seen:
            raise OccupiedError(self.path, "has just been changed")


def _check_folders(path: Path) -> None:
    for folder in path.parents:
        if folder.is_dir():
            return
        if os.path.lexists(folder):
            raise OccupiedError(folder, "is a file, where a folder is needed")


def _record_path(path: Path) -> Path:
    """Where the record of `path` lies. It is named by a digest, as a name cannot grow longer."""
    return path.parent / RECORDS_FOLDER / f".{_digest(unicodedata.normalize('NFC', path.name))}"


def _read_record(path: Path) -> dict[str, Origin | None]:
    """The origin of each content that `path` may have. A record that cannot be read is empty."""
    try:
        record = json.loads(_record_path(path).read_bytes())
        if record["format_version"] != FORMAT_VERSION:
            return {}
        return {
            digest: Origin(**origin) if origin else None
            for digest, origin in record["versions"].items()
        }
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def _write_record(path: Path, versions: Mapping[str, Origin | None], mode: int) -> None:
    record = _record_path(path)
    with suppress(FileExistsError):
        record.parent.mkdir()
        with suppress(OSError):  # Whoever may write outputs here may write their records.
            shutil.copymode(path.parent, record.parent)
    listed = {digest: asdict(origin) if origin else None for digest, origin in versions.items()}
    with atomic_file(record, mode=mode) as file:
        file.write(json.dumps({"format_version": FORMAT_VERSION, "versions": listed}).encode())


def _lstat(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def _stamp(found: os.stat_result | None) -> tuple[int, ...] | None:
    return found and (found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]
