"""The trained speaker network, as the runtime runs it."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from auricle.base.arrays import Floats
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card
from auricle.runtime.sessions import Session

VOICE_FRAME_SECONDS = 0.08


class Voices(NamedTuple):
    """What a window holds in each 80 ms."""

    slow: Floats
    """Vectors that stand still while one person speaks."""
    full: Floats
    """Vectors whose mean over a stretch in one voice describes that voice."""
    overlap: Floats
    """The chance that two people speak."""


class VoiceNetwork:
    """Reads one window's early encoder features."""

    def __init__(self, folder: Path | None = None, threads: int = 1) -> None:
        self.folder = folder or SHIPPED / "speakers"
        self.card = Card.load(self.folder, "speakers")
        self._session = Session(self.folder / GRAPH_FILE, threads)
        if len(self._session.output_shapes) != len(Voices._fields):
            raise ModelError(f"{self.folder}: has no activity head; train on with --start-from")

    def __call__(self, early: Floats) -> Voices:
        slow, full, activity = (output[0] for output in self._session.run(input=early[None]))
        return Voices(slow, full, 0.5 + 0.5 * np.tanh(activity.min(axis=1) / 2))
