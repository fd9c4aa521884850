"""Cutting a window where the voice changes. A span is all that is kept of the window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from auricle.audio.activity import FRAME_SECONDS
from auricle.audio.windows import Window
from auricle.base.arrays import Floats, serial_blas, unit
from auricle.diarization.slow_head import VOICE_FRAME_SECONDS, Voices

OVERLAP_ABOVE = 0.65
# What one more span costs, against the sum over frames of (1 - cosine to the span's mean).
_CUT_COST = 0.6
_LONGEST_SPAN_FRAMES = 50
_SURE, _FEWEST_SURE_FRAMES = 0.8, 5


@dataclass(frozen=True, eq=False, slots=True)
class Span:
    """Speech that seems to be in one voice, in steps of 80 ms."""

    times: Floats
    """(steps, 2): when each is heard in the recording. Pauses lie between steps."""
    steps: np.typing.NDArray[np.int8]
    """(steps, size): the direction of each one's voice vector."""
    overlap: Floats
    """(steps,): the chance that two people speak."""
    vector: Floats
    """The voice, of length one."""
    clear: bool = True
    """Whether the detector was sure of speech in or next to it. If not, it may be a noise."""

    @property
    def seconds(self) -> float:
        """Of one voice alone, or nearly none if there are always two."""
        alone = np.maximum(self.overlap < OVERLAP_ABOVE, 0.1)
        return float((self.times[:, 1] - self.times[:, 0]) @ alone)

    def overlaps(self, start: float, end: float) -> bool:
        return bool(start <= self.times[-1, 1] and self.times[0, 0] <= end)


def find_spans(
    window: Window, voices: Voices, describe: Callable[[Floats, Floats], Floats]
) -> list[Span]:
    """`voices` is the speaker network's output for the window. `describe` makes a span's vector
    of its samples and its full vectors."""
    spoken = np.flatnonzero(window.speech)
    if not len(spoken):
        return []
    homes = ((spoken + 0.5) * FRAME_SECONDS / VOICE_FRAME_SECONDS).astype(int)
    indices = window.indices[spoken]
    starts = np.diff(homes, prepend=-1).astype(bool) | (np.diff(indices, prepend=0) > 1)
    step_of, used = starts.cumsum() - 1, homes[starts]
    times = (indices[starts, None] + np.bincount(step_of)[:, None] * [0, 1]) * FRAME_SECONDS
    slow, full, overlap = unit(voices.slow[used]), voices.full[used], voices.overlap[used]
    steps = np.rint(slow / np.abs(slow).max(initial=1e-9) * 127).astype(np.int8)
    sure = np.concatenate([[(s.speech_probs > _SURE).sum()] * len(s) for s in window.stretches()])
    spans = []
    for first, last in pairwise(change_points(slow)):
        inside = (first <= np.arange(len(used))) & (np.arange(len(used)) < last)
        alone = inside & (overlap < OVERLAP_ABOVE)
        heard = alone if 2 * alone.sum() >= inside.sum() else inside
        vector = describe(window.frames[spoken[heard[step_of]]].reshape(-1), full[heard])
        clear = bool(sure[spoken[inside[step_of]]].max() >= _FEWEST_SURE_FRAMES)
        spans.append(Span(times[inside], steps[inside], overlap[inside], vector, clear))
    return spans


def voice_of(spans: Sequence[Span]) -> Floats:
    """Their mean vector, of length one."""
    return unit(np.sum([span.seconds * span.vector for span in spans], axis=0))


def change_points(vectors: Floats) -> list[int]:
    """The borders, 0 and the length included, of the best partition of unit vectors into spans."""
    sums = np.pad(vectors.cumsum(axis=0, dtype=np.float64), ((1, 0), (0, 0)))
    with serial_blas():
        products = sums @ sums.T
    squares = products.diagonal()
    # The length of a span's sum is the sum of its frames' cosines to its mean.
    agreement = np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))
    best, starts = np.zeros(len(sums)), np.zeros(len(sums), int)
    for end in range(1, len(sums)):
        first = max(end - _LONGEST_SPAN_FRAMES, 0)
        totals = best[first:end] + agreement[end, first:end] - _CUT_COST
        best[end], starts[end] = totals.max(), first + totals.argmax()
    borders = [len(vectors)]
    while borders[-1]:
        borders.append(int(starts[borders[-1]]))
    return borders[::-1]
