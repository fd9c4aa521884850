"""Segmentation by the speaker network, whose slow attention heads stand still within a voice."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from auricle.audio.activity import FRAME_SECONDS
from auricle.audio.windows import Window
from auricle.base.arrays import Floats, serial_blas, smooth, unit
from auricle.diarization.calibration import SegmentationCalibration, read_calibration
from auricle.diarization.protocols import SpeakerSegment
from auricle.diarization.resegmentation import resegmented_turns
from auricle.diarization.spans import Span
from auricle.errors import ModelError
from auricle.models.cards import GRAPH_FILE, SHIPPED, Card, graph_fingerprint
from auricle.options import PathLike
from auricle.runtime.encoders import Encoder, EncoderOutput, output_of
from auricle.runtime.sessions import Session
from auricle.runtime.workers import Job
from auricle.transcript import Turn

SPEAKERS = "speakers"
STEP_SECONDS = 0.08
# A longer span would more often hide a change of voice. This is 4 s.
_LONGEST_SPAN_STEPS = 50
_OUTPUTS = 3  # The slow vector, the full one that training scores, and the activity.
# The overlap probability is averaged over about half a second.
_OVERLAP_STEPS = 7


class SpeakerFrames(NamedTuple):
    """The speaker network's outputs, with a row for each 80 ms of a window."""

    slow: Floats
    """(steps, size): vectors that stand still while one person speaks."""
    overlap: Floats
    """(steps,): the probability that two people speak."""


class SpeakerNetwork:
    """The network in `folder`, or the shipped one. Its card names the encoder that it reads."""

    def __init__(self, folder: PathLike | None = None, threads: int = 1) -> None:
        self.folder = SHIPPED / SPEAKERS if folder is None else Path(folder)
        self.card = Card.load(self.folder, SPEAKERS)
        self.calibration = read_calibration(SegmentationCalibration, SPEAKERS, self.card)
        self._session = Session(self.folder / GRAPH_FILE, threads)
        if len(self._session.output_shapes) != _OUTPUTS:
            raise ModelError(f"{self.folder}: has no activity head; train on with --start-from")

    def __call__(self, early: Floats, job: Job) -> SpeakerFrames:
        """Read the `EncoderOutput.early` of one window."""
        slow, _, activity = (output[0] for output in self._session.run(job, input=early[None]))
        return SpeakerFrames(slow, 0.5 + 0.5 * np.tanh(activity.min(axis=1) / 2))


@dataclass(frozen=True)
class SlowHeadSegmenter:
    """The `Segmenter` that cuts the detector's speech wherever the slow vectors move."""

    network: SpeakerNetwork
    encoder: Encoder

    @cached_property
    def fingerprint(self) -> str:
        """Names the network's graph."""
        return f"{SPEAKERS} {graph_fingerprint(self.network.folder / GRAPH_FILE)}"

    @property
    def window_seconds(self) -> float:
        """The encoder's longest window."""
        return self.encoder.window_seconds

    def segment(
        self, window: Window, job: Job, shared: Sequence[EncoderOutput] = ()
    ) -> list[SpeakerSegment]:
        """Runs the encoder's first layer, unless a `shared` pass already has."""
        if not window.speech.any():
            return []
        output = output_of(self.encoder, shared) or self.encoder.run(window.samples(), job)
        return find_segments(window, self.network(output.early, job), self.network.calibration)

    def turns(self, spans: Sequence[Span], labels: Sequence[int]) -> list[Turn]:
        """Decides each step again, now that the speakers are known."""
        return resegmented_turns(spans, labels)


def find_segments(
    window: Window, frames: SpeakerFrames, calibration: SegmentationCalibration
) -> list[SpeakerSegment]:
    """Cut the speech of a window at the change points of the network's `frames` for it."""
    spoken, clear = np.flatnonzero(window.speech), window.near_clear_speech()
    rows = ((spoken + 0.5) * FRAME_SECONDS / STEP_SECONDS).astype(int)
    indices = window.indices[spoken]
    starts = np.diff(rows, prepend=-1).astype(bool) | (np.diff(indices, prepend=0) > 1)
    step_of, used = starts.cumsum() - 1, rows[starts]
    times = (indices[starts, None] + np.bincount(step_of)[:, None] * [0, 1]) * FRAME_SECONDS
    slow = unit(frames.slow[used])
    overlapped = smooth(frames.overlap[used], _OVERLAP_STEPS) > calibration.overlap_threshold
    steps, segments = np.rint(slow / np.abs(slow).max(initial=1e-9) * 127).astype(np.int8), []
    for first, last in pairwise(change_points(slow, calibration.change_penalty)):
        inside = (first <= np.arange(len(used))) & (np.arange(len(used)) < last)
        alone = inside & ~overlapped
        embedded = alone if 2 * alone.sum() >= inside.sum() else inside
        span = Span(
            times[inside],
            overlapped[inside],
            clear=bool(clear[spoken[inside[step_of]]].any()),
            window_start=window.start,
            slow_vectors=steps[inside],
        )
        segments.append(SpeakerSegment(span, window.frames[spoken[embedded[step_of]]].reshape(-1)))
    return segments


def change_points(vectors: Floats, penalty: float) -> list[int]:
    """The borders, 0 and the length included, of the best partition of (steps, size) unit vectors.

    It has the largest sum of cosines to each part's mean, less `penalty` for every part.
    """
    sums = np.pad(vectors.cumsum(axis=0, dtype=np.float64), ((1, 0), (0, 0)))
    with serial_blas():
        products = sums @ sums.T
    squares = products.diagonal()
    # The length of a span's sum is the sum of its frames' cosines to its mean.
    agreement = np.sqrt(np.maximum(squares[:, None] + squares - 2 * products, 0))
    best, starts = np.zeros(len(sums)), np.zeros(len(sums), int)
    for end in range(1, len(sums)):
        first = max(end - _LONGEST_SPAN_STEPS, 0)
        totals = best[first:end] + agreement[end, first:end] - penalty
        best[end], starts[end] = totals.max(), first + totals.argmax()
    borders = [len(vectors)]
    while borders[-1]:
        borders.append(int(starts[borders[-1]]))
    return borders[::-1]
