"""The recordings of a job, from a folder or a manifest."""

import json
import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from auricle.errors import FormatError, OptionError
from auricle.options import Options
from auricle.sheets import read_sheet
from auricle.text_files import read_text

_MEDIA = (
    "3gp aac ac3 aif aiff amr ape au avi caf flac flv m4a m4b m4v mka mkv mov mp2 mp3 mp4 mpeg mpg "
    "mpga oga ogg opus sph ts w64 wav webm wma wmv wv"
)
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in _MEDIA.split())
_PATH_NAMES = ("path", "file", "audio", "audio_filepath", "filename")
_OWN_OPTIONS = ("language", "speakers", "prompt")


@dataclass(frozen=True)
class Item:
    path: Path
    name: str
    """Where its outputs go in the job's folder, less their suffix."""
    keywords: dict[str, Any] = field(default_factory=dict)


def find_items(source: Path) -> list[Item]:
    """Outputs mirror the folders. Recordings that differ in suffix alone keep it in their names."""
    source = Path(os.path.abspath(source))  # noqa: PTH100  (links keep the names that they have)
    root = source if source.is_dir() else source.parent
    listed = {path: {} for path in _walk(source)} if source.is_dir() else _manifest(source)
    if not listed:
        raise OptionError(f"{source}: it has no recordings")
    places = {
        path: path.relative_to(root if path.is_relative_to(root) else path.anchor)
        for path in listed
    }
    # Case is folded because many file systems fold it.
    counts = Counter(_bare(place).casefold() for place in places.values())
    items, taken = [], set()
    for path, place in places.items():
        name = _bare(place) if counts[_bare(place).casefold()] == 1 else place.as_posix()
        while name.casefold() in taken or root / f"{name}.txt" == source:
            name += "_"
        taken.add(name.casefold())
        items.append(Item(path, name, listed[path]))
    return items


def _bare(place: PurePath) -> str:
    return (place.parent / place.stem).as_posix()


def _walk(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    found = []
    for parent, folders, files in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in MEDIA_SUFFIXES)


def _manifest(path: Path) -> dict[Path, dict[str, Any]]:
    if path.suffix.lower() in MEDIA_SUFFIXES:
        raise OptionError(f"{path}: batch takes a folder or a manifest; transcribe takes one file")
    rows: dict[int, Any]
    if path.suffix.lower() in (".csv", ".tsv"):
        own = {name: [name] for name in _OWN_OPTIONS}
        rows = read_sheet(path, {"path": _PATH_NAMES}, own, quoted=path.suffix.lower() == ".csv")
    else:
        lines = enumerate(read_text(path).split("\n"), 1)
        rows = {number: line.strip() for number, line in lines if line.strip()}
    listed: dict[Path, dict[str, Any]] = {}
    for number, row in rows.items():
        try:
            if isinstance(row, str):
                row = dict(json.loads(row)) if path.suffix.lower() == ".jsonl" else {"path": row}
            file = next(filter(None, map(row.get, _PATH_NAMES)), None)
            if not file or b"\0" in os.fsencode(file):
                raise ValueError("it names no path")
            keywords: dict[str, Any] = {x: str(row[x]) for x in _OWN_OPTIONS if row.get(x)}
            Options(**keywords)
            listed.setdefault(Path(os.path.normpath(path.parent / file)), keywords)
        except (ValueError, TypeError, RecursionError) as error:
            raise FormatError(f"{path}: row {number}: {error}") from error
    return listed
