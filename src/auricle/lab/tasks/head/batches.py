"""A head's batches, in which ordinary talk keeps it from learning its corpus's room and words."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor
from torch.utils.data import Dataset

from auricle.errors import OptionError
from auricle.lab.tasks.classifier import balanced_shares
from auricle.lab.tasks.head.data import PACKED, TALK, Examples


@dataclass(frozen=True)
class Talk:
    """Ordinary speech from many people and places, all taken to be of one class."""

    label: str
    speech: Path
    tuning_speakers: Path
    moved: NonNegativeFloat = 0.35
    """The share of a batch that is moved into the talk: to a stretch of it is added how a clip
    differs from its speaker's mean for `label`. So other words, voices and rooms come with every
    class, and are no sign of `label`."""
    share: NonNegativeFloat = 0.17
    """The share that is talk from packed windows as it is, as most of a transcript is such."""


class HeadBatches(Dataset[Tensor]):
    """Whole batches of summaries and labels, with balanced classes.

    `usual` is the number of the class that ordinary talk has.
    """

    def __init__(self, examples: Examples, talk: Talk | None, usual: int, seed: int) -> None:
        self._summaries, self._labels, self._speakers, self._modes = map(torch.from_numpy, examples)
        self._talk, self._usual, self._seed = talk, usual, seed
        self._clips = np.flatnonzero(examples.labels != TALK)
        self._ends = balanced_shares(examples.labels[self._clips].tolist()).cumsum()[:-1]
        self._stretches = np.flatnonzero(examples.labels == TALK)
        self._packed = self._stretches[examples.modes[self._stretches] == PACKED]
        if talk and not len(self._packed):
            raise OptionError("recipe: settings: talk needs at least one packed pass")
        self._means = self._usual_means() if talk else torch.empty(0)

    def __getitems__(self, numbers: list[int]) -> list[Tensor]:
        rng, count = np.random.default_rng([self._seed, numbers[0]]), len(numbers)
        drawn = torch.from_numpy(self._clips[self._ends.searchsorted(rng.random(count))])
        summaries, labels = self._at(drawn), self._labels[drawn]
        if self._talk:
            moved = drawn[: round(self._talk.moved * count)]
            talk = self._at(torch.from_numpy(rng.choice(self._stretches, len(moved))))
            summaries[: len(moved)] += talk - self._means[self._modes[moved], self._speakers[moved]]
            plain = slice(len(moved), len(moved) + round(self._talk.share * count))
            summaries[plain] = self._at(
                torch.from_numpy(rng.choice(self._packed, len(drawn[plain])))
            )
            labels[plain] = self._usual
        return [summaries, labels]

    def _at(self, numbers: Tensor) -> Tensor:
        return self._summaries.index_select(0, numbers).float()

    def _usual_means(self) -> Tensor:
        """The mean summary of the talk's class by mode and speaker, or else over all speakers."""
        means = torch.zeros(PACKED + 1, int(self._speakers.max()) + 1, *self._summaries.shape[1:])
        for mode, speaker in np.ndindex(*means.shape[:2]):
            usual = (self._labels == self._usual) & (self._modes == mode)
            own = usual & (self._speakers == speaker)
            means[mode, speaker] = self._summaries[own if own.any() else usual].float().mean(0)
        return means.nan_to_num()
