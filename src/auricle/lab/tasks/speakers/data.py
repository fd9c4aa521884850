"""Training examples for the speaker network: simulated windows through the runtime's encoder."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import torch
import xxhash
from numpy.random import Generator
from torch import Tensor
from torch.utils.data import Dataset

from auricle.audio.levels import at_standard_level
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats, Ints
from auricle.diarization.slow_head import STEP_SECONDS
from auricle.lab.array_cache import Arrays, cached_arrays
from auricle.lab.augment import gain
from auricle.lab.conversations import Style, Voice, simulate
from auricle.lab.corpora.material import Material
from auricle.lab.tasks.frozen_encoder import open_frozen
from auricle.models.cache import private_folder
from auricle.runtime.encoders import Encoder
from auricle.runtime.workers import Job

NOBODY = -1


@dataclass(frozen=True)
class WindowSettings:
    """How the conversation in each training window is simulated."""

    style: Style
    scattered: float = 0.6
    """The share of windows in which each turn has a room, microphone and noise of its own."""
    short: float = 0.12
    """The share that end early, as the last window of a recording does."""
    voices: tuple[int, ...] = (1, 2, 2, 3, 4, 6, 8, 10, 12, 12)
    speeds: tuple[float, ...] = (0.9, 1.0, 1.1)
    uses: int = 3
    """How often a window is trained on, on average; encoding one costs more than a step on it."""
    recent: int = 4000
    """Windows are used again from among this many of the latest."""


class SpeakerWindows(Dataset[tuple[Tensor, Tensor, int]]):
    """A window's early features (cached on disk as int8), its labels and its number.

    The labels are the classes of up to two voices in each 80 ms, the lower first, or `NOBODY`.
    """

    def __init__(
        self, material: Material, settings: WindowSettings, model: str, seed: int, count: int
    ) -> None:
        self._material, self._settings = material, settings
        self._model, self._seed, self._count = model, seed, count
        self._names, self._shares = list(material.voices), material.shares(10_000, 0.6)
        self.classes = len(self._names) * len(settings.speeds)
        encoder, graph, _ = open_frozen(model)
        self._seconds = encoder.window_seconds
        sounds = xxhash.xxh3_64()
        for clip in chain(*material.voices.values(), material.noises, material.rooms):
            sounds.update(clip.stored.data)
        voices = self._names, self._shares.tolist()
        key = repr((graph, replace(settings, uses=1, recent=1), seed, voices, sounds.digest()))
        self._folder: Path = private_folder(
            f"windows-{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        )

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, draw: int) -> tuple[Tensor, Tensor, int]:
        index, again = divmod(draw, self._settings.uses)
        if again:
            rng = np.random.default_rng([self._seed, draw, 1])
            index = int(rng.integers(max(index - self._settings.recent, 0), index + 1))

        def encode() -> Arrays:
            samples, labels = self.window(np.random.default_rng([self._seed, index]))
            early = self._encoder.run(samples, Job()).early
            scales = np.maximum(np.abs(early).max(axis=0), 1e-9) / 127
            values = np.rint(early / scales).astype(np.int8)
            return {"values": values, "scales": scales, "labels": labels}

        stored = cached_arrays(self._folder / f"{index}.npz", encode)
        features = stored["values"] * stored["scales"]
        return torch.from_numpy(features), torch.from_numpy(stored["labels"]), index

    def window(self, rng: Generator) -> tuple[Floats, Ints]:
        """One simulated window's samples, and its labels of shape (steps of 80 ms, 2)."""
        settings = self._settings
        count = min(rng.choice(settings.voices), len(self._names))
        voices = []
        for index in rng.choice(len(self._names), count, replace=False, p=self._shares):
            speed = rng.integers(len(settings.speeds))
            label, clips = (
                index * len(settings.speeds) + speed,
                self._material.voices[self._names[index]],
            )
            voices.append(Voice(str(label), clips, settings.speeds[speed]))
        seconds = rng.uniform(2, 28) if rng.random() < settings.short else self._seconds
        style = replace(settings.style, scattered=rng.random() < settings.scattered)
        if style.scattered:  # A second noise would give the second voice away.
            style = replace(style, overlap=0.0, interjection=0.0)
        conversation = simulate(rng, voices, seconds, style, self._material)

        times = np.arange(STEP_SECONDS / 2, self._seconds, STEP_SECONDS)
        labels = np.full((len(times), 2), NOBODY)
        for turn in conversation.turns:
            inside = (
                (turn.start <= times) & (times < turn.end) & (labels != int(turn.speaker)).all(1)
            )
            labels[inside, 0] = int(turn.speaker)
            labels.sort(axis=1)
        samples = conversation.samples[: round(self._seconds * SAMPLE_RATE)]
        return at_standard_level(samples) * gain(rng.normal(0, 2)), labels

    @cached_property
    def _encoder(self) -> Encoder:
        """The encoder, opened by the process that uses it, as a session does not survive a fork."""
        return open_frozen(self._model).encoder
