"""Spans: stretches in one voice. They are all that diarization keeps of a window."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auricle.base.arrays import Floats, unit

STEP_SECONDS = 0.08
# What a step with two voices counts for, so that no span weighs nothing.
_OVERLAP_WEIGHT = 0.1


@dataclass(frozen=True, eq=False, slots=True)
class Span:
    """Speech that seems to be in one voice, in steps of up to 80 ms."""

    times: Floats
    """(steps, 2): the start and end of each, in seconds of the recording. Pauses lie between."""
    steps: np.typing.NDArray[np.int8]
    """(steps, size): the direction of the segmenter's vector for each."""
    overlap: Floats
    """(steps,): the probability that two people speak."""
    overlap_threshold: float
    """Above this they are taken to, by the segmenter's calibration."""
    vector: Floats
    """The speaker embedding, of length one."""
    clear: bool = True
    """Whether the detector was sure of speech in or next to it. If not, it may be a noise."""

    @property
    def seconds(self) -> float:
        """The time with one voice alone, which is the span's weight in a mean."""
        alone = np.maximum(self.overlap < self.overlap_threshold, _OVERLAP_WEIGHT)
        return float((self.times[:, 1] - self.times[:, 0]) @ alone)

    def overlaps(self, start: float, end: float) -> bool:
        """Whether it shares a moment with these times of the recording."""
        return bool(start <= self.times[-1, 1] and self.times[0, 0] <= end)


def mean_embedding(spans: Sequence[Span]) -> Floats:
    """The mean of the spans' embeddings, weighted by their seconds, scaled to length one."""
    return unit(np.sum([span.seconds * span.vector for span in spans], axis=0))
