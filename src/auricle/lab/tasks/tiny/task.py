"""Training a tiny classifier: wide with HRF, on augmented clips, and folded for export."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from rich.console import Console
from rich.progress import track
from scipy.signal import lfilter
from torch import Tensor
from torch.utils.data import Dataset

from auricle.base.arrays import Floats
from auricle.classification.c_export import footprint
from auricle.classification.features import BANDS, band_powers, grouped, log_bands
from auricle.classification.pieces import PIECE_FRAMES, power_pieces, power_weight
from auricle.lab.batching import padded
from auricle.lab.corpora.labelled import Item, clips_of
from auricle.lab.export import weights_as_stored
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Workspace
from auricle.lab.tasks.classifier import (
    Answers,
    ClassifierSettings,
    ClassifierTask,
    balanced_shares,
)
from auricle.lab.tasks.tiny.network import SECOND_FEED_FORWARD, TinyConfig, TinyNetwork
from auricle.nn import hrf

_KNOTS, _LOUD_SHARE = 6, 0.03


@dataclass(frozen=True)
class TinySettings(ClassifierSettings):
    network: TinyConfig = field(default_factory=TinyConfig)
    speech_only: bool = False
    """A clip without speech gets no label. The C export has no voice detector, and ignores this."""
    hrf_ratio: NonNegativeInt = 8
    """0 trains the plain network."""
    copies: NonNegativeInt = 3
    """Augmented copies of each clip. They are made once and held in memory."""
    as_recorded: NonNegativeFloat = 0.4
    """The share of draws that take the clip and not a copy."""
    frames: PositiveInt = PIECE_FRAMES
    """Of a longer clip, a random stretch of this many frames of 10 ms is trained on."""
    hushed: NonNegativeFloat = 0.4
    """The share of draws that lose their background."""
    trimmed: NonNegativeFloat = 0.5
    """The share of draws that lose the quiet at both ends."""
    colour: NonNegativeFloat = 5.0
    warp: NonNegativeFloat = 0.04
    tempo: NonNegativeFloat = 0.08
    """At each draw, the spreads of an equaliser in dB and of stretching the bands and the time."""


class TinyTask(ClassifierTask):
    network: TinyNetwork
    settings: TinySettings

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__(recipe, workspace, recipe.settings_as(TinySettings))
        self._pieces: dict[str, list[tuple[Floats, float, int]]] = {}
        self.network = self.make_network(len(self.classes()))
        some = self._recorded[:: len(self._recorded) // 500 + 1]
        deviation, mean = torch.std_mean(
            torch.tensor(np.concatenate([log_bands(x) for x in some])), 0
        )
        self.network.mean.copy_(mean)
        self.network.deviation.copy_(deviation + 0.01)
        self._widen(preserve=False)

    def make_network(self, classes: int) -> TinyNetwork:
        return TinyNetwork(self.settings.network, classes)

    def start_from(self, graph: Path) -> None:
        super().start_from(graph)
        self._widen(preserve=True)

    def training_examples(self) -> Dataset[Any]:
        rng, material, versions = np.random.default_rng(self.recipe.seed), self.material(), []
        clips = track(
            clips_of(self.parts.train), "Augmenting", console=Console(stderr=True), transient=True
        )
        for clip, recorded in zip(clips, self._recorded, strict=True):
            copies = (
                self.settings.augmentation.apply(rng, clip, material)
                for _ in range(self.settings.copies)
            )
            versions.append([recorded, *map(band_powers, copies)])
        return _Draws(versions, self.labels(self.parts.train), self.settings, self.recipe.seed)

    @staticmethod
    def collate(examples: list[Any]) -> list[Tensor]:
        clips, labels = zip(*examples, strict=True)
        return [*padded(clips), torch.tensor(labels)]

    def answers(self, name: str, items: Sequence[Item]) -> Answers:
        """As the runtime gives them: a weighted mean over each clip's pieces."""
        if name not in self._pieces:
            pieces = [
                (grouped(powers), power_weight(powers) + 1e-20, number)
                for number, clip in enumerate(clips_of(items))
                for powers in power_pieces([clip.samples()])
            ]
            self._pieces[name] = sorted(pieces, key=lambda piece: len(piece[0]))
        bands, weights, numbers = zip(*self._pieces[name], strict=True)
        batches = (padded(bands[start : start + 64]) for start in range(0, len(bands), 64))
        logits = torch.cat(
            [self.network(*(x.to(self.device) for x in batch)).cpu() for batch in batches]
        )
        weighted = torch.tensor(weights)[:, None] * torch.cat(
            [logits, torch.ones(len(logits), 1)], 1
        )
        sums = torch.zeros(len(items), weighted.shape[1]).index_add(
            0, torch.tensor(numbers), weighted
        )
        return Answers(sums[:, :-1] / sums[:, -1:], torch.tensor(self.labels(items)))

    def sample_input(self) -> dict[str, Tensor]:
        clips = [np.resize(grouped(x), (24, *grouped(x).shape[1:])) for x in self._recorded[:2]]
        return {"input": padded(clips)[0]}

    def fold(self) -> None:
        hrf.fold(self.network)

    def finish(self) -> dict[str, float]:
        return super().finish() | footprint(weights_as_stored(self.network))

    def _widen(self, *, preserve: bool) -> None:
        if self.settings.hrf_ratio:
            hrf.expand(
                self.network, SECOND_FEED_FORWARD, self.settings.hrf_ratio, preserve=preserve
            )

    @cached_property
    def _recorded(self) -> list[Floats]:
        return [band_powers(clip.samples()) for clip in clips_of(self.parts.train)]


