"""What the denoiser reads: each band's level against the recording's level and its own."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from auricle.lab.tasks.denoiser.timeline import Timeline
from auricle.nn.enhancement import BINS

BANDS, FEATURES = 128, 3
# Up to 2 kHz, where harmonics stand apart, each bin is a band of its own.
_OWN_BANDS = 64
_SMOOTHING, _WINDOW = 4, 64
_SILENCE = 1e-9
# Above any log power, so that its distance from here is positive and an absent frame's is least.
_CEILING = 100.0


class BandLevels(nn.Module):
    """Magnitudes (batch, time, 257) in, (batch, time, bands, 3) out; their scale does not matter.

    The three are a band's log power less the loudness, less the band's floor, and less its mean.
    Each is taken over the second before the frame and, unless causal, over the second after it.
    """

    to_bands: Tensor
    to_bins: Tensor

    def __init__(self, *, causal: bool) -> None:
        super().__init__()
        self._causal = causal
        wide = np.geomspace(_OWN_BANDS, BINS - 1, BANDS - _OWN_BANDS)
        centres = [*range(_OWN_BANDS), *wide]
        shares = torch.tensor(np.array([np.interp(range(BINS), centres, x) for x in np.eye(BANDS)]))
        self.register_buffer("to_bins", shares.float(), persistent=False)
        self.register_buffer("to_bands", (shares.T / shares.sum(1)).float(), persistent=False)

    def forward(self, magnitudes: Tensor, time: Timeline) -> Tensor:
        """The three features of each band, clipped to ±6, and zero in digital silence."""
        power = magnitudes.square() @ self.to_bands
        loudness = power[..., 4:].sqrt().mean(-1, keepdim=True)
        power = power + 1e-6 * loudness.square()
        audible = (loudness > _SILENCE).to(
            power.dtype
        )  # Digital silence tells nothing of the noise.

        soon, ahead = (0, 0) if self._causal else (1, _WINDOW - 1)
        smooth = _over(time.with_context(power, _SMOOTHING - 1 - soon, soon), _SMOOTHING, torch.add)
        power, loudness, audible = (time.delay(x, soon) for x in (power, loudness, audible))
        level, smooth = ((x + _SILENCE**2).log() for x in (power, smooth))
        parts = torch.cat([_CEILING - smooth, level, loudness, audible], -1) * audible
        parts = time.with_context(parts, _WINDOW - 1, ahead)
        depth = _over(parts[..., :BANDS], _WINDOW, torch.maximum)
        sums = _over(parts[..., BANDS:], _WINDOW, torch.add)
        if ahead:
            # The higher of the two floors is the right one where the noise starts or stops.
            depth = torch.minimum(depth[:, :-ahead], depth[:, ahead:])
            sums = sums[:, :-ahead] + sums[:, ahead:]
        means = sums[..., :-1] / sums[..., -1:].clamp(min=1)
        level, audible = time.delay(level, ahead), time.delay(audible, ahead)
        features = [
            0.25 * (level - 2 * (means[..., -1:] + _SILENCE).log()).clamp(min=-14) + 0.6,
            0.25 * (level - (_CEILING - depth)) - 0.2,
            0.4 * (level - means[..., :-1]),
        ]
        return torch.stack(features, -1).clamp(-6, 6) * audible[..., None]


def _over(x: Tensor, frames: int, join: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Join each run of `frames` frames, a power of two, by doubling."""
    for step in range(frames.bit_length() - 1):
        x = join(x[:, 2**step :], x[:, : -(2**step)])
    return x
