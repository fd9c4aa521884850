"""Tables with a header, as people type them and as Excel, R and pandas save them."""

import csv
import difflib
import io
import os
import re
import sys
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from auricle.base.text_files import read_text
from auricle.errors import FormatError, warn

MISSING = frozenset({"NA", "NaN", "nan", "<NA>", "#N/A"})
"""How R, pandas and Excel write a cell that has no value."""

# The header is looked for in this many lines, as a title may stand above it.
_HEADER_WITHIN = 20
# A longer line is no header, and would pass the csv module's limit on a cell.
_LONGEST_HEADER = 65_536
# difflib's ratio for a name of five letters or more in which one is missing, wrong or out of place.
_MISSPELT = 0.8
# The names that pandas and R give to a column of row numbers.
_INDEX_NAME = re.compile(r"|index|x|unnamed:_[0-9]+|\.\.\.[0-9]+")

Columns = Mapping[str, Sequence[str]]
"""For each column, the names under which a header may have it, as `column_name` gives them."""


@dataclass(frozen=True)
class _Header:
    line: int
    delimiter: str
    names: list[str]
    quoted: bool


def read_table(
    path: Path, needed: Columns, optional: Columns | None = None, *, quoted: bool = True
) -> dict[int, dict[str, str]]:
    """Read the rows that are not blank, by line number, with "" for cells that have no value.

    Commas, semicolons and tabs, row names and lines above the header all work. A table with tabs
    that is known not to be `quoted` keeps every quotation mark.
    """
    return parse_table(read_text(path), path, needed, optional, quoted=quoted)


def parse_table(
    text: str, path: Path, needed: Columns, optional: Columns | None = None, *, quoted: bool = True
) -> dict[int, dict[str, str]]:
    """Parse the `text` that was already read from `path`, as `read_table` would."""
    lines, columns = io.StringIO(text).readlines(), {**needed, **(optional or {})}
    header = _header(path, lines, needed, columns)
    places = _places(path, header, columns)
    if optional:
        check_unread_columns(path, header.names, columns)
    rows = _without_row_names(_rows(path, lines[header.line :], header, quoted), len(header.names))
    for number, cells in rows.items():
        if any(cells[len(header.names) :]):
            raise FormatError(
                f"{path}: row {number}: has more cells than the header has names; name each "
                f"column, and put a cell that holds {header.delimiter!r} in double quotes"
            )
    return {
        number: {column: _value(cells, at) for column, at in places.items()}
        for number, cells in rows.items()
    }


def column_name(text: str) -> str:
    """A header's cell in lower case, with underscores between its words."""
    return "_".join(text.lower().split())


def check_unread_columns(path: Path, names: Sequence[str], columns: Columns) -> None:
    """Refuse a name that looks like a slip for an absent column, and warn of other unread ones."""
    known = {name for aliases in columns.values() for name in aliases}
    absent = [aliases[0] for aliases in columns.values() if not set(aliases) & set(names)]
    unread = [name for name in names if name not in known and not _INDEX_NAME.fullmatch(name)]
    for name in unread:
        # A column "speaker" is common, and is no slip for "speakers".
        alike = [x for x in absent if abs(len(x) - len(name)) <= 1 and x != f"{name}s"]
        if meant := difflib.get_close_matches(name, alike, 1, _MISSPELT):
            raise FormatError(
                f"{path}: the column {name!r} looks like a slip for {meant[0]!r}; rename it"
            )
    if unread:
        warn(f"{path}: columns that are not read: {', '.join(unread)} (only {', '.join(columns)})")


def plain_number(cell: str) -> str:
    """A number with a decimal point for a comma, and "2" for "2.0". Other text is unchanged."""
    if not re.fullmatch(r"[-+]?[0-9]+[.,][0-9]+", cell):
        return cell
    return re.sub(r"\.0+$", "", cell.replace(",", "."))


def listed_path(folder: Path, cell: str) -> Path:
    """The file that a table in `folder` names, even if the table was made on another system.

    Windows writes backslashes, and macOS may store an accent apart from its letter.
    """
    if sys.getfilesystemencoding() == "ascii":  # The C locale; the files' names are still UTF-8.
        cell = os.fsdecode(cell.encode("utf-8", "surrogateescape"))
    if os.path.lexists(as_written := folder / cell):
        return as_written
    path = folder
    for part in Path(os.path.expanduser(cell.replace("\\", "/"))).parts:  # noqa: PTH111  (never raises)
        forms = (part, unicodedata.normalize("NFC", part), unicodedata.normalize("NFD", part))
        path /= next((form for form in forms if os.path.lexists(path / form)), part)
    return path


