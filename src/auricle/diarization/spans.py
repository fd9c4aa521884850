"""Spans: stretches in one voice. They are all that diarization keeps of a window."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from auricle.base.arrays import Bools, Floats, unit

# What a step with two voices counts for, so that no span weighs nothing.
_OVERLAP_WEIGHT = 0.1


@dataclass(frozen=True, eq=False, slots=True)
class Span:
    """Up to 4 s of speech that seems to be in one voice, in steps of up to 80 ms."""

    times: Floats
    """(steps, 2): the start and end of each, in seconds of the recording. Pauses lie between."""
    overlapped: Bools
    """(steps,): whether someone else speaks too."""
    vector: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    """The speaker embedding, of length one."""
    clear: bool = True
    """Whether the detector was sure of speech in or next to it. If not, it may be a noise."""
    window_start: float = 0.0
    """Spans that share this are from one window, so their `local_speakers` can be compared."""
    local_speakers: Floats = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """(chunks, speakers): the share of it that each chunk gave to each of its own speakers.

    The slow head has no chunks.
    """
    slow_vectors: NDArray[np.int8] = field(default_factory=lambda: np.zeros((0, 0), np.int8))
    """(steps, size): the direction of the slow head's vectors, if that made the span."""

    @property
    def start(self) -> float:
        """In seconds of the recording."""
        return float(self.times[0, 0])

    @property
    def end(self) -> float:
        """In seconds of the recording."""
        return float(self.times[-1, 1])

    @property
    def seconds(self) -> float:
        """The time with one voice alone, which is the span's weight in a mean."""
        alone = np.where(self.overlapped, _OVERLAP_WEIGHT, 1)
        return float((self.times[:, 1] - self.times[:, 0]) @ alone)

    def overlaps(self, start: float, end: float) -> bool:
        """Whether it shares a moment with these times of the recording."""
        return start <= self.end and self.start <= end


@dataclass(frozen=True, eq=False)
class Voiceprint:
    """The mean embedding of someone's speech, and how much speech that was."""

    vector: Floats
    """Of length one."""
    seconds: float

    @classmethod
    def of(cls, spans: Sequence[Span]) -> "Voiceprint":
        """The mean of the spans' embeddings, weighted by their seconds."""
        seconds = [span.seconds for span in spans]
        total = np.sum([x * span.vector for x, span in zip(seconds, spans, strict=True)], axis=0)
        return cls(unit(total), sum(seconds))
