"""Auricle's cache: private folders, each checked against its checksum before it is used."""

import hashlib
import os
import re
import shutil
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import xxhash
from filelock import FileLock

from auricle.base.files import PRIVATE_FILE, PRIVATE_FOLDER
from auricle.errors import ModelError, warn

_CHECKSUM = "checksum"
# AURICLE_CACHE may name a folder that holds other things too, so ours are told by their names.
# A converted recogniser, of any family, is FAMILY-HASH-PRECISION.
_OURS = re.compile(
    r"([a-z]+-[0-9a-f]{16}-(int8|float32)|(clips[0-9]+|sounds)-[0-9a-f]{16}"
    r"|graph-[a-z]+-[0-9]+(-[0-9a-f]+)?)(\.lock|\.partial)?"
    r"|windows-[0-9a-f]{16}|summaries|unfinished|locks|graphs"
)
# The entries that the first release wrote, without a checksum. No other name is ever swept away.
_FIRST_ENTRY = re.compile(r"(whisper|clips[0-9]+|sounds)-[0-9a-f]{16}(-int8|-float32)?")


def cache_root() -> Path:
    """The cache's folder: `AURICLE_CACHE`, or else `auricle` in the user's cache folder."""
    if chosen := os.environ.get("AURICLE_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "auricle"


def private_folder(name: str) -> Path:
    """A folder in the cache that only this user can read, made if it is absent."""
    folder = _private_root() / name
    folder.mkdir(PRIVATE_FOLDER, exist_ok=True)
    return folder


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache entry `name`, whole and undamaged. `fill` makes it if it is absent or damaged."""
    entry = cache_root() / name
    try:
        _private_root()
        if not _intact(entry):
            with _lock(entry):
                if not _intact(entry):  # Another run may have made it meanwhile.
                    _build(entry, fill)
    except OSError as error:
        raise ModelError(
            f"cannot write the model cache {entry.parent}: {error.strerror or error}; "
            "AURICLE_CACHE chooses another folder"
        ) from error
    return entry


def _build(entry: Path, fill: Callable[[Path], None]) -> None:
    if (entry / _CHECKSUM).exists():
        warn(f"{entry} is damaged, and is being made again")
    partial = entry.with_name(f"{entry.name}.partial")
    for folder in (entry, partial):  # The latter is left by a run that was killed.
        shutil.rmtree(folder, ignore_errors=True)
    _remove_unverifiable(entry.parent)
    partial.mkdir(PRIVATE_FOLDER)
    try:
        fill(partial)
        (partial / _CHECKSUM).write_bytes(_checksum(partial))
        for file in _files(partial):
            file.chmod(PRIVATE_FILE)
        partial.rename(entry)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _lock(entry: Path, timeout: float = -1) -> FileLock:
    return FileLock(entry.with_name(f"{entry.name}.lock"), timeout, PRIVATE_FILE)


def _intact(entry: Path) -> bool:
    try:
        return (entry / _CHECKSUM).read_bytes() == _checksum(entry)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    """A line for each file of the folder, with its XXH3 hash, which reads several GB a second.

    Every byte is hashed, as damage need not change a size or a date.
    """
    lines = []
    for path in _files(folder):
        if path.name != _CHECKSUM:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, xxhash.xxh3_64)
            lines.append(f"{digest.hexdigest()} {path.relative_to(folder).as_posix()}\n")
    return "".join(sorted(lines)).encode()


def _files(folder: Path) -> list[Path]:
    """The files at any depth, without hidden ones, which file managers add."""
    return [path for path in folder.rglob("[!.]*") if path.is_file()]


def _remove_unverifiable(root: Path) -> None:
    """Delete what was cached without a checksum, as the first release did. It can never be used."""
    for entry in root.iterdir():
        if _FIRST_ENTRY.fullmatch(entry.name) and not (entry / _CHECKSUM).exists():
            with suppress(OSError), _lock(entry, timeout=0):  # A timeout is an OSError.
                if not (entry / _CHECKSUM).exists():
                    shutil.rmtree(entry)
    with suppress(OSError):
        for pattern in ("activity-*.onnx", "saturation-1.onnx"):
            for file in (root / "graphs").glob(pattern):
                file.unlink()
        (root / "graphs").rmdir()


def _private_root() -> Path:
    """Make the cache, and close it to other users, as it holds words, voices and training audio.

    A chosen folder that also holds something else keeps its mode, and only our part is closed.
    """
    root = cache_root()
    root.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)
    held = list(root.glob("[!.]*"))
    ours = [path for path in held if _OURS.fullmatch(path.name)]
    shared = len(ours) < len(held) or root.stat().st_mode & stat.S_ISVTX
    for path in ours if shared and os.environ.get("AURICLE_CACHE") else [root, *ours]:
        with suppress(OSError):  # It may be read-only, or gone by now.
            if path.is_dir() and stat.S_IMODE(mode := path.stat().st_mode) & ~PRIVATE_FOLDER:
                path.chmod(mode & PRIVATE_FOLDER)
    return root
