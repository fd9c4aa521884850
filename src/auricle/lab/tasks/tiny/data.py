"""The tiny classifier's settings, and its training examples: augmented band powers."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from scipy.signal import lfilter
from torch.utils.data import Dataset

from auricle.base.arrays import Floats
from auricle.classification.features import BANDS, grouped
from auricle.classification.pieces import PIECE_FRAMES
from auricle.lab.tasks.classifier import (
    ClassifierSettings,
    balanced_shares,
)
from auricle.lab.tasks.tiny.network import TinyConfig

_KNOTS, _LOUD_SHARE = 6, 0.03


@dataclass(frozen=True)
class TinySettings(ClassifierSettings):
    """The `[settings]` of a tiny classifier's recipe."""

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


class AugmentedBands(Dataset[tuple[Floats, int]]):
    """Batches of (features, class) with balanced classes, varied anew at each draw.

    `versions` holds each clip's band powers as recorded, and then those of its augmented copies.
    """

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
        settings = self._settings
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
        mixing = band_mixing(rng, settings.warp, settings.colour)
        return grouped(powers.take(times, 0, mode="clip") @ mixing)


def band_mixing(rng: Generator, warp: float, colour: float) -> Floats:
    """A (26, 26) matrix that stretches the bands and equalises them, with these spreads."""
    bands = np.arange(BANDS)
    places = np.minimum(bands * np.exp(rng.normal(0, warp)), BANDS - 1)
    decibels = np.interp(bands, np.linspace(0, BANDS - 1, _KNOTS), rng.normal(0, colour, _KNOTS))
    mixing = np.maximum(1 - np.abs(places - bands[:, None]), 0) * 10 ** (decibels / 10)
    return np.asarray(mixing, np.float32)


def _hushed(rng: Generator, powers: Floats) -> Floats:
    """Lower the background and the echo, or a model takes any clean recording for a loud voice."""
    floor = np.sort(powers, axis=0)[: len(powers) // 5 + 1].mean(axis=0)
    echo = lfilter([0, 0, 0, rng.uniform(0, 0.06)], [1, -0.8], powers, axis=0)
    gains = powers / (powers + rng.uniform(2, 6) * floor + echo + 1e-30)
    hushed: Floats = (powers * gains ** rng.uniform(1, 5)).astype(np.float32)
    return hushed
