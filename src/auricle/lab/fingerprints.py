"""Digests that tell whether a run or a study goes on with the data that it began with.

They depend on content and not on location, so data may be moved or copied.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from auricle.base.ownership import file_digest
from auricle.errors import OptionError
from auricle.lab.corpora.labelled import Item

Fingerprints = Mapping[str, str | None]
"""A digest for each source of data, by a name that messages use. None if it was not given."""


def of_value(value: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def of_files(paths: Iterable[Path]) -> str:
    """Their order counts, as it decides which are kept for validation."""
    return of_value([file_digest(path) for path in paths])


def of_parts(parts: Iterable[Sequence[Item]]) -> str:
    """Of each clip's sound, its label and the part that it is in."""
    items = [item for part in parts for item in part]
    sounds = {path: file_digest(path) for path in {item.path for item in items}}
    return of_value(sorted((sounds[x.path], x.label, x.part, x.span or ()) for x in items))


def of_folder(folder: Path) -> str:
    """Of all files below it but hidden ones, with their names."""
    names = sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())
    return of_value([(x, file_digest(folder / x)) for x in names if "/." not in f"/{x}"])


def check_same(path: Path, stored: Fingerprints, given: Fingerprints) -> None:
    """Refuse if a source that both name differs. `path` is where `stored` was read."""
    for name, digest in given.items():
        if stored.get(name, digest) != digest:
            raise OptionError(
                f"{path}: made with other {name}; give the same again, or choose another folder"
            )
