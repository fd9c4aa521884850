"""A user's clips: a folder for each class, or a table."""

import os
import unicodedata
from collections.abc import Iterable
from pathlib import Path

from auricle.base.tables import Columns, listed_path, plain_number, read_table
from auricle.errors import FormatError, OptionError, warn
from auricle.lab.corpora.folders import audio_files
from auricle.lab.corpora.labelled.items import Item

PATH = ("path", "file", "filename", "file_name")
_NEEDED = {"path": PATH, "label": ("label", "class")}
_OPTIONAL = {"speaker": ("speaker", "speaker_id"), "part": ("split", "subset", "part")}
_PARTS = {"train": "train", "training": "train", "test": "test"} | dict.fromkeys(
    ("valid", "validation", "val", "dev"), "valid"
)


def items(path: Path) -> list[Item]:
    """The clips at CLASS/SPEAKER/clip or CLASS/clip below a folder, or those that a table lists."""
    found = _from_folders(path) if path.is_dir() else from_table(path, _NEEDED)
    _check_spelling(path, "classes", (item.label for item in found))
    _check_spelling(path, "speakers", (x.speaker for x in found if x.speaker != str(x.path)))
    if len(labels := {item.label for item in found}) == 1:
        raise OptionError(f"{path}: all its clips are of the class {labels.pop()!r}")
    if unknown := sum(item.speaker == str(item.path) for item in found):
        warn(f"{path}: {unknown} clips name no speaker, so one voice may be trained and tested on")
    return found


def _check_spelling(source: Path, noun: str, names: Iterable[str]) -> None:
    """Two spellings of one name would train two classes, or put one voice in two parts."""
    first: dict[str, str] = {}
    for name in dict.fromkeys(names):
        other = first.setdefault(plain_number(name.casefold()), name)
        if other != name:
            raise FormatError(
                f"{source}: the {noun} {other!r} and {name!r} differ only in spelling; "
                "write them alike, or give them names that differ more"
            )


def _composed(name: str) -> str:
    """An accented letter as one character, as it looks the same either way."""
    return unicodedata.normalize("NFC", name)


def _from_folders(root: Path) -> list[Item]:
    found = []
    for path in audio_files(root):
        if not (folders := [_composed(x) for x in path.relative_to(root).parent.parts]):
            raise OptionError(f"{path}: lies outside the folders of the classes")
        found.append(Item(path, folders[0], folders[1] if len(folders) > 1 else str(path)))
    return found


def from_table(table: Path, needed: Columns) -> list[Item]:
    """The clips that a table lists, with paths relative to it.

    `needed` gives the names that the columns of the path and the label may have.
    """
    rows = read_table(table, needed, _OPTIONAL)
    has_parts, found = any(row["part"] for row in rows.values()), []
    first_rows: dict[Path, int] = {}
    for number, row in rows.items():
        where, path = f"{table}: row {number}", listed_path(table.parent, row["path"])
        if not row["label"]:
            raise FormatError(f"{where}: has no {needed['label'][0]}")
        if not os.path.isfile(path):  # noqa: PTH113  (never raises)
            raise FormatError(f"{where}: no such file: {row['path']!r}")
        if has_parts and row["part"].lower() not in _PARTS:
            raise FormatError(
                f"{where}: the split must be train, valid or test, not {row['part']!r}"
            )
        if first_rows.setdefault(path.resolve(), number) != number:
            raise FormatError(f"{where}: the same file as row {first_rows[path.resolve()]}")
        part = _PARTS.get(row["part"].lower(), "")
        found.append(
            Item(path, _composed(row["label"]), _composed(row["speaker"]) or str(path), part)
        )
    return found
