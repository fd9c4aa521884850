"""Writing that never leaves half a file under the final name."""

import errno
import os
import shutil
import stat
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import IO, BinaryIO, cast

PRIVATE_FILE, PRIVATE_FOLDER = 0o600, 0o700
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A partial file of this age was left by a run that was killed.
_ABANDONED_SECONDS = 24 * 3600
_partials: set[Path] = set()


@contextmanager
def atomic_file(path: Path, *, mode: int = 0o666) -> Iterator[BinaryIO]:
    """Open a hidden file that takes the place of `path` once it is whole.

    A file that is replaced keeps its permissions. A new one gets `mode`, less the umask.
    """
    partial = _partial_in(path.parent)
    first_mode = PRIVATE_FILE if path.exists() else mode
    try:
        with (
            _naming_when_full(path),
            open(partial, "wb", opener=lambda x, flags: os.open(x, flags, first_mode)) as file,
        ):
            yield file
            file.flush()
            os.fsync(file.fileno())
        replace(partial, path)
    finally:
        _discard(partial)


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden, private folder inside `folder`, for files that are not whole yet.

    It is deleted afterwards. An `OSError` about a file in it names that file's place in `folder`.
    """
    stage = _partial_in(folder)
    try:
        # On Windows the files would take a private folder's access list along when they move.
        stage.mkdir(0o777 if os.name == "nt" else PRIVATE_FOLDER)
        yield stage
    except OSError as error:
        if isinstance(error.filename, str) and Path(error.filename).is_relative_to(stage):
            error.filename = str(folder / Path(error.filename).relative_to(stage))
        elif error.errno in _NO_ROOM and error.filename is None:
            raise OSError(error.errno, os.strerror(error.errno), str(folder)) from error
        raise
    finally:
        _discard(stage)


def staged_files(stage: Path, folder: Path) -> dict[Path, Path]:
    """Flush the files below `stage` to disk, and map the place of each in `folder` to it."""
    files = {folder / x.relative_to(stage): x for x in sorted(stage.rglob("*")) if x.is_file()}
    for staged in files.values():
        with staged.open("rb+") as file:
            os.fsync(file.fileno())
    return files


@contextmanager
def atomic_files(folder: Path, *, last: str, first: str | None = None) -> Iterator[Path]:
    """Give a hidden folder, whose files move into `folder` once all of them are whole.

    They move one by one, from `first` to `last`. `last` must be a file that readers cannot do
    without: its old version goes beforehand, so a mix of old and new files never opens.
    """
    with staging(folder) as stage:
        yield stage
        files = staged_files(stage, folder)
        copy_permissions(folder / last, stage / last)
        (folder / last).unlink(missing_ok=True)
        for path in sorted(files, key=lambda x: (x == folder / last, x.name != first)):
            path.parent.mkdir(parents=True, exist_ok=True)
            replace(files[path], path)


def replace(new: Path, path: Path) -> None:
    """Move `new` to `path`, with the permissions of the file that is there."""
    copy_permissions(path, new)
    new.replace(path)


def copy_permissions(old: Path, new: Path) -> None:
    """Give `new` the group, mode and access list of `old`, if `old` is a file."""
    if not old.is_file():
        return
    wanted, found = old.stat(), new.stat()
    with suppress(OSError):  # Some file systems have no permissions.
        if sys.platform != "win32" and wanted.st_gid != found.st_gid:
            try:
                os.chown(new, -1, wanted.st_gid)
            except PermissionError:  # What one group was allowed must not pass to another.
                new.chmod(stat.S_IMODE(wanted.st_mode) & ~stat.S_IRWXG)
                return
        shutil.copystat(old, new)
        os.utime(new)


def discard_partials() -> None:
    """Delete all that this process has not finished writing. For when it must end at once."""
    for partial in list(_partials):
        _discard(partial)


def _partial_in(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    _delete_abandoned(folder.absolute())
    _partials.add(partial := folder / f".{uuid.uuid4().hex}.partial")
    return partial


def _discard(partial: Path) -> None:
    with suppress(OSError):
        shutil.rmtree(partial) if partial.is_dir() else partial.unlink()
    _partials.discard(partial)


@lru_cache(maxsize=1024)  # Once for each folder, as one may hold very many outputs.
def _delete_abandoned(folder: Path) -> None:
    """Delete what killed runs left. Age tells it from work in progress on any file system."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
        with suppress(OSError):
            if time.time() - path.lstat().st_mtime > _ABANDONED_SECONDS:
                _discard(path)


@contextmanager
def _naming_when_full(path: Path) -> Iterator[None]:
    """Name `path` when the room runs out. The system's error names no file, or the hidden one."""
    try:
        yield
    except OSError as error:
        if error.errno in _NO_ROOM:
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


def write_text(path: Path, text: str) -> None:
    """Write a text file atomically, as UTF-8 with the same line ends on every system."""
    with atomic_file(path) as file:
        file.write(text.encode("utf-8", "replace"))


def named(file: IO[bytes], name: str) -> IO[bytes]:
    """Wrap a temporary file for reading, under the name that messages should call it by."""
    methods = {method: getattr(file, method) for method in ("read", "seek", "tell", "seekable")}
    return cast(IO[bytes], SimpleNamespace(name=name, **methods))
