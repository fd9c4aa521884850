"""Clips of unequal length as one batch."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from auricle.base.arrays import Floats


def padded(clips: Sequence[Floats]) -> tuple[Tensor, Tensor]:
    """Stack (time, ...) arrays to (batch, time, ...), with a mask that is true on the padding."""
    lengths = np.array([len(clip) for clip in clips])
    batch = np.zeros((len(clips), lengths.max(), *clips[0].shape[1:]), np.float32)
    for row, clip in zip(batch, clips, strict=True):
        row[: len(clip)] = clip
    return torch.from_numpy(batch), torch.from_numpy(np.arange(lengths.max()) >= lengths[:, None])
