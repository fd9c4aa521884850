"""Segmentation by pyannote's segmentation 3.0 (Plaquet and Bredin 2023), on overlapping chunks."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from auricle.audio.activity import FRAME
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.windows import Window
from auricle.base.arrays import Bools, Floats
from auricle.diarization.chunks import Chunk, find_segments
from auricle.diarization.protocols import SpeakerSegment
from auricle.diarization.spans import Span
from auricle.diarization.turns import span_turns
from auricle.models import hub
from auricle.models.cards import graph_fingerprint
from auricle.runtime.encoders import EncoderOutput
from auricle.runtime.sessions import Session
from auricle.runtime.workers import Job
from auricle.transcript import Turn

REPOSITORY = "onnx-community/pyannote-segmentation-3.0"
_REVISION, _FILE = "733a93b6473d019a773298e08cefa686894b1854", "onnx/model.onnx"
_ADVICE = "with a connection run: auricle download; or give --diarizer slow-head"
# The network was trained on 10 s.
_CHUNK_FRAMES, _FEWEST_SAMPLES = 10 * SAMPLE_RATE // FRAME, 2 * SAMPLE_RATE
# It answers every 270 samples, each time for the 991 that begin there.
_HOP, _RECEPTIVE_FIELD = 270, 991
# Who speaks in each of its classes: nobody, one of three, or two of them.
_POWERSET = np.array(
    [[n in who for n in range(3)] for who in ((), (0,), (1,), (2,), (0, 1), (0, 2), (1, 2))]
)


def segmentation_graph() -> Path:
    """The network's ONNX file, which is downloaded on first use."""
    return hub.single_file(REPOSITORY, _FILE, _REVISION, _ADVICE)


class PowersetSegmenter:
    """The `Segmenter` whose network says which of three local speakers talk, in chunks of 10 s."""

    window_seconds = 30.0

    def __init__(self, graph: Path, threads: int = 1) -> None:
        self._graph, self._session = graph, Session(graph, threads)

    @cached_property
    def fingerprint(self) -> str:
        """Names the network's graph."""
        return f"segmentation {graph_fingerprint(self._graph)}"

    def segment(
        self, window: Window, job: Job, shared: Sequence[EncoderOutput] = ()
    ) -> list[SpeakerSegment]:
        """It reads the samples themselves, so nothing is `shared`."""
        return find_segments(window, self.chunks(window, job)) if window.speech.any() else []

    def turns(self, spans: Sequence[Span], labels: Sequence[int]) -> list[Turn]:
        """The spans' own borders stand."""
        return span_turns(spans, labels)

    def chunks(self, window: Window, job: Job) -> list[Chunk]:
        """Chunks that start up to 5 s apart, and twice as many wherever several people speak."""
        frames, spare = window.samples().reshape(-1, FRAME), max(len(window) - _CHUNK_FRAMES, 0)
        count = 2 * -(-spare // (_CHUNK_FRAMES // 2)) + 1
        starts = np.linspace(0, spare, count).round().astype(int).tolist()

        def run(firsts: Sequence[int]) -> list[Chunk]:
            """Together, as the network's recurrent layers then take a third less time."""
            batch = [frames[first : first + _CHUNK_FRAMES] for first in firsts]
            return list(map(Chunk, firsts, self._activity(np.stack(batch), job))) if batch else []

        sparse = run(starts[::2])
        several = [chunk.activity.any(axis=0).sum() > 1 for chunk in sparse]
        between = run([x for n, x in enumerate(starts[1::2]) if several[n] or several[n + 1]])
        return sorted(sparse + between, key=lambda chunk: chunk.start)

    def _activity(self, batch: Floats, job: Job) -> Bools:
        """(chunks, frames, 3): who speaks in each frame of 32 ms, by the likeliest class."""
        samples = batch.reshape(len(batch), 1, -1)
        samples = np.pad(samples, ((0, 0), (0, 0), (0, max(_FEWEST_SAMPLES - batch[0].size, 0))))
        classes = self._session.run(job, input_values=samples)[0].argmax(axis=2)
        middles = (np.arange(batch.shape[1]) + 0.5) * FRAME
        nearest = np.rint((middles - _RECEPTIVE_FIELD // 2) / _HOP).clip(0, classes.shape[1] - 1)
        return np.asarray(_POWERSET[classes[:, nearest.astype(int)]])
