"""The recordings of a job, from a folder or a manifest, and the names of their outputs."""

import os
import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

from auricle.audio.folders import MEDIA_SUFFIXES, files_below, is_recording, recordings_among
from auricle.batch.failures import is_failures_file
from auricle.batch.manifests import read_manifest
from auricle.errors import OptionError
from auricle.formats import FORMATS


@dataclass(frozen=True)
class Item:
    """One recording of a job."""

    path: Path
    name: str
    """Where its outputs go in the job's folder, without their suffix. It is its id in RTTM too."""
    keywords: dict[str, Any] = field(default_factory=dict)
    """The options that its row in a manifest sets."""


def find_items(source: Path, output: Path | None = None) -> list[Item]:
    """List the recordings in a folder or a manifest, each with a name for its outputs.

    The names mirror the folders, and recordings that differ in suffix alone keep it. The job's
    folder `output` may lie inside a `source` folder.
    """
    source = Path(os.path.abspath(source))  # noqa: PTH100  (links keep the names that they have)
    listed: dict[Path, dict[str, Any]]
    if source.is_dir():
        files = _without_outputs(files_below(source), source, output)
        root, listed = source, {x: {} for x in recordings_among(files, source, MEDIA_SUFFIXES)}
    elif source.is_file() and is_recording(source, MEDIA_SUFFIXES):
        raise OptionError(
            f"{source}: batch takes a folder or a manifest; transcribe takes one file"
        )
    else:
        root, listed = source.parent, read_manifest(source)
    if not listed:
        raise OptionError(f"{source}: it has no recordings")
    places = {
        path: path.relative_to(root if path.is_relative_to(root) else path.anchor)
        for path in listed
    }
    counts = Counter(_folded(_without_suffix(place)) for place in places.values())
    # An output must not take the place of a manifest that lies in the job's folder.
    own_name = source.stem if source.suffix == ".txt" and source != root else None
    items, taken = [], set()
    for path, place in places.items():
        name = (
            _without_suffix(place)
            if counts[_folded(_without_suffix(place))] == 1
            else place.as_posix()
        )
        while _folded(name) in taken or name == own_name:
            name += "_"
        taken.add(_folded(name))
        items.append(Item(path, name, listed[path]))
    return items


def _without_suffix(place: PurePath) -> str:
    return (place.parent / place.stem).as_posix()


def _folded(name: str) -> str:
    """A name as the file systems compare it that ignore case and how an accent is composed."""
    return unicodedata.normalize("NFC", name).casefold()


def _without_outputs(files: list[Path], source: Path, output: Path | None) -> list[Path]:
    """Leave out the job's own outputs, so that no warning names them as files without audio."""
    if output is None or not output.resolve().is_relative_to(source.resolve()):
        return files
    output = source / output.resolve().relative_to(source.resolve())
    places = [path.relative_to(source) for path in files if path.suffix[1:] not in FORMATS]
    stems = {output / name for place in places for name in (place, _without_suffix(place))}
    return [
        path
        for path in files
        if not (path.suffix[1:] in FORMATS and path.with_suffix("") in stems)
        and not (path.parent == output and is_failures_file(path))
    ]
