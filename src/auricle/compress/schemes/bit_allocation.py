"""Spending bits where they lower the cost most: on the first coordinates of the commonest rows."""

import math
from itertools import combinations_with_replacement, pairwise

import numpy as np

from auricle.base.arrays import Floats
from auricle.models.tables.codes import Form, Integers, row_bytes

# The share of a normally distributed coordinate's variance that is left as error.
_DISTORTION = {8: 6e-5, 4: 0.0125, 2: 0.135}
_COMMON_SHARES = (1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
_MAX_STRETCHES = 24
PLACE_BYTES = 4
# A loaded table pads these codes for its kernel, and is to stay within the size as well.
_PADDED = 1.04


def candidate_forms(width: int) -> list[Form]:
    """All ways to store some coordinates in 8 bits, the next in 4, the next in 2, the rest not."""
    step = 32 * math.ceil(width / 32 / _MAX_STRETCHES) if width >= 256 else 8
    ends = combinations_with_replacement([*range(0, width, step), width], len(_DISTORTION))
    return [
        tuple(
            Integers(b - a, bits)
            for (a, b), bits in zip(pairwise((0, *e)), _DISTORTION, strict=True)
            if b > a
        )
        for e in ends
        if e[-1]
    ]


def min_bytes(rows: int, width: int) -> float:
    return rows * _PADDED * min(row_bytes(*form) for form in candidate_forms(width))


def allocate_bits(costs: Floats, max_bytes: float) -> tuple[int, Form, Form]:
    """How many rows count as common, their form, and that of the others.

    `costs` is what losing each coordinate of each row would cost, the commonest rows first.
    `max_bytes` must be at least `min_bytes`.
    """
    count, width = costs.shape
    options = sorted(candidate_forms(width), key=lambda form: row_bytes(*form))
    sizes = _PADDED * np.array([row_bytes(*form) for form in options])
    left = np.array([_distortion(form, width) for form in options])
    total = costs.sum(axis=0, dtype=np.float64)
    alike = np.where(count * sizes <= max_bytes, left @ total, np.inf)
    found = [(alike.min(), 0, options[alike.argmin()], options[alike.argmin()])]
    for common in {int(share * count) for share in _COMMON_SHARES} - {0}:
        own = costs[:common].sum(axis=0, dtype=np.float64)
        rest = left @ (total - own)
        spare = (max_bytes - PLACE_BYTES * count - common * sizes) / (count - common)
        fitting = np.searchsorted(sizes, spare, side="right")
        sums = np.where(fitting > 0, left @ own + np.minimum.accumulate(rest)[fitting - 1], np.inf)
        if np.isfinite(sums[first := sums.argmin()]):
            found.append(
                (sums[first], common, options[first], options[rest[: fitting[first]].argmin()])
            )
    return min(found, key=lambda choice: (np.float32(choice[0]), choice[1]))[1:]


def _distortion(form: Form, width: int) -> Floats:
    kept = [
        np.full(code.width, _DISTORTION[code.bits]) for code in form if isinstance(code, Integers)
    ]
    return np.concatenate([*kept, np.ones(width - sum(map(len, kept)))])
