"""The study's tables and plots, from whatever runs have finished."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from auricle.errors import OptionError
from auricle.evaluation.classes import METRICS
from auricle.lab.studies import plots
from auricle.lab.studies.hrf.plan import TITLES, Arm, Preset
from auricle.lab.studies.paired import Contrast, contrast, primary
from auricle.lab.studies.results import Results
from auricle.lab.studies.tables import contrast_table, table, write_report


def write(preset: Preset, results: Results, folder: Path) -> Path:
    """Write the report and its plots into `folder`, and return the report's path."""
    report = Report(preset, results)
    done = sum((arm.name, seed) in results.rows for arm, seed in preset.jobs())
    heading = (
        f"HRF on {results.settings['corpus']}\n\n{done} of {len(preset.jobs())} runs have finished."
    )
    return write_report(folder, heading, report.tables(), report.plot(folder))


class Report:
    """The tables and plots of the finished runs. Raises `OptionError` if there is no pair."""

    def __init__(self, preset: Preset, results: Results) -> None:
        self._results = results
        finished = [arm for arm in preset.arms if results.by_seed(arm.name, "ua")]
        # An arm is shown once it has a pair.
        self._arms = [arm for arm in finished if self._seeds(arm) & self._seeds(Arm(arm.model))]
        self._models = [model for model in TITLES if Arm(model, "ffn2") in self._arms]
        if not self._models:
            raise OptionError(
                f"{results.path}: no pair of runs has finished yet; give --data to train"
            )

    def tables(self) -> Iterator[tuple[str, str]]:
        """The title and the Markdown of each table."""
        yield "Primary contrasts: test UA", contrast_table(self._primary(), 2)
        yield "Test UA for each seed", self._per_seed()
        yield "Plain, folded and full size", self._sizes()
        yield "Folding is exact", self._folding()
        yield "Placements: test UA less plain", self._placements()
        yield "Placements chosen on validation", self._chosen()
        for model in self._models:
            if arms := [x for x in self._arms if x.model == model and _is_sweep_or_control(x)]:
                yield f"Sweeps and controls: {TITLES[model]}", self._controls(arms)

    def plot(self, folder: Path) -> list[str]:
        """Draw the plots into `folder`, and return their file names."""
        plots.intervals(
            folder / "contrasts.png", self._primary(), "Test UA: FFN2 with r = 8, less plain"
        )
        others = [x for x in self._arms if not x.is_primary]
        if others:
            contrasts = [self._against_plain(x, f"{TITLES[x.model]} {x.variant}") for x in others]
            plots.intervals(folder / "exploration.png", contrasts, "Test UA less plain", bars=False)
        panels: dict[str, dict[str, plots.Points]] = {}
        for model in self._models:
            curves = {
                x.variant: self._results.mean(x.name, "validation") for x in self._main(model)
            }
            panels[TITLES[model]] = {name: (range(1, len(y) + 1), y) for name, y in curves.items()}
        plots.learning_curves(folder / "curves.png", panels, "Epoch", "Validation UA")
        return ["contrasts.png", *["exploration.png"] * bool(others), "curves.png"]

    def _primary(self) -> list[Contrast]:
        return primary([self._against_plain(Arm(x, "ffn2"), TITLES[x]) for x in self._models])

    def _per_seed(self) -> str:
        arms = [arm for arm in self._arms if arm.is_primary]
        seeds = sorted(set().union(*map(self._seeds, arms)))
        rows = (
            [
                TITLES[arm.model],
                arm.variant,
                *(self._results.by_seed(arm.name, "ua").get(n, "") for n in seeds),
            ]
            for arm in arms
        )
        return table(["Model", "Arm", *map(str, seeds)], rows, 1)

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
        header = [
            "Folded runs",
            "With the plain model's shapes and FLOPs",
            "Largest logit error, float64",
            "float32",
        ]
        same = sum(row["same_as_plain"] for row in rows)
        return table(header, [[len(rows), same, *(f"{error:.1e}" for error in errors)]])

    def _placements(self) -> str:
        found = {
            (x.variant, x.model): self._gain(x)
            for model in self._models
            for x in self._placed(model)
        }
        rows = (
            [
                variant,
                *(
                    f"{found[variant, x]:+.1f}" if (variant, x) in found else ""
                    for x in self._models
                ),
            ]
            for variant in dict.fromkeys(variant for variant, _ in found)
        )
        return table(["Placement", *(TITLES[model] for model in self._models)], rows)

    def _chosen(self) -> str:
        rows: list[list[str | float]] = []
        for model in self._models:
            arms = self._placed(model)
            best = max(arms, key=lambda arm: self._gain(arm, "valid_ua"))
            beating = f"{sum(self._gain(arm) > 0 for arm in arms)} of {len(arms)}"
            gains = (f"{self._gain(best, figure):+.1f}" for figure in ("valid_ua", "ua"))
            rows.append([TITLES[model], beating, best.variant, *gains])
        return table(
            ["Model", "Above plain on test", "Best on validation", "Its gain there", "On test"],
            rows,
        )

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
        return [
            x
            for x in self._arms
            if x.model == model and x.placement and not _is_sweep_or_control(x)
        ]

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
