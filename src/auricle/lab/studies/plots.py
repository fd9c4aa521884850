"""A study's findings as pictures."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib import colormaps
from matplotlib.figure import Figure

from auricle.files import atomic_file
from auricle.lab.studies.paired import Contrast

_MARKERS = "osD^v"


def curves(
    path: Path,
    x: Sequence[float],
    lines: Mapping[str, Sequence[float]],
    labels: tuple[str, str],
    *,
    bold: str | None = None,
    log_x: bool = False,
) -> None:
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
    _save(figure, path)


def intervals(path: Path, contrasts: Sequence[Contrast], label: str) -> None:
    """Each contrast's seeds as dots, with their mean and its interval."""
    figure = Figure((8, 1 + 0.45 * len(contrasts)), layout="constrained")
    axes = figure.subplots()
    for row, item in enumerate(contrasts):
        differences = list(item.differences.values())
        axes.plot(differences, [row + 0.2] * len(differences), ".", color="tab:blue")
        axes.plot(item.interval or [item.mean] * 2, [row] * 2, color="black")
        axes.plot(item.mean, row, "o", color="black")
    axes.axvline(0, color="grey", linewidth=1)
    axes.set_yticks(range(len(contrasts)), [item.name for item in contrasts])
    axes.set(xlabel=label, ylim=(len(contrasts) - 0.4, -0.6))
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    with atomic_file(path) as file:
        figure.savefig(file, format="png", dpi=110, metadata={"Software": None})
