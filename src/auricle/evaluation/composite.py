"""Hu and Loizou's composite measures of speech quality (2008), and their parts, at 16 kHz."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats

# Frames of 30 ms every 7.5 ms and the size of their FFT, in samples, and the order of their LPC.
_FRAME, _HOP, _FFT, _ORDER = 480, 120, 1024, 16
_TINY = np.finfo(np.float64).eps
# The widths of the 25 critical bands, in Hz.
_BANDWIDTHS = np.array(
    [
        *[70] * 7,
        *(77.3724, 86.0056, 95.3398, 105.411, 116.256, 127.914, 140.423, 153.823, 168.154),
        *(183.457, 199.776, 217.153, 235.631, 255.255, 276.072, 298.126, 321.465, 346.136),
    ]
)


@dataclass(frozen=True)
class Composite:
    """Predicted opinion scores from 1 to 5."""

    csig: float
    """Distortion of the speech."""
    cbak: float
    """Intrusiveness of the background."""
    covl: float
    """Overall quality."""


def composite(clean: Floats, processed: Floats, pesq: float) -> Composite:
    """CSIG, CBAK and COVL of two equally long signals, given their wide-band `pesq`."""
    llr, wss = log_likelihood_ratio(clean, processed), weighted_slope(clean, processed)
    scores = (
        3.093 - 1.029 * llr + 0.603 * pesq - 0.009 * wss,
        1.634 + 0.478 * pesq - 0.007 * wss + 0.063 * segmental_snr(clean, processed),
        1.594 + 0.805 * pesq - 0.512 * llr - 0.007 * wss,
    )
    return Composite(*np.clip(scores, 1, 5).tolist())


def segmental_snr(clean: Floats, processed: Floats) -> float:
    """The mean signal-to-noise ratio of the frames in dB, each held within -10 and 35."""
    signal, error = (np.square(_frames(part)).sum(1) for part in (clean, clean - processed))
    return float(np.clip(10 * np.log10(signal / (error + _TINY) + _TINY), -10, 35).mean())


def log_likelihood_ratio(clean: Floats, processed: Floats) -> float:
    """LLR: how much worse the processed signal's linear predictor fits the clean one."""
    wanted, found = (_autocorrelation(_frames(part)) for part in (clean, processed))
    lags = np.arange(_ORDER + 1)
    toeplitz = wanted[:, np.abs(lags[:, None] - lags)]
    own, other = (
        np.einsum("fi,fij,fj->f", predictor, toeplitz, predictor)
        for predictor in (_predictor(wanted), _predictor(found))
    )
    return _mean_of_lowest(np.log(np.maximum(other / own, _TINY)))


def weighted_slope(clean: Floats, processed: Floats) -> float:
    """WSS: Klatt's weighted distance between the slopes of two critical-band spectra."""
    wanted, found = _band_levels(clean), _band_levels(processed)
    weights = _slope_weights(wanted) + _slope_weights(found)
    errors = np.square(np.diff(wanted) - np.diff(found))
    return _mean_of_lowest((weights * errors).sum(1) / weights.sum(1))


def _frames(samples: Floats) -> Floats:
    """(frames, 480): Hann-windowed frames in float64."""
    window = np.hanning(_FRAME + 2)[1:-1]
    return sliding_window_view(samples.astype(np.float64) + _TINY, _FRAME)[::_HOP][:-1] * window


def _autocorrelation(frames: Floats) -> Floats:
    lags = [np.vecdot(frames[:, lag:], frames[:, : _FRAME - lag]) for lag in range(_ORDER + 1)]
    correlation = np.stack(lags, axis=1)
    correlation[:, 0] *= 1 + 1e-12  # A frame of silence would have no predictor.
    return correlation


def _predictor(correlation: Floats) -> Floats:
    """(frames, 17): the coefficients of each frame's prediction-error filter."""
    lags = np.arange(_ORDER)
    solved = np.linalg.solve(correlation[:, np.abs(lags[:, None] - lags)], correlation[:, 1:, None])
    return np.pad(-solved[..., 0], ((0, 0), (1, 0)), constant_values=1)


@cache
def _filters() -> Floats:
    """(bins, bands): the Gaussian filter of each critical band."""
    per_bin = SAMPLE_RATE / _FFT
    centres = np.floor((50 + np.cumsum(_BANDWIDTHS) - _BANDWIDTHS) / per_bin)
    distances = (np.arange(_FFT // 2)[:, None] - centres) / (_BANDWIDTHS / per_bin)
    filters = 70 / _BANDWIDTHS * np.exp(-11 * distances**2)
    return np.where(filters > np.exp(-30 / 4.606), filters, 0)


def _band_levels(samples: Floats) -> Floats:
    """(frames, bands): the power in each critical band, in dB."""
    power = np.abs(np.fft.rfft(_frames(samples), _FFT)[:, :-1]) ** 2
    return np.asarray(10 * np.log10(np.maximum(power @ _filters(), 1e-10)))


def _slope_weights(levels: Floats) -> Floats:
    """Weigh each band's slope by how near its level is to the highest peak and the nearest one."""
    rising, bands = np.diff(levels) > 0, np.arange(levels.shape[1] - 1)
    left = np.maximum.accumulate(np.where(rising, bands, -1), axis=1) + 1
    # On a rising slope the original takes the band before the peak; scores compare only so.
    right = np.minimum.accumulate(np.where(rising, len(bands), bands)[:, ::-1], axis=1)[:, ::-1] - 1
    peaks, own = np.take_along_axis(levels, np.where(rising, right, left), 1), levels[:, :-1]
    return np.asarray(20 / (20 + levels.max(1, keepdims=True) - own) / (1 + peaks - own))


def _mean_of_lowest(values: Floats) -> float:
    """The mean of the lowest 95% of the frames' values."""
    return float(np.sort(values)[: round(0.95 * len(values))].mean())
