"""Array types and NumPy helpers that every stage shares."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]

# The limit belongs to the whole process, so threads that overlapped would restore the wrong one.
_BLAS_LOCK = threading.RLock()


def runs(mask: Bools) -> list[tuple[int, int]]:
    """The half-open index ranges over which `mask` is true."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return [(start, end) for start, end in edges.reshape(-1, 2).tolist()]


def equal_blocks(blocks: Iterable[Floats], size: int, overlap: int = 0) -> Iterator[Floats]:
    """Cut a stream anew, into blocks of `size` + `overlap` samples that start `size` apart.

    The last block may be shorter.
    """
    held: Floats | None = None
    for block in blocks:
        held = block if held is None else np.concatenate([held, block])
        while len(held) >= size + overlap:
            yield held[: size + overlap]
            held = held[size:]
    if held is not None and len(held):
        yield held


def unit(vectors: Floats) -> Floats:
    """Scale the last axis to length one; zero vectors stay zero."""
    scaled: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
    return scaled


def smooth(values: Floats, width: int) -> Floats:
    """The mean over an odd `width` around each value, with the first and the last repeated."""
    return np.convolve(np.pad(values, width // 2, "edge"), np.full(width, 1 / width), "valid")


def log_softmax(logits: Floats) -> Floats:
    """Log probabilities over the last axis, computed without overflow."""
    shifted = logits - logits.max(axis=-1, keepdims=True)
    result: Floats = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return result


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep NumPy's products on one thread, so that only ONNX Runtime spends the thread budget."""
    with _BLAS_LOCK, _thread_pools().limit(limits=1, user_api="blas"):
        yield
