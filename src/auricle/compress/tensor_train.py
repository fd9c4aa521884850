"""TensorSLM (arXiv 2506.13514): TT-SVD of each row by itself, for many rows at once."""

import math
from collections.abc import Iterator

import numpy as np

from auricle.base.arrays import Floats, Ints
from auricle.compress.shapes import Shape, grow_ranks, tensorise
from auricle.models.tables.codes import Plain, Train, row_bytes
from auricle.models.tables.table import EncodedPart


def tt_svd(rows: Floats, code: Train) -> EncodedPart:
    """Decompose (n, width) rows at fixed ranks, which bound the size and not the error."""
    rest, cores = tensorise(rows, code.shape).reshape(len(rows), 1, -1), []
    for size, rank in zip(code.shape, code.ranks, strict=False):
        core, rest = _truncated(*_split(rest, size), size, rank)
        cores.append(core)
    return _stored(rows.shape[1], [*cores, rest[..., None]])


def tt_svd_within(rows: Floats, shape: Shape, error: float) -> Iterator[tuple[Ints, EncodedPart]]:
    """Decompose each of (n, width) rows at ranks that keep it within `error` times its norm.

    Yields the indices of the rows that share their ranks, with their cores. The squared errors of
    the N - 1 truncations add up, so each may lose error * norm / sqrt(N - 1). A row whose cores
    would be no smaller than itself is kept as it is.
    """
    width, whole = rows.shape[1], tensorise(rows, shape).reshape(len(rows), 1, -1)
    allowed = error**2 * (whole**2).sum(axis=(1, 2)) / (len(shape) - 1)

    def descend(
        which: Ints, cores: list[Floats], rest: Floats
    ) -> Iterator[tuple[Ints, EncodedPart]]:
        if len(cores) == len(shape) - 1:
            train = _stored(width, [*cores, rest[..., None]])
            plain = EncodedPart(Plain(width), {"floats": rows[which].astype(np.float32)})
            yield which, min(plain, train, key=lambda part: row_bytes(part.code))
            return
        u, s, vt = _split(rest, size := shape[len(cores)])
        lost = np.cumsum(s[:, ::-1] ** 2, axis=1)
        ranks = np.maximum((lost > allowed[which, None]).sum(axis=1), 1)
        for rank in np.unique(ranks):
            own = ranks == rank
            core, left = _truncated(u[own], s[own], vt[own], size, rank)
            yield from descend(which[own], [*(c[own] for c in cores), core], left)

    return descend(np.arange(len(rows)), [], whole)


def valid_ranks(shape: Shape, ranks: Shape) -> bool:
    """Whether each step of TT-SVD on this shape has as many singular values as its rank."""
    steps = enumerate(zip((1, *ranks), ranks, strict=False))
    return len(ranks) == len(shape) - 1 and all(
        1 <= rank <= min(before * shape[k], math.prod(shape[k + 1 :]))
        for k, (before, rank) in steps
    )


def largest_code(width: int, shape: Shape, max_bytes: float) -> Train | None:
    """The tensor train of this shape whose ranks fill `max_bytes` a row. None if none fits."""

    def fits(ranks: Shape) -> bool:
        return valid_ranks(shape, ranks) and row_bytes(Train(width, shape, ranks)) <= max_bytes

    most = [min(math.prod(shape[:k]), math.prod(shape[k:])) for k in range(1, len(shape))]
    ranks = grow_ranks(most, fits)
    return None if ranks is None else Train(width, shape, ranks)


def _split(rest: Floats, size: int) -> tuple[Floats, Floats, Floats]:
    """The SVD of each row's remainder, unfolded after its next mode, which has this `size`."""
    return np.linalg.svd(rest.reshape(len(rest), rest.shape[1] * size, -1), full_matrices=False)


def _truncated(u: Floats, s: Floats, vt: Floats, size: int, rank: int) -> tuple[Floats, Floats]:
    """The next core, (n, rank before, size, rank), and the remainder, from a truncated SVD."""
    return u[:, :, :rank].reshape(len(u), -1, size, rank), s[:, :rank, None] * vt[:, :rank]


def _stored(width: int, cores: list[Floats]) -> EncodedPart:
    shape, ranks = (tuple(core.shape[axis] for core in cores) for axis in (2, 3))
    arrays = {f"core{k}": core.astype(np.float32) for k, core in enumerate(cores)}
    return EncodedPart(Train(width, shape, ranks[:-1]), arrays)
