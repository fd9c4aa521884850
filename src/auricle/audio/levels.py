"""Loudness, so that the models get a quiet recording at the same level as any other."""

import numpy as np

from auricle.base.arrays import Floats

_FRAME = 512
# The `loudness` at which the models get their input, at a full scale of 1.
_TARGET = 0.12
# Anything quieter is scaled as if it were this loud, which bounds the gain for silence.
_QUIETEST = 1e-5


def loudness(samples: Floats) -> float:
    """The RMS of the loud frames of (samples,), which neither pauses nor a few clicks move."""
    frames = np.pad(samples, (0, -len(samples) % _FRAME)).reshape(-1, _FRAME)
    levels = frames.std(axis=1)
    levels = levels[levels > 0]
    return float(np.quantile(levels, 0.95)) if len(levels) else 0.0


def at_standard_level(samples: Floats, level: float | None = None) -> Floats:
    """Scale samples whose loudness is `level` (measured if not given) to the standard one."""
    level = loudness(samples) if level is None else level
    return samples * np.float32(_TARGET / max(level, _QUIETEST))
