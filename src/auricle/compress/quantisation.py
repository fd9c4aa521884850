"""Round-to-nearest quantisation of rows, with a scale for each group of values."""

import numpy as np

from auricle.base.arrays import Floats
from auricle.models.tables.codes import Integers, pack
from auricle.models.tables.table import EncodedPart

# By the number of bits, the best step for normally distributed values, in standard deviations
# (Max, 1960).
_STEPS = {2: 0.996, 4: 0.335}


def quantise(rows: Floats, code: Integers, *, clip: bool) -> EncodedPart:
    """Round (n, width) rows to the nearest level of the code.

    The levels span a group's largest value. With `clip` in 4 bits, and always in 2, they are no
    further apart than is best for a normal distribution.
    """
    groups, top = rows.reshape(len(rows), code.groups, -1), 2**code.bits - 1
    steps = np.abs(groups).max(axis=2) / (top - code.zero)
    if code.bits == 2 or (clip and code.bits in _STEPS):
        steps = np.minimum(steps, _STEPS[code.bits] * np.sqrt((groups**2).mean(axis=2)))
    scales = steps.astype(np.float16)
    levels = groups / np.where(scales > 0, scales, 1)[:, :, None] + np.float32(code.zero)
    codes = np.rint(levels).clip(0, top).astype(np.uint8).reshape(len(rows), -1)
    return EncodedPart(code, {"codes": pack(codes, code.bits), "scales": scales})
