"""The study's tables and plots, from whatever runs have finished."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from auricle.errors import OptionError
from auricle.lab.studies import plots
from auricle.lab.studies.disentangle.plan import (
    BENCHMARK,
    CHANNEL,
    CONDITIONS,
    PENALISED,
    PLAIN,
    Preset,
)
from auricle.lab.studies.paired import BySeed, Contrast, contrast, primary
from auricle.lab.studies.results import Results
from auricle.lab.studies.tables import contrast_table, effect_table, table, write_report

Row = list[str | float]
_CONTROLS = {"slowest": "its slowest head", "smoothed": "last head smoothed"}
_CHANNEL_FIGURES = {
    "same_clip": "(a) Same clip",
    "same_speaker": "(b) Same speaker",
    "same_channel": "(c) Same channel",
    "speaker_accuracy": "Speaker probe",
    "channel_accuracy": "Channel probe",
}


def write(preset: Preset, results: Results, folder: Path) -> Path:
    """Write the report and its plots into `folder`, and return the report's path."""
    report, done = Report(preset, results), sum(job in results.rows for job in preset.jobs())
    heading = f"A slow head for the speaker\n\n{done} of {len(preset.jobs())} runs have finished."
    return write_report(folder, heading, report.tables(), report.plot(folder))


class Report:
    """The tables and plots of the finished runs. Raises `OptionError` if there is no pair."""

    def __init__(self, preset: Preset, results: Results) -> None:
        self._results = results
        self._arms = [arm for arm in preset.recognisers if results.by_seed(arm, "wer")]
        if self._arms[:2] != [PLAIN, PENALISED]:
            raise OptionError(f"{results.path}: no pair has finished yet; give --data to train")
        self._heads = {arm: (arm, "slow") for arm in self._arms}
        self._heads |= {f"{PLAIN}, {title}": (PLAIN, head) for head, title in _CONTROLS.items()}
        self._is_hybrid = "unfrozen der" in results.rows[PLAIN, 0]
        diarizer = ("layer unfrozen", "unfrozen") if self._is_hybrid else ("head frozen", "slow")
        self._primary: dict[str, Callable[[str], BySeed]] = {
            "WER": lambda arm: self._percent(arm, "wer"),
            f"DER, {diarizer[0]}": lambda arm: self._percent(arm, f"{diarizer[1]} der"),
            "Speaker margin, (b) − (c)": self._margin,
        }

    def tables(self) -> Iterator[tuple[str, str]]:
        """The title and the Markdown of each table."""
        yield "Primary contrasts: penalty − none", contrast_table(self._contrasts(), 2)
        seeds = sorted(self._results.by_seed(PENALISED, "wer"))
        rows: list[Row] = [
            [f"{name}: {arm}", *(figure(arm).get(seed, "") for seed in seeds)]
            for name, figure in self._primary.items()
            for arm in (PLAIN, PENALISED)
        ]
        yield "For each seed", table(["Seed", *map(str, seeds)], rows, 1)
        yield "What seven seeds can show", effect_table(self._contrasts(), 2)
        yield "DER by condition", self._diarizers()
        yield "Channel against speaker", self._channels()
        if self._is_hybrid:
            yield "Recognition", self._words()
            yield "Frame probes of the last layer's heads, accuracy", self._probes()
        yield "How the last layer's last head meets the penalty", self._statistics()
        yield "Exploratory contrasts", contrast_table(self._exploratory(), 2)

    def plot(self, folder: Path) -> list[str]:
        """Draw the plots into `folder`, and return their file names."""
        results, pair = self._results, (PLAIN, PENALISED)
        plots.intervals(folder / "contrasts.png", self._contrasts(), "Penalty − none, in points")
        first = {arm: results.rows[arm, 0]["maps"] for arm in pair}
        maps = {
            f"{arm}\nby {kind}": (found["points"], found[kind])
            for arm, found in first.items()
            for kind in ("speaker", "channel")
        }
        plots.head_maps(folder / "maps.png", maps)
        if not self._is_hybrid:
            return ["contrasts.png", "maps.png"]
        grids = {
            f"{kind.title()}: {arm}": 100 * results.mean(arm, f"{kind}_probe")
            for kind in ("speaker", "content")
            for arm in pair
        }
        layers, heads = (
            [str(n + 1) for n in range(size)] for size in grids[f"Speaker: {PLAIN}"].shape
        )
        plots.heat_maps(folder / "probes.png", grids, layers, heads, ("Head", "Layer"), 0)
        return ["contrasts.png", "maps.png", "probes.png"]

    def _contrasts(self) -> list[Contrast]:
        return primary([contrast(x, of(PENALISED), of(PLAIN)) for x, of in self._primary.items()])

    def _exploratory(self) -> list[Contrast]:
        frozen = self._percent(PENALISED, "slow der")
        found = [
            contrast(
                f"Frozen DER: {PENALISED} − {title}", frozen, self._percent(arm, f"{head} der")
            )
            for title, (arm, head) in self._heads.items()
            if arm in (PLAIN, CHANNEL)
        ]
        for arm in self._arms[2:]:
            for name, figure in list(self._primary.items())[:2]:
                found.append(
                    contrast(f"{name}: {arm} − {PENALISED}", figure(arm), figure(PENALISED))
                )
        return found

    def _words(self) -> str:
        subsets = [x for x in self._results.rows[PLAIN, 0]["wer_by_subset"] if x]
        rows: list[Row] = []
        for arm in self._arms:
            runs = self._results.by_seed(arm, "wer_by_subset").values()
            means = [100 * float(self._results.mean(arm, x)) for x in ("wer", "wer_greedy")]
            means += [100 * float(np.mean([run[x] for run in runs])) for x in subsets]
            rows.append([arm, len(runs), *means])
        return table(["Penalty on", "Seeds", "WER, joint", "WER, greedy CTC", *subsets], rows, 1)

    def _diarizers(self) -> str:
        systems = {f"Unfrozen: {arm}": (arm, "unfrozen ") for arm in self._arms if self._is_hybrid}
        systems |= {f"Frozen: {title}": (arm, f"{x} ") for title, (arm, x) in self._heads.items()}
        if benchmark := self._results.by_seed(BENCHMARK, "der"):
            systems["End-to-end benchmark"] = (BENCHMARK, "")
        rows: list[Row] = []
        for title, (arm, prefix) in systems.items():
            unseen, seen, seconds = (
                self._results.mean(arm, prefix + x) for x in ("der", "der_seen", "confused_seconds")
            )
            rows.append([title, *100 * unseen, 100 * unseen.mean(), 100 * seen.mean(), seconds[1]])
        for count, title in enumerate(["One speaker always", "Both always"] * bool(benchmark), 1):
            errors = 100 * self._results.mean(BENCHMARK, f"always_{count}")
            rows.append([title, *errors, errors.mean(), "", ""])
        return table(
            ["Unseen speakers", *CONDITIONS, "Mean", "Mean, seen", "2.0, s confused"], rows, 1
        )

    def _channels(self) -> str:
        rows: list[Row] = [
            [title, *(self._results.mean(arm, f"{head} {x}") for x in _CHANNEL_FIGURES)]
            for title, (arm, head) in self._heads.items()
            if head != "smoothed"  # Smoothing leaves a mean over time as it is.
        ]
        return table(["Head", *_CHANNEL_FIGURES.values()], rows, 2)

    def _probes(self) -> str:
        rows: list[Row] = []
        for arm in (PLAIN, PENALISED):
            grids = [
                100 * self._results.mean(arm, f"{x}_probe")[-1] for x in ("speaker", "content")
            ]
            rows.append([f"{arm}, heads 1 to 3", *(grid[:-1].mean() for grid in grids)])
            rows.append([f"{arm}, head 4", *(grid[-1] for grid in grids)])
        for head, title in _CONTROLS.items():
            rows.append([f"{PLAIN}, {title}", *100 * self._results.mean(PLAIN, f"{head} probes")])
        return table(["Heads", "Speaker", "Character"], rows, 1)

    def _statistics(self) -> str:
        names = ("norm", "relative_step", "entropy")
        rows: list[Row] = [
            [arm, *(self._results.mean(arm, name)[-1, -1] for name in names)]
            for arm in (PLAIN, PENALISED)
        ]
        return table(["Penalty on", "Length", "Step ÷ spread", "Entropy, nats"], rows, 2)

    def _percent(self, arm: str, figure: str) -> BySeed:
        """A figure for each seed in percent, or its mean if it is a list."""
        return {n: 100 * float(np.mean(x)) for n, x in self._results.by_seed(arm, figure).items()}

    def _margin(self, arm: str) -> BySeed:
        speaker, channel = (self._percent(arm, f"slow same_{x}") for x in ("speaker", "channel"))
        return {seed: speaker[seed] - channel[seed] for seed in speaker}
