"""The encoder's states in the form that the `step` graph reads at every token."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auricle.base.arrays import Floats

Arrays = dict[str, NDArray[Any]]
TILE = 64
"""In 8 bits a matrix lies in tiles of so many columns, which are read without jumps."""


def step_inputs(windows: Sequence[Floats], int8: bool) -> Arrays:
    """The `step` graph's inputs by name, with a row for each of the (1, frames, width) states."""
    parts = [(_as_bytes if int8 else _as_floats)(x.astype(np.float32)) for x in windows]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _as_floats(states: Floats) -> Arrays:
    return {"states": states, "turned_states": states.transpose(0, 2, 1).copy()}


def _as_bytes(states: Floats) -> Arrays:
    """Each channel has its own centre and scale, as a few are far larger than the rest."""
    low, high = states.min(axis=1, keepdims=True), states.max(axis=1, keepdims=True)
    centres, scales = (high + low) / 2, np.maximum(high - low, 1e-12) / 254
    scaled = states - centres
    scaled /= scales
    with np.errstate(invalid="ignore"):  # Damaged weights give NaN, which the scales pass on.
        values = np.rint(scaled[0], out=scaled[0]).astype(np.int8)
    tiled, turned = _tiled(values), _tiled(values.T)
    return {"states": tiled, "turned_states": turned, "centres": centres, "scales": scales}


def _tiled(matrix: NDArray[np.int8]) -> NDArray[np.int8]:
    padded = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % TILE)))
    return padded.reshape(1, len(matrix), -1, TILE).transpose(0, 2, 1, 3).copy()
