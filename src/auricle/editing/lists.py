"""Users' lists of texts and what to put in their place, as typed or saved by a spreadsheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterator
from logging import getLogger
from pathlib import Path

from auricle.base.text import one_line, without_direction_marks
from auricle.base.text_files import read_text
from auricle.errors import FormatError, OptionError
from auricle.options import MAX_TERMS

Report = Callable[[str], None]
"""Takes each line that an operation has to say. The lines may quote the text that it removed."""

log: Report = getLogger("auricle").warning
LIST_SUFFIXES = (".txt", ".csv", ".tsv")
_LONGEST = 200
_ARROW = re.compile(r"\t|=>|--?>|→|=")
_HEADERS = (
    {"old", "from", "find", "search", "wrong", "name", "names", "text", "term", "original"},
    {"new", "to", "replace", "replacement", "right", "correct", "pseudonym", "alias", None},
)


def read_list(path: Path, *, needs_new: bool) -> dict[str, str | None]:
    """Each line's text, and what follows its `=`, arrow or tab; or the two columns of a CSV file.

    A line without a second part gives None, unless the list `needs_new` texts.
    """
    return parse_list(read_text(path), path, needs_new=needs_new)


def parse_list(text: str, path: Path, *, needs_new: bool) -> dict[str, str | None]:
    """Parse the `text` of a list that messages call `path`, as `read_list` would."""
    found: dict[str, str | None] = {}
    if text.startswith("{\\rtf"):
        raise FormatError(f"{path}: rich text (RTF); save it as plain text")
    for number, cells in _rows(path, text, needs_new):
        try:
            old, new = _pair(cells, needs_new)
            if not found and old.lower() in _HEADERS[0] and (new and new.lower()) in _HEADERS[1]:
                continue
            if found.setdefault(old, new) != new:
                raise OptionError(f"{old!r} is listed before with another replacement")
        except OptionError as error:
            raise FormatError(f"{path}: line {number}: {error}") from error
        if len(found) > MAX_TERMS:
            raise FormatError(f"{path}: has more than {MAX_TERMS:,} entries")
    return found


def checked_text(text: str) -> str:
    """A text of a list in its one spelling. Raises `OptionError` if it is too long."""
    text = " ".join(unicodedata.normalize("NFC", without_direction_marks(one_line(text))).split())
    if len(text) > _LONGEST:
        raise OptionError(f"{text[:40]!r} goes on for more than {_LONGEST} characters")
    return text


def _rows(path: Path, text: str, needs_new: bool) -> Iterator[tuple[int, list[str]]]:
    """The cells of each line that is neither blank nor a comment."""
    is_table = path.suffix.lower() == ".csv" or (needs_new and not _ARROW.search(text))
    outside_quotes = re.sub(r'"[^"\n]*"', "", text)
    delimiter = next((x for x in "\t;" if x in outside_quotes), ",")
    for number, line in enumerate(io.StringIO(text), 1):
        if not line.strip(' \t\n,;"') or line.lstrip().startswith("# "):
            continue
        if is_table and (delimiter in line or not _ARROW.search(line)):
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error as error:
                raise FormatError(f"{path}: line {number}: {error}") from error
        else:
            cells = line.split("\t") if "\t" in line.strip() else _ARROW.split(line.lstrip(), 1)
            if len(cells) == 1 and re.search("[,;]", line) and not line.lstrip().startswith('"'):
                raise FormatError(
                    f"{path}: line {number}: it is unclear what its comma means; give one entry "
                    "to a line, as TEXT=NEW, and put a text that holds a comma in double quotes"
                )
            cells = [_unquoted(cell.strip()) for cell in cells]
        yield number, cells


def _unquoted(cell: str) -> str:
    match = re.fullmatch(r'["“„](.*)["”“]', cell)
    return match[1].replace('""', '"') if match else cell


def _pair(cells: list[str], needs_new: bool) -> tuple[str, str | None]:
    old, *others = map(checked_text, cells)
    if any(others[1:]):
        raise OptionError("it has more than two cells")
    if not old or (needs_new and not others):
        raise OptionError("it is not of the form OLD=NEW")
    return old, others[0] if others and (others[0] or needs_new) else None
