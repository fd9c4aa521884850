"""The encoder's states in the form that the `step` graph reads at every token."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auricle.models.saturation import signed_products_saturate
from auricle.numeric import Floats

Arrays = dict[str, NDArray[Any]]


def step_inputs(windows: Sequence[Floats], int8: bool) -> Arrays:
    """By name, with a row for each of the (1, frames, width) `windows`."""
    parts = [_as_bytes(states) if int8 else {"states": states} for states in windows]
    joined = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return joined | {"turned_states": joined["states"].transpose(0, 2, 1).copy()}


def _as_bytes(states: Floats) -> Arrays:
    """Each channel has its own centre and scale, as a few are far larger than the rest."""
    low, high = states.min(axis=1, keepdims=True), states.max(axis=1, keepdims=True)
    centres, scales = (high + low) / 2, np.maximum(high - low, 1e-12) / 254
    scaled = states - centres
    scaled /= scales
    scaled += 128.5
    with np.errstate(invalid="ignore"):  # Damaged weights give NaN, which the scales pass on.
        values = scaled.astype(np.uint8)
    stored = values if signed_products_saturate() else (values ^ 128).view(np.int8)
    return {"states": stored, "centres": centres, "scales": scales}
