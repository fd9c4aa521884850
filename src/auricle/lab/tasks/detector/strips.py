"""A detector's training examples: a few seconds in which sounds come, or only background."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat
from scipy.signal import lfilter
from torch.utils.data import Dataset

from auricle.base.arrays import Bools, Floats
from auricle.classification.features import BANDS, GROUP
from auricle.lab.tasks.classifier import balanced_shares
from auricle.lab.tasks.detector.network import DetectorConfig
from auricle.lab.tasks.detector.sounds import Logs, Sound, powers_of
from auricle.lab.tasks.tiny.data import band_mixing

SCORED_STEPS = 60
# In frames after a sound's end: when its class is due, and until when it may still be given.
_DUE, _ALLOWED_UNTIL = (32, 52), 68
_GAP_FRAMES = (48, 140)


@dataclass(frozen=True)
class DetectorSettings:
    """The `[settings]` of a detector's recipe."""

    network: DetectorConfig = field(default_factory=DetectorConfig)
    false_alarms_per_hour: PositiveFloat = 1.0
    """The threshold is the lowest that gives no more on the validation background."""
    hrf_ratio: NonNegativeInt = 8
    background: NonNegativeFloat = 0.2
    mistaken: NonNegativeFloat = 0.2
    """The shares of examples from anywhere in the background, and from where it has fired."""
    colour: NonNegativeFloat = 5.0
    warp: NonNegativeFloat = 0.05
    tempo: NonNegativeFloat = 0.12
    """The spreads of an equaliser in dB, and of stretching the bands and the time."""
    gains: tuple[float, float] = (-35, 0)
    snrs: tuple[float, float] = (3, 40)
    """In dB: of a sound's peak against full scale, and of the sound against added noise."""


class Strip(NamedTuple):
    """The network is to hear `powers @ mixing + noise`, and give one of the `allowed` classes."""

    powers: Floats
    mixing: Floats
    noise: Floats
    allowed: Bools
    """(scored steps, classes)."""
    mistake: float
    """From 0 to 1, which of the network's false alarms takes the place of `powers`; or -1."""


class Strips(Dataset[Strip]):
    """Examples that are made anew at each draw, with balanced classes."""

    def __init__(
        self,
        sounds: Sequence[Sound],
        around: tuple[Logs, Logs],
        settings: DetectorSettings,
        seed: int,
    ) -> None:
        self._sounds, (self._background, self._noise) = sounds, around
        self._settings, self._seed = settings, seed
        self._ends = balanced_shares([sound.label for sound in sounds]).cumsum()[:-1]
        self._classes = 1 + max(sound.label for sound in sounds)
        self._frames = GROUP * (settings.network.context + SCORED_STEPS)

    def __getitems__(self, numbers: list[int]) -> list[Strip]:
        rng = np.random.default_rng([self._seed, numbers[0]])
        return [self._strip(rng) for _ in numbers]

    def _strip(self, rng: Generator) -> Strip:
        settings, kind, mistake = self._settings, rng.random(), -1.0
        allowed = np.zeros((self._frames, self._classes), bool)
        allowed[:, 0] = True
        if kind < settings.background + settings.mistaken:
            powers = self._stretch(rng, self._background, self._frames)
            mistake = rng.random() if kind < settings.mistaken else mistake
        else:
            powers = self._laid_out(rng, allowed)
        if rng.random() < 0.4:  # A room's echo.
            decay = 10 ** (-0.06 / rng.uniform(0.15, 0.8))
            echo = lfilter(
                [0, 0, 10 ** rng.uniform(-1.3, 0.2) * (1 - decay)], [1, -decay], powers, 0
            )
            powers = (powers + echo).astype(np.float32)
        mixing = band_mixing(rng, settings.warp, settings.colour) * _ratio(rng, settings.gains)
        level = np.quantile(powers @ mixing.sum(axis=1), 0.9)
        noise = self._some_noise(rng) * level / _ratio(rng, settings.snrs)
        scored = allowed[GROUP - 1 :: GROUP][-SCORED_STEPS:]
        return Strip(powers, mixing, noise.astype(np.float32), scored, mistake)

    def _laid_out(self, rng: Generator, allowed: Bools) -> Floats:
        """Sounds one after another, with pauses. Marks what is to be said of them in `allowed`."""
        powers, frames = np.zeros((self._frames, BANDS), np.float32), np.arange(self._frames)
        end = int(rng.integers(-80, 40))
        if rng.random() < 0.15:  # Talk that stops before the first sound.
            end = int(rng.integers(40, 200))
            powers[:end] = self._stretch(rng, self._background, end)
        while (start := end + int(rng.integers(*_GAP_FRAMES))) < self._frames:
            sound, speed = self._sound(rng), np.exp(rng.normal(0, self._settings.tempo))
            places = np.rint(sound.start + (frames - start) * speed).astype(int)
            margin = rng.integers(5, 40)
            kept = (places >= max(sound.start - margin, 0)) & (
                places < min(sound.end + margin, len(sound.powers))
            )
            powers[kept] += sound.powers[places[kept]] * _ratio(rng, (-6, 0))
            end = start + round((sound.end - sound.start) / speed)
            if sound.label:
                allowed[(frames >= start + 10) & (frames < end + _ALLOWED_UNTIL), sound.label] = (
                    True
                )
                # One that began before the strip cannot be known.
                allowed[(frames >= end + _DUE[0]) & (frames < end + _DUE[1]), 0] = start < 0
        return powers

    def _sound(self, rng: Generator) -> Sound:
        """Mostly a clip. But not all that stands alone is an event, so some are made up."""
        sound, kind = self._sounds[int(self._ends.searchsorted(rng.random()))], rng.random()
        if kind < 0.12:
            length = int(rng.integers(20, 90))
            fade = np.minimum(np.hanning(length) * 6, 1).astype(np.float32)[:, None] ** 2
            return Sound(self._stretch(rng, self._background, length) * fade, 0, 0, length)
        return sound

    def _some_noise(self, rng: Generator) -> Floats:
        """(frames, 26) with a mean power of 1, or none."""
        if (kind := rng.random()) < 0.15:
            return np.zeros((self._frames, BANDS), np.float32)
        if kind < 0.6 and len(self._noise):
            noise = self._stretch(rng, self._noise, self._frames)
        else:  # Steady, with a slope. A wider band holds more bins, and so varies less.
            bins = np.linspace(2, 12, BANDS, dtype=np.float32)
            slope = 10 ** np.linspace(0, rng.uniform(-3, 0.5), BANDS, dtype=np.float32)
            noise = (
                np.exp(rng.standard_normal((self._frames, BANDS), np.float32) / bins**0.5) * slope
            )
        scaled: Floats = noise / noise.sum(axis=1).mean()
        return scaled

    def _stretch(self, rng: Generator, logs: Logs, frames: int) -> Floats:
        times = rng.integers(len(logs)) + np.arange(frames) * np.exp(
            rng.normal(0, self._settings.tempo)
        )
        return powers_of(logs[times.astype(int) % len(logs)])


def _ratio(rng: Generator, decibels: tuple[float, float]) -> float:
    return float(10 ** (rng.uniform(*decibels) / 10))
