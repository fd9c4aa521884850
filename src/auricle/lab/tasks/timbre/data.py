"""The timbre network's settings, and its training examples: pairs of crops of one voice."""

from dataclasses import dataclass, field

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from auricle.audio.activity import FRAME
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.diarization.embedders import timbre_features
from auricle.lab import augment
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
    margin: float = 0.15
    scale: float = 24.0
    memory_half_life: float = 400
    tuning_pairs: int = 400


class CropPairs(Dataset[tuple[Tensor, int]]):
    """Examples of two crops, (2, frames, 80) log-mel, and their class: a voice at one speed."""

    def __init__(
        self, material: Material, settings: TimbreSettings, seed: int, count: int, batch: int
    ) -> None:
        self._material, self._settings = material, settings
        self._seed, self._count, self._batch = seed, count, batch
        self._voices, self._shares = list(material.voices.values()), material.shares(6000, 0.7)
        self.classes = len(self._voices) * len(settings.speeds)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        rng, settings = np.random.default_rng([self._seed, index]), self._settings
        voice = int(rng.choice(len(self._voices), p=self._shares))
        speed = int(rng.integers(len(settings.speeds)))
        length = round(settings.seconds[index // self._batch % len(settings.seconds)] * SAMPLE_RATE)
        crops = [self._crop(rng, self._voices[voice], length, settings.speeds[speed]) for _ in "ab"]
        return torch.from_numpy(np.stack(crops)), voice * len(settings.speeds) + speed

    def _crop(self, rng: Generator, clips: list[Clip], length: int, speed: float) -> Floats:
        parts, wanted = [], int(length * speed) // FRAME + 1
        while wanted:
            clip = clips[rng.integers(len(clips))]
            spoken = clip.spoken(rng, wanted)
            parts.append(clip.stored.reshape(-1, FRAME)[spoken].reshape(-1))
            wanted -= len(spoken)
        samples = np.concatenate(parts).astype(np.float32)
        samples = recorded(rng, samples, self._settings.style, self._material, speed)[:length]
        features = timbre_features(samples)
        return features + augment.mel_ripple(rng, features.shape[1], self._settings.ripple)
