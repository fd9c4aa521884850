"""A peak limiter. Taking noise away can raise a peak, and this lowers the few that would clip."""

import numpy as np

from auricle.base.arrays import Floats

# The share of full scale that a new peak may reach.
_CEILING = 0.99
# The ramp is also the look-ahead, which adds to the latency of live denoising.
_LONGEST_RAMP_SECONDS = 0.006


class Limiter:
    """Turns all channels down smoothly around a peak that would clip, looking `ahead` samples."""

    def __init__(self, rate: int, channels: int, *, bounded: bool) -> None:
        """Unless the output is `bounded` by full scale, it may go as far past it as the input."""
        self._steps = int(rate * _LONGEST_RAMP_SECONDS).bit_length() - 1
        self.ahead: int = 2**self._steps - 1
        self._bounded, self._peak = bounded, 1.0
        self._held: Floats = np.zeros((channels, 0), np.float32)
        self._allowed: Floats = np.ones(self.ahead, np.float32)

    def limit(self, samples: Floats, original: Floats, *, last: bool = False) -> Floats:
        """Limit the next (channels, n) cleaned `samples`, given the `original` ones at those times.

        Returns all but the newest `ahead` samples, or with `last`, all.
        """
        before = np.abs(original).max(axis=0)
        if self._bounded:
            ceiling = before.clip(_CEILING, 1)
        else:
            peaks = np.maximum.accumulate(np.maximum(before, self._peak))
            self._peak = float(peaks.max(initial=self._peak))
            ceiling = np.maximum(before, _CEILING * peaks)
        allowed = ceiling / np.maximum(np.abs(samples).max(axis=0), ceiling)
        allowed = np.concatenate([self._allowed, allowed, np.ones(self.ahead * last, np.float32)])
        samples = np.concatenate([self._held, samples], axis=1)
        ready = max(len(allowed) - 2 * self.ahead, 0)
        self._held, self._allowed = samples[:, ready:], allowed[ready:]
        if not ready or allowed.min() == 1:
            return samples[:, :ready]
        # A running minimum, then a running mean as long: smooth, and nowhere above what is allowed.
        for step in range(self._steps):
            allowed = np.minimum(allowed[2**step :], allowed[: -(2**step)])
        for step in range(self._steps):
            allowed = (allowed[2**step :] + allowed[: -(2**step)]) / 2
        return np.asarray(samples[:, :ready] * allowed)
