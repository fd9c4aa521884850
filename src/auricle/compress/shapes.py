"""The tensor shapes that a row can be given, and ranks for them."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from auricle.base.arrays import Floats

Shape = tuple[int, ...]


def shapes(width: int) -> list[Shape]:
    """The shapes to try for a row: all of 2 or 3 modes, padded near-squares, and its primes."""
    side = math.isqrt(width)
    padded = [(a, -(-width // a)) for a in range(max(side - 2, 2), side + 1)]
    found = [*_products(width, 2), *_products(width, 3), *padded, _primes(width)]
    return [shape for shape in dict.fromkeys(found) if len(shape) > 1]


def tensorise(rows: Floats, shape: Shape) -> Floats:
    """Reshape (n, width) rows to (n, *shape) in float64, padded with zeros."""
    padded = np.pad(rows.astype(np.float64), ((0, 0), (0, math.prod(shape) - rows.shape[1])))
    return padded.reshape(len(rows), *shape)


def grow_ranks(most: Sequence[int], fits: Callable[[Shape], bool]) -> Shape | None:
    """Raise the ranks one at a time, evenly as shares of `most`, for as long as they fit.

    Returns None if not even ranks of 1 fit.
    """
    ranks = (1,) * len(most)
    if not fits(ranks):
        return None
    while True:
        order = sorted(range(len(most)), key=lambda k: ranks[k] / most[k])
        steps = ((*ranks[:k], ranks[k] + 1, *ranks[k + 1 :]) for k in order if ranks[k] < most[k])
        if (step := next(filter(fits, steps), None)) is None:
            return ranks
        ranks = step


def _products(width: int, modes: int) -> Iterator[Shape]:
    """All ordered ways to write `width` as a product of `modes` factors above 1."""
    if modes == 1:
        yield (width,)
        return
    for first in range(2, width // 2 + 1):
        if width % first == 0:
            yield from ((first, *rest) for rest in _products(width // first, modes - 1))


def _primes(width: int) -> Shape:
    first = next((n for n in range(2, width) if width % n == 0), None)
    return (width,) if first is None else (first, *_primes(width // first))
