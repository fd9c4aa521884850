"""Tables with a header, also as a spreadsheet saves them."""

import codecs
import csv
import gzip
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from auricle.errors import FormatError

MAX_BYTES = 256 * 2**20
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
    lines = io.StringIO(_text(path), newline="").readlines()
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


def _text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content: bytes = file.read(MAX_BYTES + 1)
    except (OSError, EOFError) as error:
        raise FormatError(
            f"{path}: {str(getattr(error, 'strerror', None) or error).lower()}"
        ) from error
    if len(content) > MAX_BYTES:
        raise FormatError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB")
    if content.startswith(b"PK\x03\x04"):
        raise FormatError(f"{path}: a spreadsheet's own format; save it as CSV")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")  # What Excel writes in western Windows.
