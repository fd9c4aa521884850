"""Samples as a decoder gives them, and the limits on their form."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from auricle.base.arrays import Floats

BLOCK_SECONDS = 2
RATES = range(4_000, 768_001)
MAX_CHANNELS = 64
_LARGEST_SAMPLE = 2.0**32

SampleKind = Literal["int16", "int24", "float"]


@dataclass(frozen=True)
class Block:
    samples: Floats
    """(frames, channels) float32, full scale 1."""
    rate: int
    channel_names: tuple[str, ...] = ()
    """FFmpeg's names, such as FL, FR and FC, where the file has a channel layout."""


def is_finite(samples: Floats) -> bool:
    """Also false for samples so large that their squares would not be."""
    return bool(np.abs(samples).max(initial=0) <= _LARGEST_SAMPLE)
