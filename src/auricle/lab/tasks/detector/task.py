"""Training a detector: wide with HRF, against hours of background and its own false alarms."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset, Subset

from auricle.base.arrays import Floats
from auricle.base.ownership import publishing
from auricle.classification.c_detector import footprint
from auricle.classification.events import (
    CENTRE,
    DETECTOR,
    NOISE_FLOOR,
    OTHER,
    SPREAD,
    STEP_SECONDS,
    TAIL,
    Calibration,
    steps_of,
)
from auricle.classification.features import BANDS, GROUP
from auricle.errors import OptionError, warn
from auricle.lab import fingerprints, plots
from auricle.lab.corpora import labelled
from auricle.lab.corpora.folders import TUNING_EVERY, audio_files, part_of
from auricle.lab.export import weights_as_stored
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.detector import scores
from auricle.lab.tasks.detector.network import DetectorNetwork
from auricle.lab.tasks.detector.sounds import Logs, Sound, joined_logs, powers_of, sounds_of
from auricle.lab.tasks.detector.strips import SCORED_STEPS, DetectorSettings, Strip, Strips
from auricle.lab.tasks.tiny.network import SECOND_FEED_FORWARD
from auricle.models.cards import Card
from auricle.nn import hrf

_PLOT = "misses.png"
_MISTAKES, _SCAN_STEPS, _MOST_CLASSES = 2048, 2000, 100
# The background goes to training and to validation in stretches of at most ten minutes.
_LONGEST_STRETCH, _LEAST_SECONDS = 60_000, 30
_SCORING_GAIN = 0.1


class DetectorTask(Task):
    """Chosen by its misses near the wanted rate of false alarms."""

    network: DetectorNetwork
    settings: DetectorSettings
    report_files = (_PLOT,)
    mistakes: Tensor
    """The frames of the training background at which it has come nearest to firing."""

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__(recipe, workspace)
        self.settings = recipe.settings_as(DetectorSettings)
        if not (clips := workspace.folders.get("clips", workspace.data / "clips")).exists():
            raise OptionError(f"{clips}: no such folder; name your clips with --clips")
        self._files = audio_files(workspace.folder("background"))
        self._noises = audio_files(noise) if (noise := workspace.folders.get("noise")) else []
        self.parts = labelled.load("own", clips)
        names = {item.label for item in self.parts.train if item.label.casefold() != OTHER}
        if not 0 < len(names) <= _MOST_CLASSES:
            raise OptionError(
                f"a detector takes 1 to {_MOST_CLASSES} classes beside {OTHER!r}, not {len(names)}"
            )
        if not any(item.label in names for item in self.parts.valid):
            raise OptionError("no clip of an event is left for validation; add speakers")
        self._classes = [OTHER, *sorted(names)]
        self.network = DetectorNetwork(self.settings.network, len(self._classes))
        self._widen(preserve=False)
        self.register_buffer("mistakes", torch.randint(2**31, (_MISTAKES,)))

    def start_from(self, graph: Path) -> None:
        """Take an exported detector's weights, and widen it without changing its output."""
        if Card.load(graph.parent, DETECTOR).classes != self._classes:
            raise OptionError(f"{graph.parent}: a detector of other classes")
        self.fold()
        super().start_from(graph)
        self._widen(preserve=True)

    def data_fingerprints(self) -> dict[str, str | None]:
        """Digests of the clips with their labels, the background and the noise."""
        return {
            "clips": fingerprints.of_parts(self.parts),
            "background": fingerprints.of_files(self._files),
            "noise": fingerprints.of_files(self._noises) if self._noises else None,
        }

    def examples(self, *, tuning: bool) -> Dataset[Any]:
        """The training examples; for validation one dummy, as one step scores all."""
        if tuning:
            return Subset(torch.zeros(1), [0])  # type: ignore[arg-type]
        around = self._background[0], joined_logs(self._noises)
        return Strips(
            sounds_of(self.parts.train, self._classes), around, self.settings, self.recipe.seed
        )

    def training_step(self, batch: Strip) -> Tensor:
        """How unlikely the allowed classes are: where one is due, on average, and at the worst."""
        powers, mixing, noise, allowed, mistake = map(torch.as_tensor, batch)
        logs, again = self._background[0], mistake >= 0
        # Squaring favours the worst, which come first. Each falls somewhere in the scored steps.
        ranks = mistake[again].square() * _MISTAKES
        ends = self.mistakes[ranks.long()] + (ranks.frac() * GROUP * (SCORED_STEPS - 10)).long()
        frames = (ends.cpu().numpy()[:, None] + np.arange(20 - powers.shape[1], 20)) % len(logs)
        powers[again] = torch.tensor(powers_of(logs[frames]), device=self.device)
        bands = ((powers @ mixing + noise) / NOISE_FLOOR).log1p() / SPREAD - CENTRE
        logprobs = self.network(bands.view(len(bands), -1, GROUP, BANDS)).float().log_softmax(-1)
        losses, due = -logprobs.masked_fill(~allowed, -torch.inf).logsumexp(-1), ~allowed[..., 0]
        wrong = losses * ~due
        loss: Tensor = (
            (losses * due).sum() / due.sum().clamp(min=1)
            + 2 * wrong.mean()
            + 2 * wrong.amax(1).mean()
        )
        return loss

    def validation_step(self, _: Tensor) -> None:
        """Log the misses, and look for false alarms to learn from until the next validation."""
        curve, wanted = self._curve(), self.settings.false_alarms_per_hour
        misses = [curve.missed[curve.lowest_within(wanted * x)] for x in (1, 2, 4, 8)]
        self.log_dict({"valid_found": 100 - misses[0], "error": np.mean(misses)}, batch_size=1)
        chances = 1 - self._of_stream(self._background[0])[:, 0]
        seconds = np.pad(chances, (0, -len(chances) % 25)).reshape(-1, 25)
        worst = np.resize(np.argsort(-seconds.max(axis=1)), _MISTAKES)
        self.mistakes.copy_(torch.tensor(GROUP * (25 * worst + seconds[worst].argmax(axis=1))))

    def fold(self) -> None:
        """Multiply out the factors of the HRF layers."""
        hrf.fold(self.network)

    def finish(self) -> dict[str, float]:
        """Choose the threshold on the validation part, and then score the test part."""
        self._shown = curve = self._curve()
        chosen = curve.lowest_within(wanted := self.settings.false_alarms_per_hour)
        threshold, hours = float(scores.THRESHOLDS[chosen]), len(self._background[1]) / 360_000
        if hours * wanted < 1:
            warn(
                f"{hours:.2g} hours of background are left for validation, too few to tell "
                f"{wanted:g} false alarms an hour; expect more, or give more background"
            )
        steps = [scores.first_event(x, threshold) for x in self._of_sounds(self._valid)]
        delays = [
            step + 1 - sound.end / GROUP
            for (step, label), sound in zip(steps, self._valid, strict=True)
            if label
        ]
        lengths = [
            [(x.end - x.start) / GROUP for x in self._valid if x.label == label]
            for label in range(len(self._classes))
        ]
        delay, *usual = (max(round(np.median(x or [0])), 0) for x in (delays, *lengths))
        self._fitted = Calibration(threshold, self.settings.network.context, delay, usual)
        figures = {
            "valid_found": 100 - curve.missed[chosen],
            "valid_false_alarms_per_hour": curve.false_alarms[chosen],
            "valid_background_hours": hours,
        }
        if test := self._events_among(self.parts.test):
            labels = [sound.label for sound in test]
            figures["test_found"] = 100 - scores.missed(self._of_sounds(test), labels, threshold)
        self._figures = figures
        return figures | footprint(weights_as_stored(self.network))

    def calibration(self) -> dict[str, Any]:
        """The threshold, and what turns the moment of firing into times."""
        return asdict(self._fitted)

    def classes(self) -> list[str]:
        """The class of no event, and then the events' labels."""
        return self._classes

    def sample_input(self) -> dict[str, Tensor]:
        """Two stretches of the background."""
        steps = 2 * self.settings.network.context + 20
        logs = np.resize(self._background[1], (2 * steps * GROUP, BANDS))
        return {"input": torch.tensor(steps_of(powers_of(logs))).view(2, steps, GROUP, BANDS)}

    def report(self, run: Path, history: Sequence[Mapping[str, float]]) -> None:
        """Print what the threshold gives, and plot what the others would."""
        curve, figures, threshold = self._shown, self._figures, self._fitted.threshold
        point = figures["valid_false_alarms_per_hour"], 100 - figures["valid_found"]
        with publishing(run) as stage:
            plots.operating_curve(
                stage / _PLOT,
                (curve.false_alarms.tolist(), curve.missed.tolist()),
                {f"threshold {threshold:g}": point},
                (
                    f"False alarms an hour, in {figures['valid_background_hours']:.2g} hours",
                    "Missed, %",
                ),
            )
        test = (
            f", and {figures['test_found']:.1f}% of the test's" if "test_found" in figures else ""
        )
        print(
            f"At {point[0]:.2g} false alarms an hour it finds {figures['valid_found']:.1f}% of the "
            f"validation's sounds{test}\nSee {run / _PLOT}",
            file=sys.stderr,
        )

    def _curve(self) -> scores.Curve:
        labels = [sound.label for sound in self._valid]
        return scores.curve(
            self._of_sounds(self._valid), labels, self._of_stream(self._background[1])
        )

    def _of_sounds(self, sounds: Sequence[Sound]) -> Floats:
        """(sounds, steps, classes), each with silence around it."""
        frames = GROUP * (max(len(x.powers) for x in sounds) // GROUP + 1 + TAIL)
        lead = GROUP * self.settings.network.context
        padded = (np.pad(x.powers, ((lead, frames - len(x.powers)), (0, 0))) for x in sounds)
        return np.stack([self._probabilities(powers) for powers in padded])

    def _of_stream(self, logs: Logs) -> Floats:
        """(steps, classes). The stream's end stands in for what came before its start."""
        lead, size, end = (
            GROUP * self.settings.network.context,
            GROUP * _SCAN_STEPS,
            len(logs) // GROUP * GROUP,
        )
        frames = (np.arange(first - lead, min(first + size, end)) for first in range(0, end, size))
        return np.concatenate([self._probabilities(powers_of(logs[x % end])) for x in frames])

    @torch.no_grad()
    def _probabilities(self, powers: Floats) -> Floats:
        bands = torch.tensor(steps_of(powers * _SCORING_GAIN), device=self.device)
        found: Floats = self.network(bands[None])[0].float().softmax(-1).cpu().numpy()
        return found

    def _events_among(self, items: Sequence[labelled.Item]) -> list[Sound]:
        return [sound for sound in sounds_of(items, self._classes) if sound.label]

    def _widen(self, *, preserve: bool) -> None:
        if ratio := self.settings.hrf_ratio:
            hrf.expand(self.network, SECOND_FEED_FORWARD, ratio, preserve=preserve)

    @cached_property
    def _valid(self) -> list[Sound]:
        return self._events_among(self.parts.valid)

    @cached_property
    def _background(self) -> tuple[Logs, Logs]:
        """The part for training, and that for validation."""
        logs = joined_logs(self._files)
        if len(logs) / GROUP * STEP_SECONDS < _LEAST_SECONDS:
            raise OptionError(
                f"the background must last {_LEAST_SECONDS} s at the least; give hours"
            )
        stretches = np.array_split(logs, max(len(logs) // _LONGEST_STRETCH, TUNING_EVERY))
        train, valid = (np.concatenate(part_of(stretches, tuning=x)) for x in (False, True))
        return train, valid
