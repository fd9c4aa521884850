"""A differentiable measure of audible damage to speech, after the model behind PESQ.

It follows the published outline (Rix et al. 2001; as a loss, Martin-Donas et al. 2018): Bark
bands, Zwicker's loudness, a masked difference, and extra weight on what was added. The bands and
the threshold of hearing come from formulas, not from the ITU's tables, so it is not PESQ.
"""

import numpy as np
import torch
from torch import Tensor, nn

from auricle.audio.spectra import SAMPLE_RATE

_BANDS, _BINS = 49, 257
_THRESHOLD_HERTZ = (10, 30, 60, 125, 250, 400, 550, 1000, 1600, 3000, 8000)
_THRESHOLD_DB = (77, 64, 49, 31, 13, 3, -1, -6, -6, -3, -3)
# The mean power of a frame between 325 and 3,250 Hz once speech is at its listening level.
_LISTENING_POWER = 1e7 * 512 * 192 / 2 * 6.9e-6
_SYLLABLE_FRAMES = 20


class Disturbance(nn.Module):
    """The audible damage to each example of a batch, in points of PESQ."""

    bands: Tensor
    widths: Tensor
    threshold: Tensor
    exponent: Tensor

    def __init__(self) -> None:
        super().__init__()
        hertz = np.linspace(0, SAMPLE_RATE / 2, _BINS)
        step = hertz[1]
        barks = 13 * np.arctan(0.00076 * hertz) + 3.5 * np.arctan((hertz / 7500) ** 2)
        ideal = barks[-1] * (0.7 * (x := np.linspace(0, 1, _BANDS + 1)) + 0.3 * x**2)
        members = np.unique(ideal[1:-1].searchsorted(barks), return_inverse=True)[1]
        belongs = (members[:, None] == np.arange(1, members.max() + 1)).astype(float)
        widths = np.gradient(barks) @ belongs
        centres, bark_centres = (values @ belongs / belongs.sum(0) for values in (hertz, barks))
        # Wide-band listening: 9 dB louder, through a high-pass at 100 Hz.
        response = 7.94 * hertz**4 / (hertz**4 + 100.0**4)
        decibels = np.interp(np.log(centres), np.log(_THRESHOLD_HERTZ), _THRESHOLD_DB)
        for name, values in {
            "bands": belongs * response[:, None] * step / widths,
            "widths": widths,
            "threshold": 10 ** (decibels / 10),
            "exponent": 0.23 * np.clip(6 / (bark_centres + 2), 1, 2) ** 0.15,
        }.items():
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)

    def forward(self, estimate: Tensor, clean: Tensor) -> Tensor:
        """The loss, (batch,), from two power spectra of shape (batch, time, 257)."""
        degraded, reference = (self._at_listening_level(power) for power in (estimate, clean))
        audible = self._audible(reference)
        # Listeners forgive slow changes of gain.
        ratio = (audible + 5e3) / (self._audible(degraded) + 5e3)
        ratio = 0.8 * ratio + 0.2 * torch.cat([ratio[:, :1], ratio[:, :-1]], 1)
        degraded = degraded * ratio.clamp(3e-4, 5)

        loud, expected = self._loudness(degraded), self._loudness(reference)
        noticed = ((loud - expected).abs() - 0.25 * torch.minimum(loud, expected)).relu()
        noticed = noticed * self.widths
        excess = ((degraded + 50) / (reference + 50)).clamp(max=8.0) ** 1.2
        added = (noticed * excess * (excess - 2.5).clamp(0, 1)).sum(-1)
        changed = (noticed.square().sum(-1) * self.widths.sum() + 1e-8).sqrt()
        soft = ((audible[..., 0] + 1e5) / 1e7) ** -0.04
        return 0.1 * _over_time(changed * soft) + 0.0309 * _over_time(added * soft)

    def _at_listening_level(self, power: Tensor) -> Tensor:
        level = power[..., 11:104].sum(-1, keepdim=True).mean(1, keepdim=True)
        return power @ self.bands * (_LISTENING_POWER / (level + 1e-10))

    def _audible(self, density: Tensor) -> Tensor:
        return (density * (density > self.threshold)).sum(-1, keepdim=True)

    def _loudness(self, density: Tensor) -> Tensor:
        rise = (self.exponent * (0.5 + 0.5 * density / self.threshold).log()).exp() - 1
        loudness: Tensor = 0.1866 * (2 * self.threshold) ** self.exponent * rise.relu()
        return loudness


def _over_time(frames: Tensor) -> Tensor:
    """Pool (batch, time) to (batch,), so that the worst moments of each syllable count most."""
    frames = 45 * torch.tanh(frames / 45) + 1e-3
    size = min(_SYLLABLE_FRAMES, frames.shape[1])
    syllables = frames.unfold(1, size, max(size // 2, 1)).pow(6).mean(-1).pow(1 / 6)
    return syllables.square().mean(-1).sqrt()
