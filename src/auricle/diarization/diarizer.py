"""The models that hear voices, together."""

from functools import cached_property
from pathlib import Path

import numpy as np

from auricle.audio.windows import Window
from auricle.base.arrays import Floats, unit
from auricle.diarization.embedders import Embedder, fingerprint
from auricle.diarization.slow_head import VoiceNetwork
from auricle.diarization.spans import Span, find_spans
from auricle.models.cards import GRAPH_FILE

# The timbre network's share of the cosine between two spans.
_TIMBRE_SHARE = 0.7


class Listener:
    """The speaker network cuts a window into spans. With the timbre network it describes them,
    unless an outside model does that alone."""

    def __init__(self, network: Path | None, model: Path | None, threads: int) -> None:
        self.network = VoiceNetwork(network, threads)
        self._embedder = Embedder(model, threads)

    @cached_property
    def name(self) -> str:
        """Vectors can be compared only if this is the same."""
        if self._embedder.outside:
            return f"outside {self._embedder.fingerprint()}"
        speakers = fingerprint(self.network.folder / GRAPH_FILE)
        return f"speakers {speakers}, timbre {self._embedder.fingerprint()}"

    def spans(self, window: Window, early: Floats) -> list[Span]:
        return find_spans(window, self.network(early), self.vector)

    def vector(self, samples: Floats, full: Floats) -> Floats:
        """Of one voice, from its speech and the speaker network's frames of it."""
        own = self._embedder(samples)
        if self._embedder.outside:
            return own
        parts = [(1 - _TIMBRE_SHARE) ** 0.5 * unit(full.mean(axis=0)), _TIMBRE_SHARE**0.5 * own]
        return np.concatenate(parts)
