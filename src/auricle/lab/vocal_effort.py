"""Raised, high-pitched and whispered voices, made from ordinary speech at 16 kHz."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy import fft
from scipy.signal import ShortTimeFFT, get_window

from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.lab.augment import DIRECT

_TRANSFORM = ShortTimeFFT(get_window("hann", 512), 128, SAMPLE_RATE)
_HERTZ = _TRANSFORM.f
# 1.5 ms, which is shorter than any pitch period, so the envelope holds formants and no harmonics.
_ENVELOPE_SAMPLES = 24
# Of a clip's frames, at least this share is taken to be pause.
_PAUSE_SHARE = 0.15


def raised(rng: Generator, samples: Floats) -> Floats:
    """The speech as from a child or a shout: higher pitch and formants, and a flatter spectrum."""
    return _raised(rng, samples, rng.integers(12, 21) / 10, rng.uniform(1.0, 1.35))


def animated(rng: Generator, samples: Floats) -> Floats:
    """The same person speaking up, as in a lively talk: the pitch rises and the formants stay."""
    return _raised(rng, samples, rng.integers(22, 29) / 20, rng.uniform(1.0, 1.03))


def _raised(rng: Generator, samples: Floats, pitch: float, formants: float) -> Floats:
    """A phase vocoder slows the speech down, and playing it faster then raises the pitch."""
    spectra = _TRANSFORM.stft(samples)
    envelope = _envelope(np.abs(spectra))
    moved = np.minimum(np.arange(len(_HERTZ)) * pitch / formants, len(_HERTZ) - 1).astype(int)
    magnitudes = np.abs(spectra) * np.minimum(envelope[moved] / envelope, 10)
    frames = np.arange(0, spectra.shape[1] - 1, rng.uniform(0.75, 1) / pitch).astype(int)
    advances = np.diff(np.angle(spectra))[:, frames]
    slow = _TRANSFORM.istft(magnitudes[:, frames] * np.exp(1j * advances.cumsum(1)))
    voice = DIRECT.apply(slow.astype(np.float32), pitch)[: len(samples)]
    # Vocal effort moves energy from the first harmonic up to the first and second formant.
    corner = rng.uniform(200, 1200)
    hertz = fft.rfftfreq(len(samples), 1 / SAMPLE_RATE)
    spectrum = fft.rfft(voice, len(samples)) * hertz / np.hypot(hertz, corner)
    return np.asarray(fft.irfft(spectrum, len(samples)), np.float32)


def whispered(rng: Generator, samples: Floats) -> Floats:
    """The speech as a whisper: its formants on noise, with little below the first of them."""
    envelope = _envelope(np.abs(_TRANSFORM.stft(samples)))
    breath = _TRANSFORM.stft(rng.standard_normal(len(samples)))
    low_cut = _HERTZ**2 / (_HERTZ**2 + rng.uniform(400, 1200) ** 2)
    spectra = breath * envelope * low_cut[:, None]
    return np.asarray(_TRANSFORM.istft(spectra, k1=len(samples)), np.float32)


def overdriven(rng: Generator, samples: Floats) -> Floats:
    """The speech clipped up to 12 dB below its peak, as by a recorder set for calm speech."""
    ceiling = np.abs(samples).max() * 10 ** (-rng.uniform(0, 12) / 20)
    return np.asarray(np.clip(samples, -ceiling, ceiling), np.float32)


def without_background(samples: Floats) -> Floats:
    """Take out a steady background by spectral subtraction, so that it is not taught as speech."""
    spectra = _TRANSFORM.stft(samples)
    power = np.abs(spectra) ** 2
    inside = power[:, 4:-6]  # The first and last frames are partly padding.
    totals = inside.sum(0)
    floor = inside[:, totals <= np.quantile(totals, _PAUSE_SHARE)].mean(1, keepdims=True)
    gains = np.clip(1 - 5 * floor / (power + 1e-20), 0, 1)
    return np.asarray(_TRANSFORM.istft(spectra * gains, k1=len(samples)), np.float32)


def _envelope(magnitudes: NDArray[np.float64]) -> NDArray[np.float64]:
    """The cepstrally smoothed spectrum of each frame of (bins, frames)."""
    cepstrum = fft.irfft(np.log(magnitudes + 1e-6), axis=0)
    cepstrum[_ENVELOPE_SAMPLES + 1 : -_ENVELOPE_SAMPLES] = 0
    return np.asarray(np.exp(fft.rfft(cepstrum, axis=0).real))
