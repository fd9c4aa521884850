"""Digests that tell whether a run or a study goes on with the data that it began with.

They depend on content and not on location, so data may be moved or copied.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from pathlib import Path

from auricle.base.ownership import file_digest
from auricle.errors import OptionError
from auricle.lab.corpora.labelled import Item
from auricle.lab.corpora.lists import locate, read_list

Fingerprints = Mapping[str, str | None]
"""A digest for each source of data, by a name that messages use. None if it was not given."""


def of_value(value: object) -> str:
    """A digest of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


def of_files(paths: Iterable[Path]) -> str:
    """A digest of the files' contents in this order, which decides those kept for validation."""
    return of_value([file_digest(path) for path in paths])


def of_parts(parts: Iterable[Sequence[Item]]) -> str:
    """A digest of each clip's sound, its label and the part that it is in."""
    items = [item for part in parts for item in part]
    sounds = {path: file_digest(path) for path in {item.path for item in items}}
    return of_value(sorted((sounds[x.path], x.label, x.part, x.span or ()) for x in items))


def of_folder(folder: Path) -> str:
    """A digest of the names and contents of all files below a folder but hidden ones."""
    names = sorted(x.relative_to(folder).as_posix() for x in folder.rglob("*") if x.is_file())
    return of_value([(x, file_digest(folder / x)) for x in names if "/." not in f"/{x}"])


def of_lists(settings: object, folder: Path, root: Path) -> dict[str, str | None]:
    """A digest for each list that a task's settings name, and of the recordings in it.

    The lists are relative to `folder`, and the corpora lie in `root`.
    """
    return {
        f"data in {path.name}": _of_list(name, folder / path, root)
        for name, path in _lists(settings)
    }


def check_same(path: Path, stored: Fingerprints, given: Fingerprints) -> None:
    """Raise `OptionError` if a source that both name differs. `stored` was read from `path`."""
    for name, digest in given.items():
        if stored.get(name, digest) != digest:
            raise OptionError(
                f"{path}: made with other {name}; give the same again, or choose another folder"
            )


def _lists(settings: object) -> Iterator[tuple[str, Path]]:
    """Every path in the settings, at any depth, with the name of its field. Each is a list."""
    for field in fields(settings) if is_dataclass(settings) else ():
        if isinstance(value := getattr(settings, field.name), Path):
            yield field.name, value
        else:
            yield from _lists(value)


def _of_list(field: str, path: Path, root: Path) -> str:
    if field == "tuning_speakers":
        return of_value(sorted(path.read_text(encoding="utf-8").split()))
    entries = read_list(path)
    return of_value([[entry.voice for entry in entries], of_files(locate(entries, root))])
