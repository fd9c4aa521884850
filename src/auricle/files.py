"""Writing that never leaves half a file under the final name."""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import IO, BinaryIO, cast

_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a hidden file that takes the place of `path` once it is whole."""
    partial = _partial_in(path.parent)
    try:
        with _writing(path), partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_files(folder: Path, *, last: str, first: str | None = None) -> Iterator[Path]:
    """Give a hidden folder, whose files move into `folder` once all of them are whole.

    They move one by one, from `first` to `last`. `last` must be a file that readers cannot do
    without: its old version goes beforehand, so a mix of old and new files never opens.
    """
    (partial := _partial_in(folder)).mkdir()
    try:
        with _writing(folder):
            yield partial
            names = [path.relative_to(partial) for path in partial.rglob("*") if path.is_file()]
            for name in names:
                with (partial / name).open("rb+") as file:
                    os.fsync(file.fileno())
        (folder / last).unlink(missing_ok=True)
        for name in sorted(names, key=lambda name: (str(name) == last, str(name) != first)):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).replace(folder / name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _partial_in(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    _sweep(folder.absolute())
    return folder / f".{uuid.uuid4().hex}.partial"


@lru_cache(maxsize=1024)  # Once for each folder, as one may hold very many outputs.
def _sweep(folder: Path) -> None:
    """Delete what killed runs left. Age tells it from work in progress on any file system."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}.partial"):
        with suppress(OSError):
            if time.time() - path.lstat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    """Name `path` when the room runs out. The system's error names no file, or the hidden one."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise OSError(error.errno, os.strerror(error.errno), str(path)) from error
        raise


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with the same line ends on every system."""
    with atomic_file(path) as file:
        file.write(text.encode("utf-8", "replace"))


def named(file: IO[bytes], name: str) -> IO[bytes]:
    """A temporary file to read, under the name that messages should call it by."""
    methods = {method: getattr(file, method) for method in ("read", "seek", "tell", "seekable")}
    return cast(IO[bytes], SimpleNamespace(name=name, **methods))
