"""NeMo's log-mel features."""

import numpy as np

from auricle.audio.spectra import mel_filters
from auricle.base.arrays import Floats, serial_blas

HOP = 160
"""The samples from one frame to the next."""
_FFT, _WINDOW = 512, 400
_HANN = np.pad(np.hanning(_WINDOW), (_FFT - _WINDOW) // 2).astype(np.float32)
_PREEMPHASIS = 0.97
_POWER_FLOOR, _DEVIATION_FLOOR = 2**-24, 1e-5


def features(samples: Floats, bands: int) -> Floats:
    """(frames, bands) for 16 kHz samples, every 10 ms. Each band has mean 0 and deviation 1."""
    samples = samples.astype(np.float32)
    emphasised = np.concatenate([samples[:1], samples[1:] - _PREEMPHASIS * samples[:-1]])
    padded = np.pad(emphasised, _FFT // 2)
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT)[::HOP][:-1]
    spectrum = np.fft.rfft(frames * _HANN, norm="ortho")  # This form stays in float32.
    with serial_blas():
        mel = _FFT * (spectrum.real**2 + spectrum.imag**2) @ mel_filters(bands, _FFT).T
    level = np.log(mel + _POWER_FLOOR)
    spread = level.std(axis=0, ddof=1) + _DEVIATION_FLOOR
    return np.asarray((level - level.mean(axis=0)) / spread, np.float32)
