"""Reading a manifest: a table, JSON lines or a plain list of recordings."""

import json
import os
import re
from pathlib import Path
from typing import Any

from auricle.base import tables
from auricle.base.text_files import read_text
from auricle.errors import FormatError
from auricle.options import TranscribeOptions, declarations, resolve

_PATH = {"path": ("path", "file", "audio", "audio_filepath", "filename", "file_name")}
_OPTIONS = {name: x.columns for name, x in declarations(TranscribeOptions).items() if x.columns}
_COLUMNS = {**_PATH, **_OPTIONS}

_Rows = dict[int, dict[str, str]]


def read_manifest(path: Path) -> dict[Path, dict[str, Any]]:
    """Each recording with the options of its row. Rows that repeat each other count once."""
    listed: dict[Path, dict[str, Any]] = {}
    first_rows: dict[Path, int] = {}
    for number, row in _rows(path).items():
        try:
            file, keywords = _file(path.parent, row["path"]), _keywords(row)
            first = first_rows.setdefault(file, number)
            if listed.setdefault(file, keywords) != keywords:
                raise ValueError(f"the same file as row {first}, with other options; keep one")
        except ValueError as error:
            raise FormatError(f"{path}: row {number}: {error}") from error
    return listed


def _file(folder: Path, cell: str) -> Path:
    path = tables.listed_path(folder, cell)
    if not cell or b"\0" in os.fsencode(path):
        raise ValueError("it names no path")
    if ".." in path.parts and os.path.realpath(path) != os.path.realpath(os.path.normpath(path)):
        return Path(os.path.realpath(path))  # After a link, ".." leads elsewhere than it seems to.
    return Path(os.path.normpath(path))


def _keywords(row: dict[str, str]) -> dict[str, Any]:
    """Checked, and spelt in one way."""
    keywords: dict[str, Any] = {name: row[name] for name in _OPTIONS if row.get(name)}
    if "speakers" in keywords:
        keywords["speakers"] = tables.plain_number(keywords["speakers"]).lower()
    checked: dict[str, Any] = dict(resolve(keywords))
    return {name: checked[name] for name in keywords}


def _rows(path: Path) -> _Rows:
    text, suffix = read_text(path), Path(path.name.lower().removesuffix(".gz")).suffix
    lines = {n: line.strip() for n, line in enumerate(text.split("\n"), 1) if line.strip()}
    first = next(iter(lines.values()), "")
    if suffix == ".jsonl" or re.match(r'\[?\s*\{\s*"|\[$', first):
        return _json_rows(path, lines)
    names = map(tables.column_name, re.split('[",;]', first))
    has_header = "." not in first and not set(names).isdisjoint(_PATH["path"])
    # Excel saves "Unicode Text", which is a table with tabs, as .txt.
    if suffix in (".csv", ".tsv") or has_header or any("\t" in x for x in lines.values()):
        return tables.parse_table(text, path, _PATH, _OPTIONS)
    return {number: {"path": _unquoted(path.parent, line)} for number, line in lines.items()}


def _unquoted(folder: Path, line: str) -> str:
    """Windows' "Copy as path" and shells put a path in quotation marks."""
    quoted = re.fullmatch(r"""(["'])(.+)\1""", line)
    return quoted[2] if quoted and not os.path.lexists(folder / line) else line


def _json_rows(path: Path, lines: dict[int, str]) -> _Rows:
    rows: _Rows = {}
    names: dict[str, None] = {}
    for number, line in lines.items():
        try:
            if line.startswith("[") or not isinstance(content := json.loads(line), dict):
                raise ValueError("JSON lines have one object on each line, and no list around them")
            values = {tables.column_name(key): value for key, value in content.items()}
            rows[number] = {
                column: next(filter(None, (_cell(values.get(x), x) for x in aliases)), "")
                for column, aliases in _COLUMNS.items()
            }
        except json.JSONDecodeError as error:
            raise FormatError(f"{path}: row {number}: not valid JSON: {error.msg}") from error
        except (ValueError, RecursionError) as error:
            raise FormatError(f"{path}: row {number}: {error}") from error
        names |= dict.fromkeys(values)
    tables.check_unread_columns(path, list(names), _COLUMNS)
    return rows


def _cell(value: object, key: str) -> str:
    """A JSON value as a table would hold it."""
    if isinstance(value, list) and key in _OPTIONS["speakers"]:
        return "-".join(map(str, value))
    if isinstance(value, list | dict):
        raise ValueError(f"{key} must be one value")
    return "" if value is None or str(value) in tables.MISSING else str(value)
