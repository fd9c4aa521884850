"""What a denoiser is trained to lower: spectral error, audible damage, and lost speech."""

from typing import NamedTuple

import torch
from torch import Tensor

from auricle.lab.tasks.denoiser.perceptual_loss import Disturbance
from auricle.nn.enhancement import power, stft

_COMPRESSION = 0.3


class Losses(NamedTuple):
    """The means over a batch, before they are weighted."""

    spectral: Tensor
    perceptual: Tensor
    lost_speech: Tensor


def losses(
    enhanced: Tensor, speech: Tensor, noisy: Tensor, disturbance: Disturbance, phase_share: float
) -> Losses:
    """The losses of (batch, samples), all on the spectra of the output waveform."""
    with torch.autocast(speech.device.type, enabled=False):
        scale = (200 * (speech.var(1) + 0.1 * noisy.var(1)) + 1e-10).rsqrt()[:, None]
        found, wanted = (stft(x * scale, root=False) for x in (enhanced, speech))
        powers = power(found), power(wanted)
        has_speech = powers[1].mean((1, 2)) > 0.01
        return Losses(
            _spectral_error(found, wanted, *powers, phase_share),
            (disturbance(*powers) * has_speech).mean(),
            (_lost_share(*powers) * has_speech).mean(),
        )


def _lost_share(found_power: Tensor, wanted_power: Tensor) -> Tensor:
    """For each example, the share of the speech's energy that the output lacks, from 0 to 1."""
    missing = ((wanted_power + 1e-8).sqrt() - (found_power + 1e-8).sqrt()).relu()
    return missing.square().sum((1, 2)) / (wanted_power.sum((1, 2)) + 1e-3)


def _spectral_error(
    found: Tensor, wanted: Tensor, found_power: Tensor, wanted_power: Tensor, phase_share: float
) -> Tensor:
    """The squared error of spectra whose magnitudes are compressed: without phase, and with it."""
    logs = [(x + 1e-8).log() for x in (found_power, wanted_power)]
    ours, theirs = ((_COMPRESSION / 2 * x).exp() for x in logs)
    cosine = (found.real * wanted.real + found.imag * wanted.imag) * (
        -0.5 * (logs[0] + logs[1])
    ).exp()
    return ((ours - theirs).square() + 2 * phase_share * ours * theirs * (1 - cosine)).mean()
