"""Finding the recordings below a folder."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from auricle.audio.recording import has_sound
from auricle.errors import warn

_AUDIO = (
    "aac ac3 aif aiff amr ape au caf flac m4a m4b mka mp2 mp3 mpga oga ogg opus sph w64 wav wma wv"
)
_VIDEO = "3gp avi flv m4v mkv mov mp4 mpeg mpg ts webm wmv"
AUDIO_SUFFIXES = frozenset(f".{suffix}" for suffix in _AUDIO.split())
MEDIA_SUFFIXES = AUDIO_SUFFIXES | {f".{suffix}" for suffix in _VIDEO.split()}
# Enough to see what kinds of file were left out, in a message that can still be read.
_MOST_NAMED = 20


def is_recording(path: Path, suffixes: Collection[str]) -> bool:
    """Whether a file has sound, or claims to by one of `suffixes`.

    A damaged call.mp3 counts, so that it fails by name instead of being taken for a note.
    """
    if path.suffix.lower() in suffixes:
        return path.is_file() or not path.exists()  # A broken link counts too, but no pipe.
    return has_sound(path)


def files_below(folder: Path) -> list[Path]:
    """The files at any depth that are not hidden, sorted. A link to a folder is listed as one."""

    def refuse(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        links = [name for name in folders if Path(parent, name).is_symlink()]
        found += [Path(parent, name) for name in files + links if not name.startswith(".")]
    return sorted(found)


def recordings_among(files: list[Path], folder: Path, suffixes: Collection[str]) -> list[Path]:
    """Pick the recordings out of the `files` of `folder`, and warn of the others by name."""
    recordings: list[Path] = []
    others: list[Path] = []
    for path in files:
        (recordings if is_recording(path, suffixes) else others).append(path)
    if others:
        counts = Counter(path.suffix for path in others)
        others.sort(key=lambda path: counts[path.suffix])  # An odd one must not hide among notes.
        names = [
            path.relative_to(folder).as_posix() + " (a link to a folder)" * path.is_dir()
            for path in others[:_MOST_NAMED]
        ]
        rest = Counter(path.suffix or "without a suffix" for path in others[_MOST_NAMED:])
        names += [f"{count} more {suffix}" for suffix, count in rest.most_common(_MOST_NAMED)]
        warn(f"{folder}: {len(others)} left out, as they hold no audio: {', '.join(names)}")
    return recordings
