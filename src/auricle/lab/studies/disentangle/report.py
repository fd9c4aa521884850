"""The study's tables and plots, from whatever runs have finished."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from auricle.errors import OptionError
from auricle.lab import plots
from auricle.lab.studies.disentangle.plan import BENCHMARK, CONDITIONS, PENALISED, PLAIN, Preset
from auricle.lab.studies.paired import BySeed, Contrast, contrast, primary
from auricle.lab.studies.reporting import (
    Row,
    Tables,
    contrast_table,
    effect_table,
    plot_contrasts,
    seed_table,
    table,
    write_report,
)
from auricle.lab.studies.results import Results

_PAIR = PLAIN, PENALISED
_CONTROLS = {"slowest": "its slowest head", "smoothed": "last head smoothed"}
_CHANNEL_FIGURES = {
    "same_clip": "(a) Same clip",
    "same_speaker": "(b) Same speaker",
    "same_channel": "(c) Same channel",
    "speaker_accuracy": "Speaker probe",
    "channel_accuracy": "Channel probe",
}


def write(preset: Preset, results: Results, folder: Path) -> None:
    """Write the report and its plots into `folder`."""
    (report := _Report(preset, results)).plot(folder)
    heading = f"A slow head for the speaker\n\n{results.progress(preset.jobs())}"
    write_report(folder, heading, report.tables())


class _Report:
    def __init__(self, preset: Preset, results: Results) -> None:
        if not all((arm, 0) in results.rows for arm in _PAIR):
            raise OptionError(f"{results.path}: no pair has finished yet; give --data to train")
        self._results, self._mean = results, results.mean
        self._arms = [arm for arm in preset.recognisers if results.by_seed(arm, "wer")]
        self._heads = {arm: (arm, "slow") for arm in self._arms}
        self._heads |= {f"{PLAIN}, {title}": (PLAIN, head) for head, title in _CONTROLS.items()}
        self._is_hybrid = "unfrozen der" in results.rows[PLAIN, 0]
        diarizer = ("layer unfrozen", "unfrozen") if self._is_hybrid else ("head frozen", "slow")
        self._primary: dict[str, Callable[[str], BySeed]] = {
            "WER": lambda arm: self._percent(arm, "wer"),
            f"DER, {diarizer[0]}": lambda arm: self._percent(arm, f"{diarizer[1]} der"),
            "Speaker margin, (b) − (c)": self._margin,
        }

    def tables(self) -> Tables:
        yield "Primary contrasts: penalty − none", contrast_table(self._contrasts(), 2)
        yield "What seven seeds can show", effect_table(self._contrasts(), 2)
        figures = {f"{x}: {arm}": of(arm) for x, of in self._primary.items() for arm in self._arms}
        yield "For each seed", seed_table(figures, 1)
        yield "How each layer's last head meets the penalty", self._statistics()
        yield "Channel against speaker", self._channels()
        yield "DER by condition", self._diarizers()
        yield "Exploratory contrasts", contrast_table(self._exploratory(), 2)
        if self._is_hybrid:
            yield "WER by subset, and by greedy CTC", self._words()
            rows = ([x, *self._mean(arm, f"{y} probes")] for x, (arm, y) in self._heads.items())
            yield "Accuracy of the frame probes", table(["Head", "Speaker", "Character"], rows)

    def plot(self, folder: Path) -> None:
        plot_contrasts(folder / "contrasts.png", self._contrasts(), "Penalty − none, in points")
        first = {arm: self._results.rows[arm, 0]["maps"] for arm in _PAIR}
        maps = {
            f"{arm}\nby {kind}": (found["points"], found[kind])
            for arm, found in first.items()
            for kind in ("speaker", "channel")
        }
        plots.head_maps(folder / "maps.png", maps)
        losses = {arm: self._mean(arm, "training_loss") for arm in _PAIR}
        lines = {arm: (range(1, len(loss) + 1), loss) for arm, loss in losses.items()}
        unit = "Epoch" if self._is_hybrid else "Tenth of the run"
        plots.learning_curves(folder / "training.png", {"Loss, with any penalty": lines}, unit)
        if self._is_hybrid:
            grids = {
                f"{kind.title()}: {arm}": 100 * self._mean(arm, f"{kind}_probe")
                for kind in ("speaker", "content")
                for arm in _PAIR
            }
            layers, heads = (
                [str(n + 1) for n in range(x)] for x in grids[f"Speaker: {PLAIN}"].shape
            )
            plots.heat_maps(folder / "probes.png", grids, layers, heads, ("Head", "Layer"), 0)

    def _contrasts(self) -> list[Contrast]:
        return primary([contrast(x, of(PENALISED), of(PLAIN)) for x, of in self._primary.items()])

    def _exploratory(self) -> list[Contrast]:
        frozen = {x: self._percent(arm, f"{head} der") for x, (arm, head) in self._heads.items()}
        ours = frozen.pop(PENALISED)
        found = [contrast(f"Frozen DER: {PENALISED} − {x}", ours, frozen[x]) for x in frozen]
        return found + [
            contrast(f"{name}: {arm} − {PLAIN}", of(arm), of(PLAIN))
            for arm in self._arms[2:]
            for name, of in self._primary.items()
        ]

    def _statistics(self) -> str:
        names = {"norm": "Length", "relative_step": "Step ÷ spread", "entropy": "Entropy, nats"}
        rows: list[Row] = [
            [title, arm, *self._mean(arm, name)[:, -1]]
            for name, title in names.items()
            for arm in self._arms
        ]
        return table(["", "Arm", *(f"Layer {n}" for n in range(1, len(rows[0]) - 1))], rows, 2)

    def _channels(self) -> str:
        rows: list[Row] = [
            [title, *(self._mean(arm, f"{head} {x}") for x in _CHANNEL_FIGURES)]
            for title, (arm, head) in self._heads.items()
            if head != "smoothed"  # Smoothing leaves a mean over time as it is.
        ]
        return table(["Head", *_CHANNEL_FIGURES.values()], rows, 2)

    def _diarizers(self) -> str:
        systems = {f"Unfrozen: {arm}": (arm, "unfrozen ") for arm in self._arms if self._is_hybrid}
        systems |= {f"Frozen: {title}": (arm, f"{x} ") for title, (arm, x) in self._heads.items()}
        if benchmark := self._results.by_seed(BENCHMARK, "der"):
            systems["End-to-end benchmark"] = (BENCHMARK, "")
        rows: list[Row] = []
        for title, (arm, prefix) in systems.items():
            unseen, seen, seconds = (
                self._mean(arm, prefix + x) for x in ("der", "der_seen", "confused_seconds")
            )
            rows.append([title, *100 * unseen, 100 * unseen.mean(), 100 * seen.mean(), seconds[1]])
        for count, title in enumerate(["One speaker always", "Both always"] * bool(benchmark), 1):
            errors = 100 * self._mean(BENCHMARK, f"always_{count}")
            rows.append([title, *errors, errors.mean(), "", ""])
        header = ["Unseen speakers", *CONDITIONS, "Mean", "Mean, seen", "2.0, s confused"]
        return table(header, rows, 1)

    def _words(self) -> str:
        rows: list[Row] = []
        for arm in self._arms:
            runs = list(self._results.by_seed(arm, "wer_by_subset").values())
            means = np.mean([list(run.values()) for run in runs], axis=0)
            rows.append([arm, *100 * means, 100 * self._mean(arm, "wer_greedy")])
        return table(["Arm", *(name or "Test" for name in runs[0]), "Greedy CTC"], rows, 1)

    def _percent(self, arm: str, figure: str) -> BySeed:
        """A figure for each seed in percent, or its mean if it is a list."""
        return {n: 100 * float(np.mean(x)) for n, x in self._results.by_seed(arm, figure).items()}

    def _margin(self, arm: str) -> BySeed:
        speaker, channel = (self._percent(arm, f"slow same_{x}") for x in ("speaker", "channel"))
        return {seed: speaker[seed] - channel[seed] for seed in speaker}
