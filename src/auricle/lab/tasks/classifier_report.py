"""How the training of a classifier ends: a confusion matrix and learning curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from auricle.base.ownership import publishing
from auricle.base.text import one_line
from auricle.evaluation.classes import ClassScores
from auricle.lab import plots

FILES = _CONFUSION, _CURVES = "confusion.png", "curves.png"
_MOST_PRINTED = 20


def write(
    run: Path, part: str, scores: ClassScores[str], history: Sequence[Mapping[str, float]]
) -> str:
    """Draw the confusion matrix and the curves into the run's folder, and return what to print."""
    names, counts = [one_line(name) for name in scores.classes], scores.confusion
    title = f"{counts.sum()} {part} clips, UA {100 * scores.ua:.1f}"
    steps = [row["step"] for row in history]
    panels = {
        panel: {
            name.removesuffix(ending).replace("_", " "): (steps, [row[name] for row in history])
            for name in history[0]
            if name.endswith(ending)
        }
        for panel, ending in (("Loss", "_loss"), ("Unweighted accuracy, %", "_ua"))
    }
    with publishing(run) as stage:
        grids = {title: counts * 1.0}
        plots.heat_maps(stage / _CONFUSION, grids, names, names, ("Predicted", "True"), 0)
        plots.learning_curves(stage / _CURVES, panels, "Step")

    lines = [
        f"{title}, WA {100 * scores.wa:.1f}, WF1 {100 * scores.wf1:.1f}, MF1 {100 * scores.mf1:.1f}"
    ]
    if len(names) <= _MOST_PRINTED:
        rows = [["true \\ predicted", *names]]
        rows += [[name, *map(str, row)] for name, row in zip(names, counts, strict=True)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += ["  ".join(map(str.rjust, row, widths)) for row in rows]
    return "\n".join([*lines, f"See {run / _CONFUSION} and {run / _CURVES}"])