class _Draws(Dataset[tuple[Floats, int]]):
    """Each clip's band powers as recorded, and then those of its copies."""

    def __init__(
        self, versions: list[list[Floats]], labels: list[int], settings: TinySettings, seed: int
    ) -> None:
        self._versions, self._labels, self._settings, self._seed = versions, labels, settings, seed
        self._ends = balanced_shares(labels).cumsum()[:-1]

    def __getitems__(self, numbers: list[int]) -> list[tuple[Floats, int]]:
        rng = np.random.default_rng([self._seed, numbers[0]])
        clips = self._ends.searchsorted(rng.random(len(numbers)))
        return [(self._varied(rng, self._versions[clip]), self._labels[clip]) for clip in clips]

    def _varied(self, rng: Generator, versions: list[Floats]) -> Floats:
        settings, bands = self._settings, np.arange(BANDS)
        recorded = len(versions) == 1 or rng.random() < settings.as_recorded
        powers = versions[0 if recorded else rng.integers(1, len(versions))]
        if rng.random() < settings.hushed:
            powers = _hushed(rng, powers)
        if rng.random() < settings.trimmed:
            totals = powers.sum(axis=1)
            loud = np.flatnonzero(totals >= _LOUD_SHARE * totals.max())
            powers = powers[max(loud[0] - rng.integers(15), 0) : loud[-1] + rng.integers(1, 20)]
        times = np.arange(0, len(powers), np.exp(rng.normal(0, settings.tempo))).astype(int)
        times = times[rng.integers(max(len(times) - settings.frames, 0) + 1) :][: settings.frames]
        places = np.minimum(bands * np.exp(rng.normal(0, settings.warp)), BANDS - 1)
        decibels = np.interp(
            bands, np.linspace(0, BANDS - 1, _KNOTS), rng.normal(0, settings.colour, _KNOTS)
        )
        mixing = np.maximum(1 - np.abs(places - bands[:, None]), 0) * 10 ** (decibels / 10)
        return grouped(powers.take(times, 0, mode="clip") @ mixing.astype(np.float32))


def _hushed(rng: Generator, powers: Floats) -> Floats:
    """As from a quieter and drier room, or a model takes any clean recording for a loud voice."""
    floor = np.sort(powers, axis=0)[: len(powers) // 5 + 1].mean(axis=0)
    echo = lfilter([0, 0, 0, rng.uniform(0, 0.06)], [1, -0.8], powers, axis=0)
    gains = powers / (powers + rng.uniform(2, 6) * floor + echo + 1e-30)
    hushed: Floats = (powers * gains ** rng.uniform(1, 5)).astype(np.float32)
    return hushed
