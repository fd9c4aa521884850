"""Diarization by segmentation, embedding and clustering."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from auricle.audio.windows import Window
from auricle.diarization.calibration import Calibration
from auricle.diarization.clustering import cluster
from auricle.diarization.protocols import Diarization, Segmenter, SpeakerEmbedder
from auricle.diarization.spans import Span, Voiceprint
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
        """Names both models."""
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
        return [replace(span, vector=self.embedder.embed(x, job)) for span, x in segments]

    def diarize(self, spans: Sequence[Span], count: SpeakerCount) -> Diarization:
        """Cluster the spans, and let the segmenter make turns of them."""
        labels, clusters = cluster(spans, count, self.calibration), defaultdict(list)
        for span, label in zip(spans, labels, strict=True):
            clusters[str(label)].append(span)
        voiceprints = {label: Voiceprint.of(own) for label, own in clusters.items()}
        return Diarization(self.segmenter.turns(spans, labels), voiceprints)
