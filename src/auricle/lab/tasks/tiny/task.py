"""Training a tiny classifier: wide with HRF, on augmented clips, and folded for export."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor
from torch.utils.data import Dataset

from auricle.base.arrays import Floats
from auricle.classification.c_tiny import footprint
from auricle.classification.features import band_powers, grouped, log_bands
from auricle.classification.pieces import power_pieces, power_weight
from auricle.lab.batching import padded
from auricle.lab.corpora.labelled import Item, clips_of
from auricle.lab.export import weights_as_stored
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Workspace
from auricle.lab.tasks.classifier import (
    ClassifierTask,
    Predictions,
)
from auricle.lab.tasks.tiny.data import AugmentedBands, TinySettings
from auricle.lab.tasks.tiny.network import SECOND_FEED_FORWARD, TinyNetwork
from auricle.nn import hrf


class TinyTask(ClassifierTask):
    """Training the tiny classifier on band powers that are held in memory."""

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
        """A new network for this many classes, without HRF's factors."""
        return TinyNetwork(self.settings.network, classes)

    def start_from(self, graph: Path) -> None:
        """Take an exported model's weights, and widen it without changing its output."""
        super().start_from(graph)
        self._widen(preserve=True)

    def training_examples(self) -> Dataset[Any]:
        """The training clips, with augmented copies that are made now."""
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
        return AugmentedBands(
            versions, self.labels(self.parts.train), self.settings, self.recipe.seed
        )

    @staticmethod
    def collate(examples: list[Any]) -> list[Tensor]:
        """The padded features, their padding mask and the labels."""
        clips, labels = zip(*examples, strict=True)
        return [*padded(clips), torch.tensor(labels)]

    def predictions(self, name: str, items: Sequence[Item]) -> Predictions:
        """The logits as the runtime gives them: a weighted mean over each clip's pieces."""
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
        return Predictions(sums[:, :-1] / sums[:, -1:], torch.tensor(self.labels(items)))

    def sample_input(self) -> dict[str, Tensor]:
        """The features of two training clips, cut or repeated to 24 steps."""
        clips = [np.resize(grouped(x), (24, *grouped(x).shape[1:])) for x in self._recorded[:2]]
        return {"input": padded(clips)[0]}

    def fold(self) -> None:
        """Multiply out the factors of the HRF layers."""
        hrf.fold(self.network)

    def finish(self) -> dict[str, float]:
        """Calibrate and score, and add what the model needs on a microcontroller."""
        return super().finish() | footprint(weights_as_stored(self.network))

    def _widen(self, *, preserve: bool) -> None:
        if self.settings.hrf_ratio:
            hrf.expand(
                self.network, SECOND_FEED_FORWARD, self.settings.hrf_ratio, preserve=preserve
            )

    @cached_property
    def _recorded(self) -> list[Floats]:
        return [band_powers(clip.samples()) for clip in clips_of(self.parts.train)]
