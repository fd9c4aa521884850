"""A trained denoiser: the magnitudes of a stream in, a gain for each out."""

import os
from pathlib import Path

import numpy as np

from auricle.base.arrays import Floats
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card
from auricle.options import MAX_THREADS, check_range
from auricle.runtime.sessions import Session

BINS = 257
"""0 to 8 kHz, in frames of 32 ms that start 16 ms apart."""
OFFLINE, CAUSAL = SHIPPED / "denoiser", SHIPPED / "causal-denoiser"
# A block attends to itself and to the span, so a longer one costs more for each frame.
_BLOCK_FRAMES = 128
_LONGEST_LOOK_AHEAD = 64 * _BLOCK_FRAMES


class GainNetwork:
    """The denoising model in `folder`, or a shipped one. With `causal`, no other kind opens."""

    def __init__(
        self,
        folder: str | os.PathLike[str] | None = None,
        threads: int = 1,
        *,
        causal: bool = False,
    ) -> None:
        check_range("threads", threads, MAX_THREADS)
        self.folder = (CAUSAL if causal else OFFLINE) if folder is None else Path(folder)
        self.card = Card.load(self.folder, "denoising")
        self._session = Session(self.folder / GRAPH_FILE, threads)
        shapes = self._session.input_shapes
        # The first is "magnitudes", or "input" in a model that was trained with 0.1.0.
        self._input, *others = shapes
        if others != ["state"] or shapes[self._input][2:] != [BINS]:
            raise ModelError(f"{self.folder / GRAPH_FILE}: not a denoiser's graph")
        self._state_size = int(shapes["state"][1])
        if causal and not self.step(np.ones((1, 1, BINS), np.float32), self.first_state(1))[0].size:
            raise ModelError(f"{self.folder}: an offline model, where a causal one is needed")

    def first_state(self, channels: int) -> Floats:
        """The (channels, size) state with which a stream starts."""
        return np.zeros((channels, self._state_size), np.float32)

    def step(self, magnitudes: Floats, state: Floats) -> tuple[Floats, Floats]:
        """Take (channels, frames, 257) more magnitudes, and return gains and the next state.

        A model that looks ahead gives the gains of a frame only in a later step.
        """
        parts = [magnitudes[:, :0]]
        for start in range(0, magnitudes.shape[1], _BLOCK_FRAMES):
            block = np.ascontiguousarray(magnitudes[:, start : start + _BLOCK_FRAMES])
            gains, state = self._session.run(**{self._input: block, "state": state})
            if not np.isfinite(gains).all():
                raise ModelError(f"{self.folder}: the model gives values that are not numbers")
            parts.append(gains[:, gains[0, :, 0] >= 0])
        return np.concatenate(parts, axis=1), state

    def drain(self, state: Floats, frames: int) -> Floats:
        """The gains of the last `frames` frames of a stream that has ended."""
        nothing = np.full((len(state), _BLOCK_FRAMES, BINS), -1, np.float32)
        gains = nothing[:, :0]
        for _ in range(_LONGEST_LOOK_AHEAD // _BLOCK_FRAMES):
            if gains.shape[1] >= frames:
                return gains[:, :frames]
            more, state = self.step(nothing, state)
            gains = np.concatenate([gains, more], axis=1)
        raise ModelError(f"{self.folder}: the model looks more than two minutes ahead")
