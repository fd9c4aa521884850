"""The study's tables and plots, from whatever runs have finished."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from auricle.errors import OptionError
from auricle.evaluation.classes import METRICS
from auricle.lab import plots
from auricle.lab.studies.hrf.plan import TITLES, Arm, Preset
from auricle.lab.studies.paired import Contrast, contrast, primary
from auricle.lab.studies.reporting import (
    Tables,
    contrast_table,
    plot_contrasts,
    seed_table,
    table,
    write_report,
)
from auricle.lab.studies.results import Results


def write(preset: Preset, results: Results, folder: Path) -> None:
    """Write the report and its plots into `folder`."""
    (report := _Report(preset, results)).plot(folder)
    done = results.progress((arm.name, seed) for arm, seed in preset.jobs())
    write_report(folder, f"HRF on {results.settings['corpus']}\n\n{done}", report.tables())


class _Report:
    def __init__(self, preset: Preset, results: Results) -> None:
        self._results = results
        finished = [arm for arm in preset.arms if results.by_seed(arm.name, "ua")]
        # An arm is shown once it has a pair.
        self._arms = [arm for arm in finished if self._seeds(arm) & self._seeds(Arm(arm.model))]
        self._models = [model for model in TITLES if Arm(model, "ffn2") in self._arms]
        if not self._models:
            raise OptionError(f"{results.path}: no pair has finished yet; give --data to train")

    def tables(self) -> Tables:
        yield "Primary contrasts: test UA", contrast_table(self._primary(), 2)
        scores = {
            f"{TITLES[arm.model]}, {arm.variant}": self._results.by_seed(arm.name, "ua")
            for arm in self._arms
            if arm.is_primary
        }
        yield "Test UA for each seed", seed_table(scores, 1)
        yield "Plain, folded and full size", self._sizes()
        yield "Folding is exact", self._folding()
        yield "Placements: test UA less plain", self._placements()
        yield "Placements chosen on validation", self._chosen()
        for model in self._models:
            if arms := [x for x in self._arms if x.model == model and _is_sweep_or_control(x)]:
                yield f"Sweeps and controls: {TITLES[model]}", self._controls(arms)

    def plot(self, folder: Path) -> None:
        plot_contrasts(
            folder / "contrasts.png", self._primary(), "Test UA: FFN2 with r = 8, less plain"
        )
        if others := [x for x in self._arms if not x.is_primary]:
            contrasts = [self._against_plain(x, f"{TITLES[x.model]} {x.variant}") for x in others]
            plot_contrasts(folder / "exploration.png", contrasts, "Test UA less plain", bars=False)
        panels: dict[str, dict[str, plots.Points]] = {}
        for model in self._models:
            curves = {
                x.variant: self._results.mean(x.name, "validation") for x in self._main(model)
            }
            panels[TITLES[model]] = {name: (range(1, len(y) + 1), y) for name, y in curves.items()}
        plots.learning_curves(folder / "curves.png", panels, "Epoch", "Validation UA")

    def _primary(self) -> list[Contrast]:
        return primary([self._against_plain(Arm(x, "ffn2"), TITLES[x]) for x in self._models])

    def _sizes(self) -> str:
        mean = self._results.mean
        rows: list[list[Any]] = [
            [
                *(TITLES[model], arm.variant, len(self._seeds(arm))),
                *(f"{mean(arm.name, 'parameters'):,.0f}", mean(arm.name, "flops") / 1e6),
                *(mean(arm.name, metric) for metric in METRICS),
            ]
            for model in self._models
            for arm in self._main(model)
        ]
        header = ["Model", "Arm", "Seeds", "Parameters", "MFLOPs for 3 s", *map(str.upper, METRICS)]
        return table(header, rows, 1)

    def _folding(self) -> str:
        rows = [row for row in self._results.rows.values() if "same_as_plain" in row]
        errors = (max(x.get(f"fold_error_float{bits}", np.nan) for x in rows) for bits in (64, 32))
        header = ["Folded runs", "With the plain model's shapes and FLOPs"]
        header += ["Largest logit error, float64", "float32"]
        same = sum(row["same_as_plain"] for row in rows)
        return table(header, [[len(rows), same, *(f"{error:.1e}" for error in errors)]])

    def _placements(self) -> str:
        rows: dict[str, list[str]] = {}
        for column, model in enumerate(self._models, 1):
            for arm in self._placed(model):
                row = rows.setdefault(arm.variant, [arm.variant, *[""] * len(self._models)])
                row[column] = f"{self._gain(arm):+.1f}"
        return table(["Placement", *(TITLES[model] for model in self._models)], rows.values())

    def _chosen(self) -> str:
        rows: list[list[str | float]] = []
        for model in self._models:
            arms = self._placed(model)
            best = max(arms, key=lambda arm: self._gain(arm, "valid_ua"))
            beating = f"{sum(self._gain(arm) > 0 for arm in arms)} of {len(arms)}"
            gains = (f"{self._gain(best, figure):+.1f}" for figure in ("valid_ua", "ua"))
            rows.append([TITLES[model], beating, best.variant, *gains])
        header = ["Model", "Above plain on test", "Best on validation", "Its gain there", "On test"]
        return table(header, rows)

    def _controls(self, arms: Sequence[Arm]) -> str:
        rows = (
            [
                *(arm.variant, f"{self._results.mean(arm.name, 'parameters'):,.0f}"),
                *(f"{self._gain(arm, figure):+.1f}" for figure in ("valid_ua", "ua")),
            ]
            for arm in arms
        )
        return table(["Arm", "Parameters", "Validation UA less plain", "Test UA less plain"], rows)

    def _main(self, model: str) -> list[Arm]:
        wanted = Arm(model), Arm(model, "ffn2"), Arm(model, control="original")
        return [arm for arm in wanted if arm in self._arms]

    def _placed(self, model: str) -> list[Arm]:
        own = (arm for arm in self._arms if arm.model == model)
        return [arm for arm in own if arm.placement and not _is_sweep_or_control(arm)]

    def _gain(self, arm: Arm, figure: str = "ua") -> float:
        """An arm's mean gain over plain, on the seeds that all arms of its model share."""
        shared = set.intersection(*(self._seeds(x) for x in self._arms if x.model == arm.model))
        differences = self._against_plain(arm, arm.name, figure).differences
        return float(
            np.mean([x for seed, x in differences.items() if seed in shared or not shared])
        )

    def _against_plain(self, arm: Arm, name: str, figure: str = "ua") -> Contrast:
        return contrast(
            name, *(self._results.by_seed(x.name, figure) for x in (arm, Arm(arm.model)))
        )

    def _seeds(self, arm: Arm) -> set[int]:
        return set(self._results.by_seed(arm.name, "ua"))


def _is_sweep_or_control(arm: Arm) -> bool:
    varied = arm.placement == "ffn2" if arm.placement else arm.control != "original"
    return varied and not arm.is_primary
