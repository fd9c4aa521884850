"""The product's denoiser: small convolutions over bands, around a LearnLin Transformer."""

from dataclasses import dataclass

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from auricle.errors import OptionError
from auricle.lab.tasks.denoiser.band_levels import BANDS, FEATURES, BandLevels
from auricle.lab.tasks.denoiser.timeline import Streaming, Timeline, reach
from auricle.nn.attention import SelfAttention
from auricle.nn.enhancement import BINS
from auricle.nn.positions import LearnLin, Positions

SECOND_FEED_FORWARD = "*.contract"
"""The layers that HRF widens: the paper's FFN2."""


@dataclass(frozen=True)
class DenoiserConfig:
    """The denoiser's size. `blocks_before` and `blocks_after` lie around the Transformer."""

    causal: bool = False
    span: PositiveInt = 80
    """Frames of 16 ms that attention sees on each side."""
    width: PositiveInt = 128
    heads: PositiveInt = 4
    layers: PositiveInt = 3
    feed_forward: PositiveInt = 256
    groups: PositiveInt = 16
    """The bands are cut into this many groups, which share the convolutions' weights."""
    channels: PositiveInt = 48
    blocks_before: NonNegativeInt = 0
    blocks_after: NonNegativeInt = 1

    def __post_init__(self) -> None:
        if (BANDS // 2) % self.groups or self.width % self.heads:
            raise OptionError(f"groups must divide {BANDS // 2}, and heads must divide width")


class DenoiserNetwork(nn.Module):
    """Magnitudes (batch, time, 257) in, gains from 0 to 1 out. The input's scale does not matter.

    With a `state` it takes one block of a stream, and returns the next state too. A frame of
    negative values then stands for no frame, in and out: the gains come late by what the network
    looks ahead, and such frames at the end bring out the rest.
    """

    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__()
        self.config, size, channels = config, BANDS // config.groups, config.channels
        self.levels = BandLevels(causal=config.causal)
        self.stem = nn.Linear(2 * size * FEATURES, channels)
        self.taps = _taps(channels, 1)
        self.group_codes = nn.Parameter(torch.zeros(1, config.groups, channels))
        self.before = nn.ModuleList(_BandBlock(config) for _ in range(config.blocks_before))
        self.gather = nn.Linear(config.groups * channels, config.width)
        self.layers = nn.ModuleList(_Layer(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)
        self.scatter = nn.Linear(config.width, config.groups * channels)
        self.after = nn.ModuleList(_BandBlock(config) for _ in range(config.blocks_after))
        self.head = nn.Linear(channels, 2 * size)
        self.blend = nn.Parameter(torch.tensor([0.2, 0.4, 0.4]))
        self.positions = LearnLin(
            config.heads, negative=True, causal=config.causal, span=config.span
        )

    def forward(
        self, magnitudes: Tensor, state: Tensor | None = None
    ) -> Tensor | tuple[Tensor, Tensor]:
        """The gains, (batch, time, 257); with a `state` (batch, n), also the next state."""
        if state is None:
            return self.gains(magnitudes, Timeline())
        time = Streaming((magnitudes[..., 0] >= 0).to(magnitudes.dtype), state)
        gains = self.gains(magnitudes, time)
        return torch.where(time.present[..., None] > 0, gains, -1.0), time.state()

    @torch.no_grad()
    def first_state(self, batch: int) -> Tensor:
        """(batch, n): the zeros with which a stream begins."""
        magnitudes = self.taps.new_ones(batch, 1, BINS)
        self.gains(magnitudes, time := Streaming(magnitudes[..., 0], None))
        return torch.zeros_like(time.state())

    def gains(self, magnitudes: Tensor, time: Timeline) -> Tensor:
        """The gains, (batch, time, 257), for a whole clip or a block, as `time` says."""
        config, ahead = self.config, _ahead(self.config)
        levels = self.levels(magnitudes, time).flatten(2)
        # Each group reads its own bands and half of each neighbour's.
        half = levels.shape[-1] // config.groups // 2
        shifted = torch.unflatten(functional.pad(levels, (half, half)), -1, (-1, 2 * half))
        local = self.stem(torch.cat([shifted[:, :, :-1], shifted[:, :, 1:]], -1)) + self.group_codes
        local = functional.silu(_convolved(local, self.taps, ahead, time))
        for block in self.before:
            local = block(local, time)
        x = self.gather(local.flatten(2))
        for layer in self.layers:
            x = layer(x, self.positions, time)
        late = config.layers * (reach(self.positions)[1] + ahead)
        local = time.delay(local, late) + self.scatter(self.norm(x)).view_as(local)
        for block in self.after:
            local = block(local, time)
        late += ahead * (1 + len(self.before) + len(self.after))
        own = time.delay(levels.unflatten(-1, (config.groups, -1, FEATURES)) @ self.blend, late)
        # Each band's own level enters again, so that peaks and valleys within a group can differ.
        offset, slope = self.head(local).chunk(2, -1)
        return torch.sigmoid(1 + offset + (1 + slope) * own).flatten(2) @ self.levels.to_bins


class _BandBlock(nn.Module):
    """A residual convolution over (batch, time, groups, channels), the same for every group."""

    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__()
        self._ahead, channels = _ahead(config), config.channels
        self.taps = _taps(channels, 3)
        self.expand = nn.Linear(channels, 2 * channels)
        self.contract = nn.Linear(2 * channels, channels)

    def forward(self, x: Tensor, time: Timeline) -> Tensor:
        change = self.expand(_convolved(x, self.taps, self._ahead, time)).relu_()
        output: Tensor = time.delay(x, self._ahead) + self.contract(change)
        return output


class _Layer(nn.Module):
    """Pre-norm attention, then a feed-forward part that sees three frames."""

    def __init__(self, config: DenoiserConfig) -> None:
        super().__init__()
        self._ahead = _ahead(config)
        self.attention_norm, self.feed_norm = nn.LayerNorm(config.width), nn.LayerNorm(config.width)
        self.attention = SelfAttention(config.width, config.heads)
        self.taps = _taps(config.width, 1)
        self.expand = nn.Linear(config.width, config.feed_forward)
        self.contract = nn.Linear(config.feed_forward, config.width)

    def forward(self, x: Tensor, positions: Positions, time: Timeline) -> Tensor:
        heads = time.attend(positions, *self.attention.project(self.attention_norm(x)))
        x = time.delay(x, reach(positions)[1]) + self.attention.merge(heads)
        near = _convolved(self.feed_norm(x)[:, :, None], self.taps, self._ahead, time)[:, :, 0]
        output: Tensor = time.delay(x, self._ahead) + self.contract(
            functional.silu(self.expand(near))
        )
        return output


def _ahead(config: DenoiserConfig) -> int:
    return 0 if config.causal else 1


def _taps(channels: int, breadth: int) -> nn.Parameter:
    taps = 0.5 / breadth**0.5 * torch.randn(channels, 1, 3, breadth)
    taps[:, :, 1, breadth // 2] += 1
    return nn.Parameter(taps)


def _convolved(x: Tensor, taps: Tensor, ahead: int, time: Timeline) -> Tensor:
    """A depthwise convolution over three frames and the neighbouring groups."""
    if not ahead:
        # The next frame's tap goes to the frame before last, so that the other two keep their
        # meaning in a causal model that starts from an offline one.
        taps = torch.cat([taps[:, :, 2:], taps[:, :, :2]], 2)
    x = time.with_context(x, 2 - ahead, ahead).permute(0, 3, 1, 2)
    padding = (0, taps.shape[3] // 2)
    return functional.conv2d(x, taps, padding=padding, groups=len(taps)).permute(0, 2, 3, 1)
