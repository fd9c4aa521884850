"""The Tucker decomposition of each row by itself, by higher-order SVD."""

import math

import numpy as np

from auricle.base.arrays import Floats
from auricle.compress.shapes import Shape, grow_ranks, tensorise
from auricle.models.tables.codes import Tucker, row_bytes
from auricle.models.tables.table import EncodedPart


def hosvd(rows: Floats, code: Tucker) -> EncodedPart:
    """Decompose each of (n, width) rows into a core and a factor for each mode, at fixed ranks."""
    core = tensor = tensorise(rows, code.shape)
    arrays = {}
    for k, (size, rank) in enumerate(zip(code.shape, code.ranks, strict=True)):
        unfolded = np.moveaxis(tensor, k + 1, 1).reshape(len(rows), size, -1)
        factor = np.linalg.svd(unfolded, full_matrices=False)[0][:, :, :rank]
        arrays[f"factor{k}"] = factor.mT
        core = core.reshape(len(rows), size, -1).mT @ factor
    arrays["core"] = core.reshape(len(rows), *code.ranks)
    return EncodedPart(code, {name: array.astype(np.float32) for name, array in arrays.items()})


def valid_ranks(shape: Shape, ranks: Shape) -> bool:
    """Whether there is a rank for each mode, and each is possible for this shape."""
    return len(ranks) == len(shape) and all(
        1 <= rank <= most for rank, most in zip(ranks, _max_ranks(shape), strict=True)
    )


def largest_code(width: int, shape: Shape, max_bytes: float) -> Tucker | None:
    """The decomposition of this shape whose ranks fill `max_bytes` a row. None if none fits."""
    ranks = grow_ranks(
        _max_ranks(shape), lambda ranks: row_bytes(Tucker(width, shape, ranks)) <= max_bytes
    )
    return None if ranks is None else Tucker(width, shape, ranks)


def _max_ranks(shape: Shape) -> list[int]:
    """The full rank of each mode's unfolding."""
    return [min(size, math.prod(shape) // size) for size in shape]
