"""An emotion for each segment of a transcript, from the encoder pass that gave its words."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.classification.network import ClassifierNetwork, Evidence, verdict
from auricle.classification.summaries import frames_between
from auricle.transcript import Segment


def segment_evidence(
    segments: Sequence[Segment], window: Window, layers: Floats, head: ClassifierNetwork
) -> list[Evidence]:
    return [head.of_layers(layers[:, frames_between(window, x.start, x.end)]) for x in segments]


class SegmentMarks:
    """A window's layers are dropped long before the speakers, and so the last cuts, are known.

    Each word therefore keeps a part of the evidence of the segment that it was first heard in.
    """

    def __init__(self) -> None:
        self._words: list[Evidence] = []
        self._classes: Sequence[str] = ()

    def add(
        self, segments: Sequence[Segment], evidence: Sequence[Evidence], classes: Sequence[str]
    ) -> list[Segment]:
        """Mark the segments of the next window."""
        self._classes, marked = classes, []
        for segment, found in zip(segments, evidence, strict=True):
            part = found._replace(weight=found.weight / len(segment.words))
            self._words += [part] * len(segment.words)
            marked.append(replace(segment, emotion=verdict([found], self._classes)))
        return marked

    def carried_to(self, segments: Sequence[Segment]) -> list[Segment]:
        """Mark another division of all the words so far. Without any `add`, nothing changes."""
        words = iter(self._words)
        return [
            replace(segment, emotion=verdict(islice(words, len(segment.words)), self._classes))
            for segment in segments
        ]
