"""Tables with a header, also as a spreadsheet saves them."""

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from auricle.errors import FormatError
from auricle.text_files import read_text

_HEADER_WITHIN = 20

Columns = Mapping[str, Sequence[str]]
"""For each column, the lower-case names under which a header may have it."""


def read_sheet(
    path: Path, needed: Columns, optional: Columns | None = None, *, quoted: bool = True
) -> dict[int, dict[str, str]]:
    """The rows that are not blank, by line number, with "" for cells that they lack.

    Commas, semicolons and tabs, a byte order mark, any line ends and lines above the header all
    work. In a table that is not `quoted`, a quotation mark is an ordinary character.
    """
    lines = io.StringIO(read_text(path), newline="").readlines()
    first, delimiter, names = _header(path, lines, needed)
    places = {
        column: next((names.index(name) for name in aliases if name in names), None)
        for column, aliases in {**needed, **(optional or {})}.items()
    }
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines[first:], delimiter=delimiter, quoting=quoting, strict=True)
    rows = {}
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows[first + reader.line_num] = {
                    column: cells[at].strip() if at is not None and at < len(cells) else ""
                    for column, at in places.items()
                }
    except csv.Error as error:
        raise FormatError(f"{path}: row {first + reader.line_num}: {error}") from error
    return rows


def _header(path: Path, lines: list[str], needed: Columns) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for delimiter in "\t;,":
            # A line this long is no header, and would pass the csv module's limit on a cell.
            cells = next(csv.reader([line[:65_536]], delimiter=delimiter), [])
            names = [cell.strip().lower() for cell in cells]
            if all(set(aliases) & set(names) for aliases in needed.values()):
                return number, delimiter, names
    wanted = " and ".join(aliases[0] for aliases in needed.values())
    raise FormatError(f"{path}: none of its first {_HEADER_WITHIN} rows names the columns {wanted}")
