"""Log-mel spectrograms, in frames of 25 ms that start 10 ms apart."""

from functools import cache

import numpy as np

from auricle.base.arrays import Floats, serial_blas

SAMPLE_RATE = 16_000
"""The rate in Hz at which every model but the denoiser takes its input."""
_FFT, _HOP = 400, 160
_HANN = np.hanning(_FFT + 1)[:-1].astype(np.float32)


@cache
def mel_filters(bands: int, size: int = _FFT) -> Floats:
    """Slaney's triangular filters of equal area, (bands, bins): linear to 1 kHz, then log."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(SAMPLE_RATE / 2000) / log_step, bands + 2)
    edges = np.where(mels < 15, mels * 200 / 3, 1000 * np.exp((mels - 15) * log_step))[:, None]
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre))
    return np.asarray(np.maximum(triangles, 0) * 2 / (high - low), np.float32)


def log_mel(samples: Floats, bands: int, length: int) -> Floats:
    """The (bands, frames) log-mel spectrogram of 16 kHz samples, padded to `length` samples.

    It keeps the top 80 dB of the power, in units of 40 dB.
    """
    padded = np.pad(samples.astype(np.float32), (0, length - len(samples)))
    padded = np.pad(padded, _FFT // 2, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, _FFT)[::_HOP][:-1]
    spectrum = np.fft.rfft(frames * _HANN, norm="ortho")  # This form stays in float32.
    with serial_blas():
        mel = _FFT * mel_filters(bands) @ (spectrum.real**2 + spectrum.imag**2).T
    level = np.log10(np.maximum(mel, 1e-10))
    return np.asarray((np.maximum(level, level.max() - 8) + 4) / 4, np.float32)
