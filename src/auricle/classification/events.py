"""From a stream's band powers to a detector's input, and from its probabilities to events.

detector.c repeats these steps, and a test holds the two together.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np

from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.classification.features import BANDS, GROUP, HOP
from auricle.errors import ModelError
from auricle.models.cards import Card

DETECTOR, OTHER = "detector", "other"
"""The task in a detector's card, and its first class, which is no event."""
STEP_SECONDS = GROUP * HOP / SAMPLE_RATE
NOISE_FLOOR, SPREAD, CENTRE = 1e-10, 4.0, 1.5
"""The band power of about three steps of a 16-bit sample, and what brings its logarithms near 0."""
SMOOTHING, PAUSE, TAIL = 5, 18, 18
"""In steps: how many are averaged, how many follow an event unheard, and the silence at the end."""


@dataclass(frozen=True)
class Event:
    """A sound that a detector knows. Its times, in seconds, are estimates from when it was sure."""

    label: str
    start: float
    end: float
    probability: float


@dataclass(frozen=True)
class Calibration:
    """What training fitted for a detector, as its card holds it."""

    threshold: float
    context: int
    """The earlier steps that the network reads for each step."""
    delay: int
    """The usual steps from a sound's end to its event."""
    lengths: list[int]
    """The usual steps of each class's sound."""

    @classmethod
    def of(cls, card: Card) -> Self:
        """Raises `ModelError` if the card lacks a part of it."""
        with suppress(TypeError):
            found = cls(**card.calibration)
            steps = [found.context, found.delay, *found.lengths]
            is_whole = len(found.lengths) == len(card.classes) > 1 and 0 < found.threshold <= 1
            if is_whole and all(isinstance(x, int) and 0 <= x <= 1000 for x in steps):
                return found
        raise ModelError("the detector's card has a damaged calibration")


def steps_of(powers: Floats) -> Floats:
    """Turn (frames, 26) band powers into a detector's (steps, 4, 26) input. Frames must fill it."""
    logs: Floats = np.log1p(powers / np.float32(NOISE_FLOOR)) / SPREAD - CENTRE
    return logs.reshape(-1, GROUP, BANDS)


class Trigger:
    """Smooths one stream's probabilities, and fires at the threshold unless it has just fired."""

    def __init__(self, threshold: float, classes: int) -> None:
        self._threshold, self._recent = threshold, np.zeros((SMOOTHING - 1, classes), np.float32)
        self._steps = self._deaf_until = 0

    def fired(self, probabilities: Floats) -> list[tuple[int, int, float]]:
        """The step, class and probability of each event in the next (steps, classes)."""
        rows, count = np.concatenate([self._recent, probabilities]), len(probabilities)
        smooth = np.mean([rows[n : n + count, 1:] for n in range(SMOOTHING)], axis=0)
        found = []
        for row in np.flatnonzero(smooth.max(axis=1) >= self._threshold).tolist():
            if (step := self._steps + row) >= self._deaf_until:
                found.append((step, int(smooth[row].argmax()) + 1, float(smooth[row].max())))
                self._deaf_until = step + 1 + PAUSE
        self._recent, self._steps = rows[count:], self._steps + count
        return found
