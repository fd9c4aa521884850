"""The study's tables and plots, from whatever runs have finished."""

from pathlib import Path
from typing import Any

import numpy as np

from auricle.errors import OptionError
from auricle.lab import plots
from auricle.lab.studies.laya.faithfulness import PASS
from auricle.lab.studies.laya.plan import COMPARED, PRIMARY, RIVALS, TITLES, Preset
from auricle.lab.studies.paired import Contrast, contrast, primary
from auricle.lab.studies.reporting import (
    Row,
    Tables,
    contrast_table,
    plot_contrasts,
    table,
    write_report,
)
from auricle.lab.studies.results import Results

_HEADS = ("laya", *RIVALS)
_MAPS = {
    "all": "Weights, all",
    "correct": "Weights, correct",
    "wrong": "Weights, wrong",
    "shares": "Share of the true logit",
}


def write(preset: Preset, results: Results, folder: Path) -> None:
    """Write the report and its plots into `folder`."""
    (report := _Report(preset, results)).plot(folder)
    write_report(folder, f"LAYA\n\n{len(results.rows)} runs have finished.", report.tables())


class _Report:
    def __init__(self, preset: Preset, results: Results) -> None:
        self._results = results
        self._names = [
            x for x in TITLES if x in preset.settings.benchmarks and self._accuracy(x, "laya")
        ]
        self._compared = [name for name in self._names if name in COMPARED]
        if not self._names:
            raise OptionError(f"{results.path}: no run has been scored yet; give --data to train")

    def tables(self) -> Tables:
        others = [x for name in self._compared if name != PRIMARY for x in self._contrasts(name)]
        kinds = {
            f"Primary contrasts: accuracy on {TITLES[PRIMARY]}": primary(self._contrasts(PRIMARY)),
            "Exploratory contrasts of test accuracy": others,
            "Ablations: test accuracy less that of LAYA as tuned": self._ablations(),
        }
        yield from ((title, contrast_table(found, 2)) for title, found in kinds.items() if found)
        yield "Each head, as tuned", self._heads()
        yield "Do the weights rank the layers' shares?", self._shares()
        yield "Leaving a layer out: rank correlation and top-1 agreement", self._left_out()
        yield "Weights, norms and shares of each layer", self._layers()

    def plot(self, folder: Path) -> None:
        if found := [x for name in self._compared for x in self._contrasts(name)]:
            plot_contrasts(folder / "contrasts.png", found, "Test accuracy, points", bars=False)
            panels = {TITLES[name]: self._curves(name) for name in self._compared}
            plots.learning_curves(folder / "curves.png", panels, "Epoch", "Validation accuracy")
        for name in self._names:
            # One seed, as the weights of two runs need not favour the same layers.
            arm = f"{name} laya"
            by_class, classes, norms = (
                self._first(arm, x) for x in ("by_class", "classes", "norm")
            )
            layers = [str(number + 1) for number in range(len(norms))]
            maps = {
                title: np.array([x or [np.nan] * len(layers) for x in by_class[key]])
                for key, title in _MAPS.items()
            }
            plots.heat_maps(folder / f"{name}.png", maps, classes, layers, ("Layer", TITLES[name]))

    def _heads(self) -> str:
        rows = []
        for name in self._names:
            for head in (x for x in _HEADS if self._accuracy(name, x)):
                choice = self._first(arm := f"{name} {head}", "choice")
                chosen = [f"x{choice['rate_factor']:g}", *map(str, choice["options"].values())]
                means = (self._results.mean(arm, figure) for figure in ("accuracy", "mf1"))
                seeds = " ".join(f"{x:.1f}" for x in self._accuracy(name, head).values())
                rows.append([TITLES[name], TITLES[head], ", ".join(chosen), *means, seeds])
        header = ["Data", "Head", "Rate, d*, τ, ψ, w", "Accuracy", "Macro F1"]
        return table([*header, "Accuracy for each seed"], rows, 2)

    def _contrasts(self, name: str) -> list[Contrast]:
        ours = self._accuracy(name, "laya")
        return [
            contrast(f"{TITLES[name]}: LAYA less {TITLES[rival]}", ours, theirs)
            for rival in RIVALS
            if ours.keys() & (theirs := self._accuracy(name, rival))
        ]

    def _ablations(self) -> list[Contrast]:
        found = []
        for name in self._compared:
            ours, prefix = self._accuracy(name, "laya"), f"{name} laya "
            for arm in sorted({arm for arm, _ in self._results.rows if arm.startswith(prefix)}):
                if ours.keys() & (changed := self._results.by_seed(arm, "accuracy")):
                    found.append(
                        contrast(f"{TITLES[name]}: {arm.removeprefix(prefix)}", changed, ours)
                    )
        return found

    def _shares(self) -> str:
        figures = [f"{x}_{y}" for x in ("share", "centred_share") for y in ("per_sample", "pooled")]
        rows: list[Row] = []
        for name in self._names:
            values = [self._results.mean(f"{name} laya", figure) for figure in figures]
            error = max(self._results.by_seed(f"{name} laya", "sum_error").values())
            layers = len(self._first(f"{name} laya", "norm"))
            passed = "yes" if min(values) >= PASS else "no"
            rows.append([TITLES[name], layers, f"{error:.0e}", *values, passed])
        header = ["Data", "Layers", "Error of the sum", "Per sample", "Pooled"]
        header += ["Centred, per sample", "Centred, pooled", f"All reach {PASS}"]
        return table(header, rows, 2)

    def _left_out(self) -> str:
        rankings, rows = list(self._first(f"{self._names[0]} laya", "removed")), []
        for name in self._names:
            for way in ("removed", "renormalised"):
                seeds = self._results.by_seed(f"{name} laya", way).values()
                means = (np.mean([seed[ranking] for seed in seeds], 0) for ranking in rankings)
                rows.append([TITLES[name], way, *(f"{rank:.2f}, {top:.0%}" for rank, top in means)])
        return table(["Data", "Layer", *map(str.capitalize, rankings)], rows)

    def _layers(self) -> str:
        figures = {
            "weight_mean": "weight, mean",
            "weight_deviation": "weight, deviation",
            "norm": "norm",
            "share_size": "size of the share",
        }
        rows = (
            [TITLES[name], title, " ".join(f"{x:.2f}" for x in self._first(f"{name} laya", figure))]
            for name in self._names
            for figure, title in figures.items()
        )
        return table(["Data", "First seed", "From the first layer to the last"], rows)

    def _curves(self, name: str) -> dict[str, plots.Points]:
        curves = {
            TITLES[x]: self._first(f"{name} {x}", "validation")
            for x in _HEADS
            if self._accuracy(name, x)
        }
        return {head: (range(1, len(curve) + 1), curve) for head, curve in curves.items()}

    def _accuracy(self, name: str, head: str) -> dict[int, float]:
        return self._results.by_seed(f"{name} {head}", "accuracy")

    def _first(self, arm: str, figure: str) -> Any:
        return next(iter(self._results.by_seed(arm, figure).values()))
