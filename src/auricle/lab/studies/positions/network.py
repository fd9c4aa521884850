"""The paper's Transformer between a front end and a head that let it learn much in minutes.

Both see one frame at a time, so attention is still the only way from one frame to another.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.lab.tasks.denoiser.losses import losses
from auricle.lab.tasks.denoiser.perceptual_loss import Disturbance
from auricle.nn.enhancement import BINS, istft, power, stft
from auricle.nn.enhancer import Enhancer, EnhancerSize
from auricle.nn.positions import Positions

_GROUPS, _CHANNELS = 16, 32
_GROUP_BINS = (BINS - 1) // _GROUPS
# As the shipped denoiser's first stage weights them.
_SPECTRAL_WEIGHT, _PERCEPTUAL_WEIGHT, _PHASE_SHARE = 30.0, 1.5, 0.3


class StrongEnhancer(Enhancer):
    """It reads log magnitudes in groups of bins, and learns a mask by the product's loss."""

    def __init__(self, positions: str | Positions, size: EnhancerSize) -> None:
        # These come first, so that under one seed all position schemes share them.
        stem, gather = (
            nn.Linear(2 * _GROUP_BINS, _CHANNELS),
            nn.Linear(_GROUPS * _CHANNELS, size.width),
        )
        scatter = nn.Linear(size.width, _GROUPS * _CHANNELS)
        head = nn.Sequential(
            nn.Linear(_CHANNELS, 2 * _CHANNELS),
            nn.ReLU(),
            nn.Linear(2 * _CHANNELS, 2 * _GROUP_BINS),
        )
        super().__init__(positions, "irm", size)
        self.input = nn.Sequential(_Groups(stem), nn.Flatten(2), gather)
        self.output, self.head, self.disturbance = scatter, head, Disturbance()

    def forward(self, magnitudes: Tensor) -> Tensor:
        """Turn (batch, frames, 257) magnitudes into gains of the same shape."""
        local = self.input[0](magnitudes)
        x = self.positions.embed(self.input[1:](local))
        for number, layer in enumerate(self.layers):
            x = layer(x, self.positions, number)
        parts = self.head(local + self.output(x).view_as(local)).chunk(2, -1)
        offset, slope = (functional.pad(part.flatten(2), (1, 0)) for part in parts)
        # Each bin's own level enters again, so that peaks and valleys within a group can differ.
        return torch.sigmoid(offset + (2 + slope) * _levels(magnitudes))

    def loss(self, speech: Tensor, noise: Tensor) -> Tensor:
        """The error of compressed spectra and the audible damage, for (batch, samples)."""
        spectra = stft(noisy := speech + noise)
        enhanced = istft(spectra * self(power(spectra).sqrt()), speech.shape[-1])
        found = losses(enhanced, speech, noisy, self.disturbance, _PHASE_SHARE)
        return _SPECTRAL_WEIGHT * found.spectral + _PERCEPTUAL_WEIGHT * found.perceptual


class _Groups(nn.Module):
    """(batch, frames, groups, channels): each group reads its bins and half of each neighbour's."""

    def __init__(self, stem: nn.Linear) -> None:
        super().__init__()
        self.stem, self.codes = stem, nn.Parameter(torch.zeros(1, _GROUPS, _CHANNELS))

    def forward(self, magnitudes: Tensor) -> Tensor:
        padded = functional.pad(_levels(magnitudes)[..., 1:], (_GROUP_BINS // 2,) * 2)
        return torch.relu(self.stem(padded.unfold(-1, 2 * _GROUP_BINS, _GROUP_BINS)) + self.codes)


def _levels(magnitudes: Tensor) -> Tensor:
    """Log magnitudes, about -2 to 2 for speech whose peak is at full scale."""
    return 0.4 * (magnitudes + 2e-3).log() + 0.2
