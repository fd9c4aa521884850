"""Denoising block by block. Whole files take the same path."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auricle.audio.blocks import MAX_CHANNELS, RATES
from auricle.audio.recording import as_floats, check_finite, checked_array
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.denoising.frames import Frames, Spectra
from auricle.denoising.limiter import Limiter
from auricle.denoising.network import BINS, GainNetwork
from auricle.errors import AudioError, OptionError
from auricle.options import check_range, check_strength

# The band above 8 kHz follows 4.5 to 7.5 kHz; nearer to 8, many recordings hold nothing.
_GUIDE = slice(144, 240)


class NoiseFilter:
    """Denoises one stream of (samples, channels) with one model, each channel on its own."""

    def __init__(
        self,
        network: GainNetwork,
        rate: int,
        channels: int,
        strength: float = 1.0,
        *,
        bounded: bool = False,
    ) -> None:
        self._network, self._strength = network, np.float32(check_strength(strength))
        self._frames = Frames(rate, channels)
        self._limiter = Limiter(rate, channels, bounded=bounded)
        self._state = network.first_state(channels)
        self._spectra: Spectra = np.zeros((channels, 0, self._frames.hop + 1), np.complex64)
        self._original: Floats = np.zeros((channels, 0), np.float32)
        self.delay = 2 * self._frames.hop - 1 + self._limiter.ahead
        """The most samples that are held back, besides those that the model looks ahead."""

    def run(self, blocks: Iterable[Floats]) -> Iterator[Floats]:
        """Denoise a whole stream, and yield its cleaned (samples, channels) as they get ready."""
        for block in blocks:
            if len(ready := self.push(block)):
                yield ready
        if len(ready := self.finish()):
            yield ready

    def push(self, block: Floats) -> Floats:
        """Take the next (samples, channels), and return the cleaned ones that are ready."""
        return self._advance(block.T, last=False)

    def finish(self) -> Floats:
        """End the stream, and return the cleaned (samples, channels) that were held back."""
        return self._advance(self._original[:, :0], last=True)

    def _advance(self, samples: Floats, *, last: bool) -> Floats:
        self._original = np.concatenate([self._original, samples], axis=1)
        spectra = self._frames.analyse(samples, last=last)
        if not spectra.size:
            return samples[:, :0].T
        gains, self._state = self._network.step(_magnitudes(spectra), self._state)
        spectra = np.concatenate([self._spectra, spectra], axis=1)
        if last:
            rest = self._network.drain(self._state, spectra.shape[1] - gains.shape[1])
            gains = np.concatenate([gains, rest], axis=1)
        spectra, self._spectra = np.split(spectra, [gains.shape[1]], axis=1)
        gains = _for_all_bins(1 - self._strength * (1 - gains), spectra)
        cleaned = self._frames.synthesise(spectra * gains)[:, : self._original.shape[1]]
        original, self._original = np.split(self._original, [cleaned.shape[1]], axis=1)
        return self._limiter.limit(cleaned, original, last=last).T


class StreamingDenoiser:
    """Live denoising with the causal model. Blocks may have any size.

    What `process` and `flush` return, joined, is as long as the input, lines up with it, and is
    what `denoise(..., causal=True)` gives for the whole.
    """

    def __init__(
        self,
        sample_rate: int = SAMPLE_RATE,
        channels: int = 1,
        *,
        strength: float = 1.0,
        model: str | os.PathLike[str] | None = None,
        threads: int = 1,
    ) -> None:
        if sample_rate not in RATES:
            raise OptionError(f"sample_rate must be {RATES[0]} to {RATES[-1]}, not {sample_rate!r}")
        self._rate, self._channels = (
            int(sample_rate),
            check_range("channels", channels, MAX_CHANNELS),
        )
        self._network = GainNetwork(model, threads, causal=True)
        self._strength, self._flat = strength, channels == 1
        self.reset()

    @property
    def latency(self) -> float:
        """The algorithmic delay in seconds: the longest that a sample waits for later ones."""
        return self._filter.delay / self._rate

    def process(self, block: NDArray[Any]) -> Floats:
        """Take (samples,) or (samples, channels); return the float32 samples that are ready."""
        block = np.asarray(block)
        samples = as_floats(checked_array(block, self._rate))
        if samples.shape[1] != self._channels:
            raise AudioError(f"array: has {samples.shape[1]} channels, not {self._channels}")
        check_finite(samples, "array")
        self._flat = block.ndim == 1
        return self._shaped(self._filter.push(samples))

    def flush(self) -> Floats:
        """End the stream and return what was held back. The next block starts a new stream."""
        rest = self._filter.finish()
        self.reset()
        return self._shaped(rest)

    def reset(self) -> None:
        """Drop what is held back, and start a new stream."""
        self._filter = NoiseFilter(self._network, self._rate, self._channels, self._strength)

    def _shaped(self, samples: Floats) -> Floats:
        return np.ascontiguousarray(samples[:, 0] if self._flat else samples)


def _magnitudes(spectra: Spectra) -> Floats:
    """The (channels, frames, 257) magnitudes up to 8 kHz, with zeros where the rate is too low."""
    magnitudes = np.zeros((*spectra.shape[:2], BINS), np.float32)
    magnitudes[..., : spectra.shape[2]] = np.abs(spectra[..., :BINS])
    return magnitudes


def _for_all_bins(gains: Floats, spectra: Spectra) -> Floats:
    """Extend the gains to all bins. Those above 8 kHz get what the energy just below them got."""
    if spectra.shape[2] <= BINS:
        return gains[..., : spectra.shape[2]]
    power = np.abs(spectra[..., _GUIDE]) ** 2 + np.float32(1e-30)
    kept = (power * gains[..., _GUIDE] ** 2).sum(-1, keepdims=True) / power.sum(-1, keepdims=True)
    above = np.repeat(np.sqrt(kept), spectra.shape[2] - _GUIDE.stop, axis=-1)
    return np.concatenate([gains[..., : _GUIDE.stop], above], axis=-1)
