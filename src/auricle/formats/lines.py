"""What the readers of references share: lines, fields and times."""

import re
from collections.abc import Iterator
from pathlib import Path

from auricle.base.clock import LATEST, Span
from auricle.base.text import without_direction_marks
from auricle.base.text_files import read_text

# Spreadsheets write a decimal comma in many countries, and R writes 100000 as 1e+05.
_NUMBER = re.compile(r"[+-]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][+-]?[0-9]+)?")
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_FIELD = re.compile(rf"{_QUOTED.pattern}(?!\S)|\S+")


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, with their numbers from 1 and without direction marks."""
    lines = without_direction_marks(read_text(path)).split("\n")
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def split_fields(line: str) -> list[str]:
    """Split at white space. A field in double quotes, as R and pandas write, stays whole."""
    return [unquoted(match[0]) for match in _FIELD.finditer(line)]


def unquoted(field: str) -> str:
    """A field without the space and the double quotes around it, and with "" read as one quote."""
    match = _QUOTED.fullmatch(field := field.strip())
    return match[1].replace('""', '"') if match else field


def as_number(field: str) -> float | None:
    """A field as a number, with a decimal point or comma, or None if it is not one."""
    return float(field.replace(",", ".")) if _NUMBER.fullmatch(field) else None


def span(start: str, other: str, *, length: bool = False) -> Span | None:
    """Parse a start and an end, or a start and a `length`. None unless they are times in order."""
    first, last = as_number(start), as_number(other)
    if first is None or last is None:
        return None
    last += first if length else 0
    return (first, last) if 0 <= first <= last <= LATEST else None
