"""Speech and noise that are simply folders of recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from auricle.audio.folders import AUDIO_SUFFIXES, files_below, recordings_among
from auricle.errors import OptionError

TUNING_EVERY = 6

T = TypeVar("T")


def part_of(items: Sequence[T], *, tuning: bool) -> list[T]:
    """With `tuning`, every sixth item, which is kept from training; without, all the others."""
    return [item for i, item in enumerate(items) if (i % TUNING_EVERY == 0) == tuning]


def audio_files(folder: Path) -> list[Path]:
    """All recordings below `folder` but hidden ones, in a fixed order."""
    if not folder.is_dir():
        raise OptionError(f"{folder}: no such folder")
    if not (paths := recordings_among(files_below(folder), folder, AUDIO_SUFFIXES)):
        raise OptionError(f"{folder}: holds no recordings")
    return paths
