"""Diarization by segmentation, embedding and clustering."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.diarization.calibration import Calibration
from auricle.diarization.clustering import cluster
from auricle.diarization.protocols import Diarization, Segmenter, SpeakerEmbedder, SpeakerSegment
from auricle.diarization.resegmentation import resegment
from auricle.diarization.spans import Span, mean_embedding
from auricle.diarization.turns import to_turns, with_overlap
from auricle.options import SpeakerCount
from auricle.runtime.encoders import EncoderOutput
from auricle.runtime.workers import Job


@dataclass(frozen=True)
class ClusteringDiarizer:
    """The `Diarizer` that any segmenter and any embedder make together."""

    segmenter: Segmenter
    embedder: SpeakerEmbedder

    @property
    def fingerprint(self) -> str:
        """Names the models that have a part in the embeddings."""
        if self.calibration.embedder_share >= 1:
            return self.embedder.fingerprint
        return f"{self.segmenter.fingerprint}, {self.embedder.fingerprint}"

    @property
    def window_seconds(self) -> float:
        """The segmenter's longest window."""
        return self.segmenter.window_seconds

    @property
    def calibration(self) -> Calibration:
        """The embedder's."""
        return self.embedder.calibration

    def spans(self, window: Window, job: Job, shared: Sequence[EncoderOutput] = ()) -> list[Span]:
        """Segment a window, and embed each segment."""
        segments = self.segmenter.segment(window, job, shared)
        return [replace(x.span, vector=self._embedding(x, job)) for x in segments]

    def diarize(self, spans: Sequence[Span], count: SpeakerCount) -> Diarization:
        """Cluster the spans, and then decide each step again now that the speakers are known."""
        labels, clusters = cluster(spans, count, self.calibration), defaultdict(list)
        for span, label in zip(spans, labels, strict=True):
            clusters[str(label)].append(span)
        first, second = resegment(spans, labels)
        exclusive = to_turns(spans, first)
        embeddings = {label: mean_embedding(own) for label, own in clusters.items()}
        return Diarization(with_overlap(spans, exclusive, second), exclusive, embeddings)

    def _embedding(self, segment: SpeakerSegment, job: Job) -> Floats:
        """Both models' embeddings side by side, so that cosines are a weighted mean of theirs."""
        own, share = self.embedder.embed(segment.samples, job), self.calibration.embedder_share
        if share >= 1:
            return own
        return np.concatenate([(1 - share) ** 0.5 * segment.span.vector, share**0.5 * own])
