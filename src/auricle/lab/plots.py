"""The kinds of plot in the reports of training runs and studies, each written as a PNG file."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, SymmetricalLogLocator

from auricle.base.arrays import Floats
from auricle.base.files import atomic_file

_MARKERS = "osD^v"
_MOST_WRITTEN = 900

Points = tuple[Sequence[float], Sequence[float]]


def curves(
    path: Path,
    x: Sequence[float],
    lines: Mapping[str, Sequence[float]],
    labels: tuple[str, str],
    *,
    bold: str | None = None,
    log_x: bool = False,
) -> None:
    """Plot named lines over the same `x`. `labels` name the axes; the line `bold` stands out."""
    figure = Figure((8, 4.6), layout="constrained")
    axes = figure.subplots()
    for number, (name, values) in enumerate(lines.items()):
        marker, dashes = _MARKERS[number % len(_MARKERS)], "-" if number < 10 else "--"
        colour = colormaps["tab10"](number % 10)
        (line,) = axes.plot(x, values, dashes + marker, color=colour, markersize=4, label=name)
        if name == bold:
            line.set(color="black", linestyle="-", linewidth=2.5, zorder=3)
    axes.set(xlabel=labels[0], ylabel=labels[1], xscale="log" if log_x else "linear")
    axes.set_xticks(x, [f"{value:g}" for value in x])
    axes.minorticks_off()
    axes.grid(alpha=0.25)
    figure.legend(loc="outside right center", frameon=False)
    save(figure, path)


def heat_maps(
    path: Path,
    maps: Mapping[str, Floats],
    rows: Sequence[str],
    columns: Sequence[str],
    labels: tuple[str, str],
    digits: int = 2,
) -> None:
    """Plot (rows, columns) tables side by side, each on its own scale. A missing value is NaN."""
    breadth = max(0.42 * len(columns), 2.2)
    across = max(
        n for n in range(1, len(maps) + 1) if len(maps) % n == 0 and (n == 1 or n * breadth < 11)
    )
    down = len(maps) // across
    size = (1.6 + breadth * across, down * (1.5 + 0.3 * len(rows)))
    figure = Figure((min(size[0], 30), min(size[1], 30)), layout="constrained")
    panels = figure.subplots(down, across, sharey=True, squeeze=False)
    slanted: dict[str, Any] = {"rotation": 40, "ha": "right"} if max(map(len, columns)) > 4 else {}
    for axes, (title, values) in zip(panels.flat, maps.items(), strict=True):
        top = max(np.abs(np.nan_to_num(values)).max(), 1e-9)
        axes.imshow(values, "RdBu", vmin=-top, vmax=top, aspect="auto")
        for (row, column), value in np.ndenumerate(values):
            if np.isfinite(value) and values.size <= _MOST_WRITTEN:
                colour = "white" if abs(value) > 0.6 * top else "black"
                axes.text(
                    column,
                    row,
                    f"{value:z.{digits}f}",
                    ha="center",
                    va="center",
                    size=8,
                    color=colour,
                )
        axes.set(title=title, xlabel=labels[0])
        axes.set_xticks(range(len(columns)), columns, parse_math=False, **slanted)
        axes.set_yticks(range(len(rows)), rows, parse_math=False)
    for axes in panels[:, 0]:
        axes.set_ylabel(labels[1])
    save(figure, path)


def learning_curves(
    path: Path, panels: Mapping[str, Mapping[str, Points]], x_label: str, y_label: str = ""
) -> None:
    """Plot a panel for each figure, with a line for each name."""
    figure = Figure((min(4.4 * len(panels), 11), 3.6), layout="constrained")
    for axes, (title, lines) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        for name, (x, y) in lines.items():
            axes.plot(x, y, ".-", label=name)
        axes.set(title=title, xlabel=x_label)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(alpha=0.25)
        axes.legend(frameon=False)
    figure.axes[0].set_ylabel(y_label)
    save(figure, path)


def operating_curve(
    path: Path, line: Points, marked: Mapping[str, tuple[float, float]], labels: tuple[str, str]
) -> None:
    """Plot one kind of error against another, whose axis is logarithmic from 1 on."""
    figure = Figure((6.4, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot(*line, ".-")
    for name, point in marked.items():
        axes.plot(*point, "o", color="black", label=name, clip_on=False)
    axes.set_xscale("symlog", linthresh=1, linscale=0.3)
    axes.xaxis.set_major_locator(SymmetricalLogLocator(base=10, linthresh=1, subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    top = max(4 * max(y for _, y in marked.values()), 10)
    axes.set(xlabel=labels[0], ylabel=labels[1], xlim=(0, None), ylim=(0, min(top, 100)))
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    save(figure, path)


def trade_offs(
    path: Path,
    panels: Mapping[str, Mapping[str, Sequence[tuple[float, float]]]],
    labels: tuple[str, str],
) -> None:
    """Plot a cost against a factor, on logarithmic axes that keep a cost of zero.

    Names that differ only after a comma share their colour.
    """
    figure = Figure((11, 5.6), layout="constrained")
    names = sorted({name for lines in panels.values() for name in lines})
    kinds, marks = ([*dict.fromkeys(x.partition(", ")[at] for x in names)] for at in (0, 2))
    shown = {}
    row = figure.subplots(1, len(panels), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (title, lines) in zip(row, panels.items(), strict=True):
        for name, points in lines.items():
            kind, _, mark = name.partition(", ")
            style = ("--" if mark else "-") + _MARKERS[marks.index(mark) % len(_MARKERS)]
            colour = colormaps["tab10"](kinds.index(kind) % 10)
            (shown[name],) = axes.plot(
                *np.transpose(sorted(points)),
                style,
                color=colour,
                markersize=8 if mark else 4,
                fillstyle="none" if mark else "full",
            )
        axes.set_title(title, parse_math=False)
        axes.set(xlabel=labels[0], xscale="log")
        axes.set_yscale("symlog", linthresh=0.01)
        axes.set_xticks([1, 2, 4, 8, 16], ["1", "2", "4", "8", "16"])
        axes.minorticks_off()
        axes.grid(alpha=0.25)
    row[0].set_ylabel(labels[1])
    figure.legend(
        [shown[x] for x in names], names, loc="outside lower center", ncols=4, frameon=False
    )
    save(figure, path)


def head_maps(
    path: Path, rows: Mapping[str, tuple[Sequence[Sequence[Sequence[float]]], Sequence[int]]]
) -> None:
    """Plot a panel of points for each head, coloured by the labels of its row."""
    figure = Figure((10, 2.1 * len(rows)), layout="constrained")
    panels = figure.subplots(len(rows), len(next(iter(rows.values()))[0]), squeeze=False)
    for row, (name, (heads, labels)) in zip(panels, rows.items(), strict=True):
        row[0].set_ylabel(name)
        for axes, points in zip(row, heads, strict=True):
            axes.scatter(*np.transpose(points), s=9, c=colormaps["tab10"](np.mod(labels, 10)))
            axes.set(xticks=[], yticks=[])
    for number, axes in enumerate(panels[0], 1):
        axes.set_title(f"Head {number}")
    save(figure, path)


def save(figure: Figure, path: Path) -> None:
    """Write a figure as a PNG file."""
    with atomic_file(path) as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A label in a script that the font lacks.
        figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
