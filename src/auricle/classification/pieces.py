"""A clip of any length in the pieces that a model takes, in bounded memory."""

from collections.abc import Iterable, Iterator

import numpy as np

from auricle.audio.activity import VoiceActivity
from auricle.audio.levels import at_standard_level
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.windows import pack
from auricle.base.arrays import Floats, equal_blocks
from auricle.classification.features import FRAME, HOP, band_powers

PIECE_FRAMES = 400
"""A tiny model takes 4 s at a time, which bounds its working memory on a device."""


def encoder_pieces(
    blocks: Iterable[Floats], activity: VoiceActivity | None, seconds: float
) -> Iterator[Floats]:
    """Cut 16 kHz blocks into (samples,) of at most `seconds`, at the standard level.

    They hold the speech that `activity` finds, or without it, everything.
    """
    if activity:
        return (window.samples() for window in pack(activity.scan(blocks), seconds))
    return map(at_standard_level, _cut(blocks, round(seconds * SAMPLE_RATE), 0))


def power_pieces(blocks: Iterable[Floats]) -> Iterator[Floats]:
    """Cut 16 kHz blocks into the (frames, 26) band powers of each 4 s."""
    return map(band_powers, _cut(blocks, PIECE_FRAMES * HOP, FRAME - HOP))


def power_weight(powers: Floats) -> float:
    """A piece's weight in the mean. Quiet ones count less, as the model takes each at one level."""
    return float(np.sqrt(powers.sum(axis=1)).sum())


def _cut(blocks: Iterable[Floats], size: int, overlap: int) -> Iterator[Floats]:
    """Pieces that start `size` apart. A rest of less than a frame is dropped."""
    return (piece for piece in equal_blocks(blocks, size, overlap) if len(piece) >= FRAME)
