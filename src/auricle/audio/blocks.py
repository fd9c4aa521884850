"""Samples as a decoder gives them, and the limits on their form."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from auricle.base.arrays import Floats

BLOCK_SECONDS = 2
"""About how long a decoded block is."""
RATES = range(4_000, 768_001)
"""The sample rates that can be read, in Hz."""
MAX_CHANNELS = 64
# Its square, and sums of many such, are still finite in float32.
_LARGEST_SAMPLE = 2.0**32

SampleKind = Literal["int16", "int24", "float"]
"""The sample formats in which audio is written."""


@dataclass(frozen=True)
class Block:
    """A stretch of decoded audio at its own sample rate and channel count."""

    samples: Floats
    """(frames, channels) float32, full scale 1."""
    rate: int
    channel_names: tuple[str, ...] = ()
    """FFmpeg's names, such as FL, FR and FC, where the file has a channel layout."""


def is_finite(samples: Floats) -> bool:
    """Whether all samples are finite, and small enough for their squares to be so too."""
    return bool(np.abs(samples).max(initial=0) <= _LARGEST_SAMPLE)
