"""The study's tables and plots, from whatever runs have finished."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from auricle.audio.spectra import SAMPLE_RATE
from auricle.errors import OptionError
from auricle.evaluation.quality import METRICS
from auricle.lab import plots
from auricle.lab.studies.paired import Contrast, contrast, primary
from auricle.lab.studies.positions.plan import (
    DISTANCE_ONLY,
    SLOPE_FACTORS,
    TITLES,
    UNPROCESSED,
    WINDOW,
    Arm,
    Preset,
)
from auricle.lab.studies.reporting import (
    Tables,
    contrast_table,
    effect_table,
    plot_contrasts,
    seed_table,
    table,
    write_report,
)
from auricle.lab.studies.results import Results
from auricle.nn.enhancement import HOP

_LEARNLIN = Arm("learnlin")
_FLAGGED_RATIO = 5

Side = tuple[Arm, str]
"""An arm, and the condition under which its PESQ was taken."""


def write(preset: Preset, results: Results, folder: Path) -> None:
    """Write the report and its plots into `folder`."""
    (report := _Report(preset, results)).plot(folder)
    done = results.progress((arm.name, seed) for arm, seed in preset.jobs())
    write_report(folder, f"Position encodings\n\n{done}", report.tables())


class _Report:
    def __init__(self, preset: Preset, results: Results) -> None:
        self._settings, self._rivals, self._results = preset.settings, preset.rivals, results
        self._at = str(preset.settings.primary_seconds)
        self._groups: dict[Arm, list[Arm]] = defaultdict(list)
        for arm in preset.arms:
            if results.by_seed(arm.name, "training_loss"):
                self._groups[replace(arm, scheme="learnlin")].append(arm)
        if not self._groups:
            raise OptionError(f"{results.path}: no run has finished yet; give --data to train")

    def tables(self) -> Tables:
        at = self._at
        if contrasts := self._primary():
            yield f"Primary contrasts: PESQ at {at} s", contrast_table(contrasts)
            yield "What seven seeds can show", effect_table(contrasts)
            yield f"PESQ at {at} s for each seed", self._per_seed()
        for group, arms in self._groups.items():
            target = group.target.upper().replace("CIRM", "cIRM")
            title = f"{target}, {group.seconds} s clips{', causal' * group.causal}"
            yield f"PESQ by length: {title}", self._by_length(arms)
            yield f"Every metric at {at} s: {title}", self._by_metric(arms)
        if contrasts := self._exploratory():
            yield "Exploratory contrasts of PESQ", contrast_table(contrasts)
        if self._results.by_seed(_LEARNLIN.name, "slopes"):
            yield "LearnLin's slopes", self._slopes()
            yield "Median attended distance in frames, in that order", self._distances()

    def plot(self, folder: Path) -> None:
        arms, lengths = next(iter(self._groups.values())), self._settings.lengths
        seeds, bold = self._shared_seeds(arms), TITLES["learnlin"]
        pesq = {
            TITLES[arm.scheme]: [self._mean(arm.name, f"pesq@{n}", seeds) for n in lengths]
            for arm in arms
        }
        labels = ("Seconds of input at once", "PESQ")
        plots.curves(folder / "lengths.png", lengths, pesq, labels, bold=bold, log_x=True)
        losses = {
            TITLES[arm.scheme]: np.mean(self._values(arm.name, "training_loss", seeds), 0).tolist()
            for arm in arms
        }
        steps = np.linspace(0, self._settings.steps, len(next(iter(losses.values()))) + 1)[1:]
        labels = ("Step", "Loss on fresh mixtures")
        plots.curves(folder / "training.png", steps.tolist(), losses, labels, bold=bold)
        if found := self._primary():
            plot_contrasts(folder / "contrasts.png", found, f"Difference in PESQ at {self._at} s")

    def _primary(self) -> list[Contrast]:
        found = self._against((rival, self._at) for rival in self._rivals)
        if len(self._rivals) == 2:
            name = f"LearnLin, {self._at} s − 1 s"
            found += self._contrasts({name: ((_LEARNLIN, self._at), (_LEARNLIN, "1"))})
        return primary(found)

    def _exploratory(self) -> list[Contrast]:
        at, lengths, whole = self._at, self._settings.lengths, (_LEARNLIN, self._at)
        pairs = {f"LearnLin, {lengths[-1]} s − {at} s": ((_LEARNLIN, str(lengths[-1])), whole)}
        for way in ("chunked", "overlapped"):
            pairs[f"LearnLin, whole − {way}, {at} s"] = whole, (_LEARNLIN, f"{at} {way}")
        for factor in SLOPE_FACTORS:
            scaled = _LEARNLIN, f"{at} slopes x{factor}"
            pairs[f"Slopes × {factor} − as learned, {at} s"] = scaled, whole
        others = [(x, at) for x in ("alibi", WINDOW, DISTANCE_ONLY) if x not in self._rivals]
        others += [(x, str(lengths[-1])) for x in ("none", "sinusoidal", *self._rivals)]
        return self._contrasts(pairs) + self._against(others)

    def _against(self, others: Iterable[tuple[str, str]]) -> list[Contrast]:
        return self._contrasts(
            {
                f"LearnLin − {TITLES[scheme]}, {at} s": ((_LEARNLIN, at), (Arm(scheme), at))
                for scheme, at in others
            }
        )

    def _contrasts(self, pairs: dict[str, tuple[Side, Side]]) -> list[Contrast]:
        found = []
        for name, sides in pairs.items():
            first, second = (self._results.by_seed(arm.name, f"pesq@{at}") for arm, at in sides)
            if first.keys() & second:
                found.append(contrast(name, first, second))
        return found

    def _per_seed(self) -> str:
        rows = {TITLES[UNPROCESSED]: self._results.by_seed(UNPROCESSED, "pesq")} | {
            TITLES[scheme]: self._results.by_seed(Arm(scheme).name, f"pesq@{self._at}")
            for scheme in ("learnlin", *self._rivals)
        }
        return seed_table(rows)

    def _by_length(self, arms: list[Arm]) -> str:
        columns = {f"{n} s": f"pesq@{n}" for n in self._settings.lengths} | {
            f"{self._at} s, {way}": f"pesq@{self._at} {way}" for way in ("chunked", "overlapped")
        }
        return self._grid(arms, columns)

    def _by_metric(self, arms: list[Arm]) -> str:
        return self._grid(arms, {x.upper().replace("_", "-"): f"{x}@{self._at}" for x in METRICS})

    def _grid(self, arms: list[Arm], columns: dict[str, str]) -> str:
        """Means over the seeds that all these arms have, as each seed has its own recordings."""
        seeds, figures = self._shared_seeds(arms), list(columns.values())
        means = {UNPROCESSED: [self._mean(UNPROCESSED, x.split("@")[0], seeds) for x in figures]}
        means |= {arm.scheme: [self._mean(arm.name, x, seeds) for x in figures] for arm in arms}
        rows: list[list[str | float]] = [[TITLES[name], *row] for name, row in means.items()]
        return table([f"Mean of {len(seeds)} seeds", *columns], rows)

    def _slopes(self) -> str:
        """The steepest slope's bias on the farthest frame, against the content logits."""
        farthest, rows = self._settings.primary_seconds * SAMPLE_RATE // HOP - 1, []
        for seed, slopes in self._results.by_seed(_LEARNLIN.name, "slopes").items():
            content = self._results.rows[_LEARNLIN.name, seed]["content_logit_p95"]
            bias, positive = max(slopes, key=abs) * farthest, max(*slopes, 0) * farthest
            ratios = [x / content for x in (bias, positive)]
            flagged = [
                f"{x:+.0f}{' !' * (abs(x) > _FLAGGED_RATIO)}" if x else "none" for x in ratios
            ]
            rows.append([seed, *sorted(slopes), f"{content:.1f}", *flagged])
        heads = [f"β{head + 1}" for head in range(self._settings.size.heads)]
        return table(["Seed", *heads, "Content p95", "Steepest ÷ p95", "Most positive ÷ p95"], rows)

    def _distances(self) -> str:
        slopes = self._results.by_seed(_LEARNLIN.name, "slopes")
        distances = self._results.by_seed(_LEARNLIN.name, "median_distances")
        rows = [[seed, *np.take(x, np.argsort(slopes[seed]))] for seed, x in distances.items()]
        return table(["Seed", *(f"β{head + 1}" for head in range(self._settings.size.heads))], rows)

    def _shared_seeds(self, arms: list[Arm]) -> set[int]:
        return set.intersection(*(set(self._results.by_seed(x.name, "cpu_seconds")) for x in arms))

    def _values(self, arm: str, figure: str, seeds: set[int]) -> list[float]:
        return [
            value for seed, value in self._results.by_seed(arm, figure).items() if seed in seeds
        ]

    def _mean(self, arm: str, figure: str, seeds: set[int]) -> float:
        return float(np.mean(self._values(arm, figure, seeds)))
