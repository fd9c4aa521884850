"""Where the window results of unfinished recordings lie in the cache, and when they are deleted.

A folder holds words and voice vectors, so none is kept for longer than it can be of use.
"""

import hashlib
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from auricle.models.cache import cache_root

_KEPT_SECONDS = 7 * 24 * 3600


def folder_for(file: Path, settings: object) -> Path:
    """The folder for `file` as it is now, transcribed with `settings`."""
    status = file.stat()
    version = _digest((status.st_mtime_ns, status.st_ctime_ns, settings))
    return cache_root() / "unfinished" / "-".join([*_file_keys(file), version])


def forget(file: Path) -> None:
    """Delete every folder of `file`, whatever its settings, also from before a rename."""
    with suppress(OSError):
        keys = _file_keys(file)
        _delete(lambda folder: not set(keys).isdisjoint(folder.name.split("-")))


def expire() -> None:
    """Delete the folders that nobody came back to, and those that no file can be matched with."""
    oldest = time.time() - _KEPT_SECONDS
    _delete(lambda folder: "-" not in folder.name or folder.stat().st_mtime < oldest)


def _delete(is_due: Callable[[Path], bool]) -> None:
    with suppress(OSError, RuntimeError):  # The latter if there is no home folder, so no cache.
        for folder in (cache_root() / "unfinished").glob("[0-9a-f]" * 32 + "*"):
            with suppress(OSError):
                if is_due(folder):
                    shutil.rmtree(folder)


def _file_keys(file: Path) -> list[str]:
    """One that outlasts a change to the file, and one that outlasts a move."""
    status = file.stat()
    return [_digest(file.resolve()), _digest((status.st_dev, status.st_ino, status.st_size))]


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
