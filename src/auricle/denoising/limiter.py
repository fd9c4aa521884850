"""Taking noise away can raise a peak. This lowers the few that would then clip."""

import numpy as np

from auricle.base.arrays import Floats

_CEILING = 0.99
_LONGEST_RAMP_SECONDS = 0.006


class Limiter:
    """Turns all channels down smoothly around such a peak, and looks `ahead` samples for that."""

    def __init__(self, rate: int, channels: int, *, bounded: bool) -> None:
        """Unless the output is `bounded` by full scale, it may go as far past it as the input."""
        self._steps = int(rate * _LONGEST_RAMP_SECONDS).bit_length() - 1
        self.ahead: int = 2**self._steps - 1
        self._bounded, self._peak = bounded, 1.0
        self._held: Floats = np.zeros((channels, 0), np.float32)
        self._allowed: Floats = np.ones(self.ahead, np.float32)

    def limit(self, samples: Floats, original: Floats, *, last: bool = False) -> Floats:
        """Both are (channels, n). Returns all but the newest `ahead` samples, unless `last`."""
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
