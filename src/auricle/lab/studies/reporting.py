"""A study's findings as Markdown, and the plot of its contrasts."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from matplotlib.figure import Figure

from auricle.base.files import write_text
from auricle.lab import plots
from auricle.lab.studies.paired import BySeed, Contrast
from auricle.lab.studies.results import REPORT_FILE

Row = Sequence[str | float]
Tables = Iterable[tuple[str, str]]
"""The title and the Markdown of each table."""


def write_report(folder: Path, heading: str, tables: Tables) -> None:
    """Write report.md, of the tables and of the plots that `folder` holds."""
    parts = [f"# {heading}\n", *(f"## {title}\n\n{text}" for title, text in tables)]
    parts += [f"![]({path.name})\n" for path in sorted(folder.glob("*.png"))]
    write_text(folder / REPORT_FILE, "\n".join(parts))


def table(header: Sequence[str], rows: Iterable[Row], digits: int = 3) -> str:
    """A Markdown table, with floats rounded to `digits` decimals."""
    lines = [
        [f"{cell:.{digits}f}" if isinstance(cell, float) else str(cell) for cell in row]
        for row in (header, ["---"] * len(header), *rows)
    ]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def seed_table(rows: Mapping[str, BySeed], digits: int = 3) -> str:
    """A table of named figures, with a column for each seed."""
    seeds = sorted(set().union(*rows.values()))
    lines = ([name, *(row.get(seed, "") for seed in seeds)] for name, row in rows.items())
    return table(["Seed", *map(str, seeds)], lines, digits)


def contrast_table(contrasts: Sequence[Contrast], digits: int = 3) -> str:
    """A table of contrasts, with Holm's p and a verdict if they are primary."""
    header = ["Contrast", "Pairs", "Mean", "95% interval", "Exact p"]
    primary = any(item.holm is not None for item in contrasts)
    rows: list[Row] = [
        [
            item.name,
            len(item.differences),
            f"{item.mean:+.{digits}f}",
            " to ".join(f"{end:+.{digits}f}" for end in item.interval or ()),
            item.p,
            *([item.holm or "", item.verdict] if primary else []),
        ]
        for item in contrasts
    ]
    return table(header + ["Holm p", "Verdict"] * primary, rows)


def effect_table(contrasts: Sequence[Contrast], digits: int = 3) -> str:
    """A table of each contrast's `smallest_effect`."""
    rows: list[Row] = [[item.name, item.smallest_effect] for item in contrasts]
    return table(["Contrast", "Smallest effect"], rows, digits)


def plot_contrasts(
    path: Path, contrasts: Sequence[Contrast], label: str, *, bars: bool = True
) -> None:
    """Plot each contrast's seeds as dots, with their mean and, with `bars`, its interval."""
    figure = Figure((8, 1 + (0.45 if bars else 0.25) * len(contrasts)), layout="constrained")
    axes = figure.subplots()
    for row, item in enumerate(contrasts):
        differences = list(item.differences.values())
        axes.plot(differences, [row + 0.2] * len(differences), ".", color="tab:blue")
        if bars and item.interval:
            axes.plot(item.interval, [row] * 2, color="black")
        axes.plot(item.mean, row, "o", color="black")
    axes.axvline(0, color="grey", linewidth=1)
    axes.set_yticks(range(len(contrasts)), [item.name for item in contrasts])
    axes.set(xlabel=label, ylim=(len(contrasts) - 0.4, -0.6))
    plots.save(figure, path)
