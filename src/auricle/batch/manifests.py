"""Reading a manifest: a table, JSON lines or a plain list of recordings."""

import json
import os
import re
from pathlib import Path
from typing import Any

from auricle.base import tables
from auricle.base.text_files import read_text
from auricle.errors import FormatError
from auricle.options import TranscribeOptions, declarations, from_text, resolve

_PATH = {"path": ("path", "file", "audio", "audio_filepath", "filename", "file_name")}

_Rows = dict[int, dict[str, str]]
"""The cells of each row by column, under the row's number in the file."""


def read_manifest(path: Path) -> dict[Path, dict[str, Any]]:
    """Map each recording in a manifest to its row's options. Repeated rows count once."""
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


def _option_columns() -> dict[str, tuple[str, ...]]:
    """For each option that a row may set, the names of its column."""
    return {name: x.columns for name, x in declarations(TranscribeOptions).items() if x.columns}


def _file(folder: Path, cell: str) -> Path:
    path = tables.listed_path(folder, cell)
    if not cell or b"\0" in os.fsencode(path):
        raise ValueError("it names no path")
    if ".." in path.parts and os.path.realpath(path) != os.path.realpath(os.path.normpath(path)):
        return Path(os.path.realpath(path))  # After a link, ".." leads elsewhere than it seems to.
    return Path(os.path.normpath(path))


def _keywords(row: dict[str, str]) -> dict[str, Any]:
    """The options that a row sets, checked and in their one spelling."""
    keywords: dict[str, Any] = {}
    for name, option in declarations(TranscribeOptions).items():
        if option.columns and (cell := row.get(name)):
            if name == "speakers" or option.text_type in (bool, int):
                cell = tables.plain_number(cell).lower()  # Spreadsheets write 2.0 and TRUE.
            keywords[name] = from_text(name, cell, option.text_type)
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
        return tables.parse_table(text, path, _PATH, _option_columns())
    return {number: {"path": _unquoted(path.parent, line)} for number, line in lines.items()}


def _unquoted(folder: Path, line: str) -> str:
    """Remove the quotation marks that Windows' "Copy as path" and shells put around a path."""
    quoted = re.fullmatch(r"""(["'])(.+)\1""", line)
    return quoted[2] if quoted and not os.path.lexists(folder / line) else line


def _json_rows(path: Path, lines: dict[int, str]) -> _Rows:
    rows: _Rows = {}
    names: dict[str, None] = {}
    columns = {**_PATH, **_option_columns()}
    for number, line in lines.items():
        try:
            if line.startswith("[") or not isinstance(content := json.loads(line), dict):
                raise ValueError("JSON lines have one object on each line, and no list around them")
            values = {tables.column_name(key): value for key, value in content.items()}
            rows[number] = {
                column: next(filter(None, (_cell(values.get(x), x) for x in aliases)), "")
                for column, aliases in columns.items()
            }
        except json.JSONDecodeError as error:
            raise FormatError(f"{path}: row {number}: not valid JSON: {error.msg}") from error
        except (ValueError, RecursionError) as error:
            raise FormatError(f"{path}: row {number}: {error}") from error
        names |= dict.fromkeys(values)
    tables.check_unread_columns(path, list(names), columns)
    return rows


def _cell(value: object, key: str) -> str:
    """A JSON value as a table would hold it."""
    if isinstance(value, list) and key in _option_columns()["speakers"]:
        return "-".join(map(str, value))
    if isinstance(value, list | dict):
        raise ValueError(f"{key} must be one value")
    return "" if value is None or str(value) in tables.MISSING else str(value)
