"""What a head reads of a stretch of speech: each encoder layer's mean and deviation over it."""

import numpy as np

from auricle.audio.activity import FRAME_SECONDS
from auricle.audio.windows import Window
from auricle.base.arrays import Floats

MARGIN_SECONDS = 0.25
"""Word times are a little off, and a head gains from the breath before and after."""


def summary(layers: Floats) -> Floats:
    """Pool (layers, frames, width) over time to (layers, 2 * width): means, then deviations."""
    return np.concatenate([layers.mean(axis=1), layers.std(axis=1)], axis=1)


def frames_between(
    window: Window, start: float, end: float, frame_seconds: float, margin: float = MARGIN_SECONDS
) -> slice:
    """The frames of a window's layers that lie between two times of the recording, if any do.

    All times are seconds. The frames are `frame_seconds` apart, and `margin` is added on each side.
    """
    times = window.indices * FRAME_SECONDS
    first, last = np.searchsorted(times, [start - margin, end + margin]) * FRAME_SECONDS
    stop = np.ceil(last / frame_seconds - 1e-6) if last > first else 0
    return slice(int(first / frame_seconds), int(stop))
