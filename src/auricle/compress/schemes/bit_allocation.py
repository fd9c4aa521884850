"""Bit allocation: more bits go to the first coordinates and to the commonest rows."""

import math
from itertools import combinations_with_replacement, pairwise

import numpy as np

from auricle.base.arrays import Floats
from auricle.models.tables.codes import Form, Integers, row_bytes

# By the number of bits, the share of a normally distributed coordinate's variance that is left as
# quantisation error.
_DISTORTION = {8: 6e-5, 4: 0.0125, 2: 0.135}
# The shares of all rows that are tried as the common ones, which get more bits.
_COMMON_SHARES = (1 / 64, 1 / 16, 1 / 8, 1 / 4, 1 / 2)
# A wide row may change its number of bits at no more than this many evenly spaced coordinates.
_MAX_CUTS = 24
PLACE_BYTES = 4
"""What each row costs in `Table.places`, which a table with several tiers needs."""
# A loaded table pads these codes for its kernel, and is to stay within the size as well.
_PADDING_FACTOR = 1.04


def candidate_forms(width: int) -> list[Form]:
    """All ways to store some coordinates in 8 bits, the next in 4, the next in 2, the rest not."""
    step = 32 * math.ceil(width / 32 / _MAX_CUTS) if width >= 256 else 8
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
    """The fewest bytes in which `allocate_bits` can store a (rows, width) table."""
    return rows * _PADDING_FACTOR * min(row_bytes(*form) for form in candidate_forms(width))


def allocate_bits(costs: Floats, max_bytes: float) -> tuple[int, Form, Form]:
    """Choose how many rows count as common, their form, and that of the others, at least cost.

    `costs`, (rows, width), is what losing each coordinate of each row would cost, the commonest
    rows first. `max_bytes` must be at least `min_bytes`.
    """
    count, width = costs.shape
    options = sorted(candidate_forms(width), key=lambda form: row_bytes(*form))
    sizes = _PADDING_FACTOR * np.array([row_bytes(*form) for form in options])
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
    """(width,): the share of each coordinate's variance that this form loses."""
    kept = [
        np.full(code.width, _DISTORTION[code.bits]) for code in form if isinstance(code, Integers)
    ]
    return np.concatenate([*kept, np.ones(width - sum(map(len, kept)))])
