"""The timbre network's settings, and its training examples: pairs of crops of one voice."""

from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.random import Generator
from pydantic import PositiveInt
from torch import Tensor
from torch.utils.data import Dataset

from auricle.audio.activity import FRAME
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.diarization.embedders import BANDS, timbre_features
from auricle.lab import augment, vocal_effort
from auricle.lab.conversations import Style, recorded
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.material import Material, Sources
from auricle.lab.tasks.timbre.network import TimbreNetworkConfig


@dataclass(frozen=True)
class TimbreSettings:
    """The `[settings]` of a timbre network's recipe."""

    sources: Sources
    style: Style
    network: TimbreNetworkConfig = field(default_factory=TimbreNetworkConfig)
    seconds: tuple[float, ...] = (2.0, 1.2, 2.0, 2.8)
    """The batches take these lengths in turn."""
    speeds: tuple[float, ...] = (0.88, 1.0, 1.12)
    ripple: float = 1.5
    """The spread in dB of a second, finer equaliser, as the resonances of a cheap microphone."""
    company: PositiveInt = 1
    """So many voices in a row come from one corpus, and go through the same two channels."""
    animated: float = 0.0
    """The probability that a crop is raised in pitch and effort."""
    margin: float = 0.15
    scale: float = 24.0
    memory_half_life: float = 400
    tuning_pairs: int = 400


class CropPairs(Dataset[tuple[Tensor, int]]):
    """Examples of two crops, (2, frames, 80) log-mel, and their class: a voice at one speed.

    The two go through different channels, which they share with the others of their company. So
    the channel neither tells people apart nor keeps one together.
    """

    def __init__(
        self, material: Material, settings: TimbreSettings, seed: int, count: int, batch: int
    ) -> None:
        self._material, self._settings = material, settings
        self._seed, self._count, self._batch = seed, count, batch
        self._voices, self._shares = list(material.voices.values()), material.shares(6000, 0.7)
        corpora = [name.partition("/")[0] for name in material.voices]
        self._corpora = np.unique(corpora, return_inverse=True)[1]
        self.classes = len(self._voices) * len(settings.speeds)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        rng, settings = np.random.default_rng([self._seed, index]), self._settings
        company = np.random.default_rng([self._seed, index // settings.company, 1])
        corpus = company.choice(self._corpora, p=self._shares)
        shares = self._shares * (self._corpora == corpus)
        voice = int(rng.choice(len(self._voices), p=shares / shares.sum()))
        speed = int(rng.integers(len(settings.speeds)))
        length = round(settings.seconds[index // self._batch % len(settings.seconds)] * SAMPLE_RATE)
        crops = [
            self._crop(rng, channel, self._voices[voice], length, settings.speeds[speed])
            for channel in company.spawn(2)
        ]
        return torch.from_numpy(np.stack(crops)), voice * len(settings.speeds) + speed

    def _crop(
        self, rng: Generator, channel: Generator, clips: list[Clip], length: int, speed: float
    ) -> Floats:
        """`rng` draws what is said, and `channel` how it is recorded."""
        ripple = augment.mel_ripple(channel, BANDS, self._settings.ripple)
        parts, wanted = [], int(length * speed) // FRAME + 1
        while wanted:
            clip = clips[rng.integers(len(clips))]
            spoken = clip.spoken(rng, wanted)
            parts.append(clip.stored.reshape(-1, FRAME)[spoken].reshape(-1))
            wanted -= len(spoken)
        samples = np.concatenate(parts).astype(np.float32)
        if rng.random() < self._settings.animated:
            samples = vocal_effort.animated(rng, samples)
        samples = recorded(channel, samples, self._settings.style, self._material, speed)
        return timbre_features(samples[:length]) + ripple
