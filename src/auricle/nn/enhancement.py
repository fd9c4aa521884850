"""The signal path of mask-based speech enhancement at 16 kHz: spectra, mixing and four targets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

FRAME, HOP, BINS = 512, 256, 257
"""Frames of 32 ms every 16 ms, in samples, and the frequency bins of one."""
_EPSILON = 1e-8


def stft(samples: Tensor, *, root: bool = True) -> Tensor:
    """Turn (..., samples) into complex (..., frames, 257), under a Hann window or its `root`.

    Zeros are added at both ends, so that two frames cover every sample.
    """
    padded = functional.pad(samples, (HOP, HOP + -samples.shape[-1] % HOP))
    window = torch.hann_window(FRAME, dtype=samples.dtype, device=samples.device)
    spectra: Tensor = torch.fft.rfft(
        padded.unfold(-1, FRAME, HOP) * (window.sqrt() if root else window)
    )
    return spectra


def istft(spectra: Tensor, length: int) -> Tensor:
    """Invert `stft` with the square-root window by overlap-add, to (..., length) samples."""
    frames: Tensor = torch.fft.irfft(spectra)
    frames = frames * torch.hann_window(FRAME, dtype=frames.dtype, device=frames.device).sqrt()
    return (frames[..., 1:, :HOP] + frames[..., :-1, HOP:]).flatten(-2)[..., :length]


def power(spectra: Tensor) -> Tensor:
    """The squared magnitude of each complex value."""
    return spectra.real.square() + spectra.imag.square()


def noise_at(speech: Tensor, noise: Tensor, snr: Tensor | float) -> Tensor:
    """Scale each row of `noise`, (..., samples), to lie `snr` dB below its row of `speech`."""
    ratio = speech.square().mean(-1) / (noise.square().mean(-1) + 1e-20)
    scaled: Tensor = noise * (ratio.sqrt() * 10 ** (-snr / 20))[..., None]
    return scaled


@dataclass(frozen=True)
class Target:
    """What a network is trained to give, and how that becomes a spectrum."""

    value: Callable[[Tensor, Tensor], Tensor]
    """Gives the training target from the spectra of the speech and of the noise."""
    activation: Callable[[Tensor], Tensor]
    """The network's last step."""
    estimate: Callable[[Tensor, Tensor], Tensor]
    """Gives the enhanced spectrum from the network's output and the noisy spectrum."""
    outputs: int = BINS
    """The values in one frame of the target."""


def magnitude_target(exponent: float = 0.3) -> Target:
    """The target that is the speech's magnitude to the power `exponent`, with the noisy phase."""
    return Target(partial(_magnitude, exponent), torch.relu, partial(_from_magnitude, exponent))


def _magnitude(exponent: float, speech: Tensor, noise: Tensor) -> Tensor:
    return power(speech).pow(exponent / 2)


def _from_magnitude(exponent: float, output: Tensor, noisy: Tensor) -> Tensor:
    return output.pow(1 / exponent) * noisy.sgn()


def _ratio_mask(speech: Tensor, noise: Tensor) -> Tensor:
    wanted = power(speech)
    return (wanted / (wanted + power(noise) + _EPSILON)).sqrt()


def _complex_mask(speech: Tensor, noise: Tensor) -> Tensor:
    noisy = speech + noise
    return speech * noisy.conj() / (power(noisy) + _EPSILON)


def _phase_sensitive_mask(speech: Tensor, noise: Tensor) -> Tensor:
    return _complex_mask(speech, noise).real.clamp(0, 1)


def _compressed_mask(speech: Tensor, noise: Tensor) -> Tensor:
    """The complex ratio mask, compressed to within +-10: the real parts, then the imaginary."""
    mask = _complex_mask(speech, noise)
    return 10 * torch.tanh(0.05 * torch.cat([mask.real, mask.imag], -1))


def _from_compressed(output: Tensor, noisy: Tensor) -> Tensor:
    mask = 20 * torch.atanh(output.clamp(-9.9, 9.9) / 10)
    return torch.complex(mask[..., :BINS], mask[..., BINS:]) * noisy


TARGETS = {
    "ms": magnitude_target(),
    "irm": Target(_ratio_mask, torch.sigmoid, torch.mul),
    "psm": Target(_phase_sensitive_mask, torch.sigmoid, torch.mul),
    "cirm": Target(_compressed_mask, torch.clone, _from_compressed, 2 * BINS),
}
