"""The folder of converted models."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from auricle.errors import ModelError


def cache_root() -> Path:
    if chosen := os.environ.get("AURICLE_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "auricle"


def cached_folder(name: str, fill: Callable[[Path], None]) -> Path:
    """The cache entry `name`, made by `fill` if it is absent. An entry that exists is whole."""
    entry = cache_root() / name
    if entry.is_dir():
        return entry
    partial = entry.with_name(f"{name}.partial")
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(entry.with_name(f"{name}.lock")):
            if not entry.is_dir():
                shutil.rmtree(partial, ignore_errors=True)  # Left by a run that was killed.
                partial.mkdir()
                try:
                    fill(partial)
                    partial.rename(entry)
                finally:
                    shutil.rmtree(partial, ignore_errors=True)
    except OSError as error:
        raise ModelError(
            f"cannot write the model cache {entry.parent}: {error.strerror or error}; "
            "AURICLE_CACHE chooses another folder"
        ) from error
    return entry
