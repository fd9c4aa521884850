"""Drawing stretches of a given length from clips."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from auricle.base.arrays import Floats
from auricle.lab.corpora.clips import Clip


class Pool:
    """Clips that are drawn at random, in proportion to their weights."""

    def __init__(self, clips: Sequence[Clip], weights: Sequence[float]) -> None:
        self._clips, self._ends = clips, np.cumsum(weights) / np.sum(weights)

    def stretch(self, rng: Generator, length: int, overhang: int | None = None) -> Floats:
        """`length` samples from a random place in one clip, which is looped if it is short.

        With `overhang`, it is padded with silence instead, and the stretch may reach that many
        samples past either end.
        """
        clip = self._clips[min(self._ends.searchsorted(rng.random()), len(self._clips) - 1)]
        spare = len(clip.stored) - length
        if overhang is None:
            start = int(rng.integers(max(spare, 0) + 1))
            return np.resize(clip.samples(start, start + length), length)
        start = int(rng.integers(min(spare, 0) - overhang, max(spare, 0) + overhang + 1))
        samples = np.zeros(length, np.float32)
        part = clip.samples(max(start, 0), max(start + length, 0))
        samples[max(-start, 0) :][: len(part)] = part
        return samples
