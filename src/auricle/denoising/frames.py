"""The short-time Fourier transform of a stream, and its inverse, at the stream's own rate.

Frames last 32 ms at every rate, so the first 257 bins always reach 8 kHz. Nothing is resampled.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from auricle.base.arrays import Floats

Spectra = NDArray[np.complex64]
"""Complex spectra, shaped (channels, frames, bins)."""

_HOP_SECONDS = 0.016


class Frames:
    """A streaming STFT with square-root Hann windows that overlap by half, and no delay."""

    def __init__(self, rate: int, channels: int) -> None:
        self.hop = hop = _quick_size(rate * _HOP_SECONDS)
        self._window = np.sin(np.pi * np.arange(2 * hop) / (2 * hop)).astype(np.float32)
        self._unread: Floats = np.zeros((channels, hop), np.float32)
        self._overlap: Floats | None = None

    def analyse(self, samples: Floats, *, last: bool = False) -> Spectra:
        """Take (channels, n) more samples, and return the spectra of the frames that they complete.

        With `last`, the stream is padded so that every sample is in two frames.
        """
        hop, samples = self.hop, np.concatenate([self._unread, samples], axis=1)
        if last:
            samples = np.pad(samples, ((0, 0), (0, hop + -samples.shape[1] % hop)))
        count = samples.shape[1] // hop - 1
        self._unread = samples[:, count * hop :]
        if not count:
            return np.zeros((len(samples), 0, hop + 1), np.complex64)
        frames = sliding_window_view(samples, 2 * hop, axis=1)[:, ::hop]
        return np.asarray(np.fft.rfft(frames * self._window, norm="ortho"), np.complex64)

    def synthesise(self, spectra: Spectra) -> Floats:
        """Overlap-add the next spectra, and return the (channels, n) samples that they complete."""
        frames = np.fft.irfft(spectra, norm="ortho") * self._window
        firsts, seconds = frames[..., : self.hop], frames[..., self.hop :]
        if self._overlap is None:
            firsts = firsts[:, 1:]  # It lies before the first sample.
        else:
            seconds = np.concatenate([self._overlap, seconds], axis=1)
        if seconds.size:
            self._overlap = seconds[:, -1:]
        return np.asarray((firsts + seconds[:, :-1]).reshape(len(frames), -1), np.float32)


def _quick_size(wanted: float) -> int:
    """The nearest size within 1% that has small factors only, for a quick transform."""
    near = sorted(
        range(int(0.99 * wanted) + 1, int(1.01 * wanted) + 1), key=lambda n: abs(n - wanted)
    )
    return next((size for size in near if (2 * 3 * 5 * 7 * 11) ** 14 % size == 0), round(wanted))
