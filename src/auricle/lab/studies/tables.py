"""A study's findings as Markdown tables."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from auricle.base.files import write_text
from auricle.lab.studies.paired import Contrast
from auricle.lab.studies.results import REPORT_FILE


def table(header: Sequence[str], rows: Iterable[Sequence[str | float]], digits: int = 3) -> str:
    """A Markdown table, with floats rounded to `digits` decimals."""
    lines = [
        [f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in (header, ["---"] * len(header), *rows)
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def write_report(
    folder: Path, heading: str, tables: Iterable[tuple[str, str]], pictures: Iterable[str]
) -> Path:
    """Write report.md, of titled tables and the pictures in `folder`, and return its path."""
    parts = [f"# {heading}\n", *(f"## {title}\n\n{text}" for title, text in tables)]
    write_text(folder / REPORT_FILE, "\n".join([*parts, *(f"![]({name})\n" for name in pictures)]))
    return folder / REPORT_FILE


def effect_table(contrasts: Sequence[Contrast], digits: int = 3) -> str:
    """A Markdown table of each contrast's `smallest_effect`."""
    rows: list[list[str | float]] = [[x.name, x.smallest_effect] for x in contrasts]
    return table(["Contrast", "Smallest effect"], rows, digits)


def contrast_table(contrasts: Sequence[Contrast], digits: int = 3) -> str:
    """A Markdown table of contrasts, with Holm's p and a verdict if they are primary."""
    primary = any(item.holm is not None for item in contrasts)
    header = ["Contrast", "Pairs", "Mean", "95% interval", "Exact p", "Holm p", "Verdict"]
    rows: list[list[str | float]] = [
        [
            item.name,
            len(item.differences),
            f"{item.mean:+.{digits}f}",
            " to ".join(f"{end:+.{digits}f}" for end in item.interval or ()),
            item.p,
            item.holm or "",
            item.verdict,
        ]
        for item in contrasts
    ]
    columns = len(header) if primary else -2
    return table(header[:columns], [row[:columns] for row in rows])
