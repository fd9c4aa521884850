"""Speech and noise that are simply folders of recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from auricle.errors import OptionError

SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".aif", ".aiff", ".sph")
TUNING_EVERY = 6

T = TypeVar("T")


def part_of(items: Sequence[T], *, tuning: bool) -> list[T]:
    """Every sixth item, which is kept from training; or all the others."""
    return [item for i, item in enumerate(items) if (i % TUNING_EVERY == 0) == tuning]


def audio_files(folder: Path) -> list[Path]:
    """All recordings below `folder` but hidden ones, in a fixed order."""
    if not folder.is_dir():
        raise OptionError(f"{folder}: no such folder")
    paths = [
        path
        for path in sorted(folder.rglob("*"))
        if path.suffix.lower() in SUFFIXES and not path.name.startswith(".") and path.is_file()
    ]
    if not paths:
        raise OptionError(f"{folder}: holds no recordings ({', '.join(SUFFIXES)})")
    return paths
