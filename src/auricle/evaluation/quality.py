"""Scores of processed speech against the clean speech, both mono at 16 kHz."""

import warnings
from collections.abc import Collection
from dataclasses import asdict

import numpy as np

from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.errors import AudioError, MissingExtraError, OptionError
from auricle.evaluation.composite import composite

METRICS = ("pesq", "estoi", "csig", "cbak", "covl", "si_sdr")
NEED_PESQ = frozenset({"pesq", "csig", "cbak", "covl"})
# In samples. The reference code has room for 50 utterances, and crashes the process on more.
_LONGEST_PESQ = 20 * SAMPLE_RATE


def scores(
    clean: Floats, processed: Floats, metrics: Collection[str] = METRICS
) -> dict[str, float]:
    """Score processed speech by each of the `metrics`. `NEED_PESQ` need the `pesq` extra."""
    metrics = [metrics] if isinstance(metrics, str) else list(metrics)
    clean, processed = _checked(clean, processed)
    if unknown := set(metrics).difference(METRICS):
        raise OptionError(f"unknown metric {min(unknown)}; choose from {', '.join(METRICS)}")
    found = {}
    if NEED_PESQ.intersection(metrics):
        found["pesq"] = pesq(clean, processed)
    if (NEED_PESQ - {"pesq"}).intersection(metrics):
        found |= asdict(composite(clean, processed, found["pesq"]))
    if "estoi" in metrics:
        found["estoi"] = estoi(clean, processed)
    if "si_sdr" in metrics:
        found["si_sdr"] = si_sdr(clean, processed)
    return {name: found[name] for name in metrics}


def pesq(clean: Floats, processed: Floats) -> float:
    """Wide-band PESQ (ITU-T P.862.2). Past 20 s, the mean over equal pieces that hold speech."""
    try:
        import pesq as reference
    except ModuleNotFoundError as error:
        raise MissingExtraError("pesq", error.name) from error
    clean, processed = _checked(clean, processed)
    count, values = -(-len(clean) // _LONGEST_PESQ), []
    for wanted, found in zip(*(np.array_split(x, count) for x in (clean, processed)), strict=True):
        if wanted.any() and not found.any():
            raise AudioError("PESQ cannot score a processed signal that is all zeros")
        try:
            values += [reference.pesq(SAMPLE_RATE, wanted, found, "wb")] if wanted.any() else []
        except reference.NoUtterancesError:
            continue
    if not values:
        raise AudioError("PESQ finds no speech in the clean signal")
    return float(np.mean(values))


def estoi(clean: Floats, processed: Floats) -> float:
    """Extended short-time objective intelligibility (Jensen and Taal 2016), up to 1."""
    try:
        from pystoi import stoi
    except ModuleNotFoundError as error:
        raise MissingExtraError("evaluate", error.name) from error
    clean, processed = _checked(clean, processed)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("error", "Not enough STFT frames")
            return float(stoi(clean, processed, SAMPLE_RATE, extended=True))
    except RuntimeWarning as error:
        raise AudioError("ESTOI needs at least 0.4 s of speech") from error


def si_sdr(clean: Floats, processed: Floats) -> float:
    """Scale-invariant signal-to-distortion ratio in dB (Le Roux et al. 2019), without the means."""
    clean, processed = _checked(clean, processed)
    if not np.ptp(processed):
        raise AudioError("SI-SDR cannot score a processed signal that is silent")
    wanted, found = (x - x.mean(dtype=np.float64) for x in (clean, processed))
    target = wanted * (wanted @ found) / (wanted @ wanted + 1e-20)
    return float(10 * np.log10((target @ target + 1e-20) / (np.sum((found - target) ** 2) + 1e-20)))


def _checked(clean: Floats, processed: Floats) -> tuple[Floats, Floats]:
    """Both signals as floats. Raises `AudioError` for a pair that cannot be scored."""
    clean, processed = _as_floats(clean), _as_floats(processed)
    if clean.ndim != 1 or clean.shape != processed.shape:
        raise AudioError(
            f"signals must be mono and equally long, not {clean.shape} and {processed.shape}"
        )
    if len(clean) < SAMPLE_RATE // 4 or not np.isfinite([clean, processed]).all():
        raise AudioError("signals must be finite and at least 0.25 s long")
    if not np.ptp(clean):
        raise AudioError("the clean signal is silent: there is no speech to compare with")
    return clean, processed


def _as_floats(samples: Floats) -> Floats:
    """The samples as floats. Integers are scaled to -1 to 1, so that two signals share a scale."""
    array = np.asarray(samples)
    if array.dtype.kind == "f":
        return array
    if array.dtype not in (np.int16, np.int32):
        raise AudioError(f"samples must be floats, int16 or int32, not {array.dtype}")
    return np.asarray(array / 2.0 ** (8 * array.itemsize - 1), np.float32)
