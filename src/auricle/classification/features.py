"""The front end of the tiny models: 26 log-mel bands every 10 ms.

The C export repeats these steps, and a test holds the two together.
"""

import numpy as np

from auricle.audio.spectra import mel_filters
from auricle.base.arrays import Floats, serial_blas

BANDS, FRAME, HOP, FFT, GROUP = 26, 400, 160, 512, 4
"""Mel bands; samples in a frame, between frames and in the FFT; and frames in a model's step."""
PATCH_BANDS, PATCH_STRIDE = 6, 2
"""The mel bands that a model's first filters span, and the step from one patch to the next."""
PATCHES = (BANDS - PATCH_BANDS) // PATCH_STRIDE + 1
FLOOR = 1e-7
"""Band powers count as no less than this share of the level, so that all silence is alike."""
WINDOW = np.hamming(FRAME).astype(np.float32)


def band_powers(samples: Floats) -> Floats:
    """The (frames, 26) mel band powers of 16 kHz samples, in frames of 25 ms every 10 ms.

    Only whole frames count, but a clip of less than one is filled up with silence.
    """
    samples = np.pad(np.asarray(samples, np.float32), (0, max(FRAME - len(samples), 0)))
    frames = np.lib.stride_tricks.sliding_window_view(samples, FRAME)[::HOP]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * WINDOW
    spectra = np.fft.rfft(frames, FFT, norm="ortho")
    with serial_blas():
        powers: Floats = (spectra.real**2 + spectra.imag**2) @ mel_filters(BANDS, FFT).T
    return powers


def log_bands(powers: Floats) -> Floats:
    """The natural log of (frames, 26) band powers, relative to the power of the loud frames.

    So the result is the same at any gain.
    """
    totals = powers.sum(axis=1, dtype=np.float64)
    level = max(np.square(totals).sum() / max(totals.sum(), 1e-30), 1e-30)
    logs: Floats = np.log(powers / np.float32(level) + np.float32(FLOOR))
    return logs


def grouped(powers: Floats) -> Floats:
    """Turn band powers into a tiny model's input: (steps of 40 ms, 4, 26), padded with silence."""
    return log_bands(np.pad(powers, [(0, -len(powers) % GROUP), (0, 0)])).reshape(-1, GROUP, BANDS)


def with_deltas(logs: Floats) -> Floats:
    """Append deltas and delta-deltas to log bands: (frames, 78), for `auricle.nn.classifiers`."""
    slopes = _deltas(logs)
    return np.concatenate([logs, slopes, _deltas(slopes)], axis=1)


def _deltas(values: Floats) -> Floats:
    """The slope over five frames, with the first and the last repeated."""
    x = values[np.clip(np.arange(-2, len(values) + 2), 0, len(values) - 1)]
    slopes: Floats = (x[3:-1] - x[1:-3] + 2 * (x[4:] - x[:-4])) / 10
    return slopes