def _header(path: Path, lines: list[str], needed: Columns, columns: Columns) -> _Header:
    """The first of the rows that name the most columns. A title may name one by chance."""

    def count(header: _Header, wanted: Columns) -> int:
        return sum(not set(aliases).isdisjoint(header.names) for aliases in wanted.values())

    # The first wins where the header has one name, and so shows no delimiter.
    found, delimiters = [], ",;\t" if path.suffix.lower() == ".csv" else "\t;,"
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        quoted = line.startswith('"')
        for delimiter in delimiters + " " * quoted:  # R's write.table uses spaces.
            reader = csv.reader(
                [line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=delimiter != " "
            )
            names = [column_name(cell) for cell in next(reader, [])]
            while names and not names[-1]:
                names.pop()
            if count(header := _Header(number, delimiter, names, quoted), needed) == len(needed):
                found.append(header)
    if not found:
        wanted = " and ".join(aliases[0] for aliases in needed.values())
        raise FormatError(
            f"{path}: none of its first {_HEADER_WITHIN} rows names the columns {wanted}"
        )
    return max(found, key=lambda header: (count(header, columns), len(header.names) > 1))


def _places(path: Path, header: _Header, columns: Columns) -> dict[str, int | None]:
    """The index of each column in a row, or None where the table lacks it."""
    places = {}
    for column, aliases in columns.items():
        name = next((name for name in aliases if name in header.names), None)
        if name and header.names.count(name) > 1:
            raise FormatError(f"{path}: row {header.line}: two columns are named {name}")
        places[column] = header.names.index(name) if name else None
    return places


def _rows(path: Path, lines: list[str], header: _Header, quoted: bool) -> dict[int, list[str]]:
    """The cells of each row. Between tabs, quotation marks enclose cells if that makes sense."""
    bare_tabs = header.delimiter == "\t" and not header.quoted
    if bare_tabs and not quoted:
        return _split(path, lines, header, csv.QUOTE_NONE)
    bare_tabs &= path.suffix.lower() != ".csv"
    try:
        rows = _split(path, lines, header, csv.QUOTE_MINIMAL)
    except FormatError:
        if bare_tabs:
            return _split(path, lines, header, csv.QUOTE_NONE)
        if header.quoted:  # R's write.table puts a backslash before a quotation mark in a cell.
            return _split(path, [x.replace('\\"', '""') for x in lines], header, csv.QUOTE_MINIMAL)
        raise
    swallows_rows = any("\n" in cell and "\t" in cell for row in rows.values() for cell in row)
    return _split(path, lines, header, csv.QUOTE_NONE) if bare_tabs and swallows_rows else rows


def _split(
    path: Path, lines: list[str], header: _Header, quoting: Literal[0, 3]
) -> dict[int, list[str]]:
    reader = csv.reader(
        lines,
        delimiter=header.delimiter,
        quoting=quoting,
        strict=True,
        skipinitialspace=header.delimiter != " ",
    )
    rows, number = {}, header.line + 1
    try:
        for cells in reader:
            # Tables that were joined end to end repeat their header.
            if (names := [column_name(x) for x in cells]) != header.names and any(names):
                rows[number] = [cell.strip() for cell in cells]
            number = header.line + reader.line_num + 1
    except csv.Error as error:
        raise FormatError(f"{path}: row {number}: check its quotation marks: {error}") from error
    return rows


def _without_row_names(rows: dict[int, list[str]], width: int) -> dict[int, list[str]]:
    """Drop the number that R's write.table puts before each row, and leaves out of the header."""
    numbered = all(len(cells) == width + 1 and cells[0].isdecimal() for cells in rows.values())
    if numbered and any(cells[-1] for cells in rows.values()):
        return {number: cells[1:] for number, cells in rows.items()}
    return rows


def _value(cells: list[str], at: int | None) -> str:
    return "" if at is None or at >= len(cells) or cells[at] in MISSING else cells[at]
