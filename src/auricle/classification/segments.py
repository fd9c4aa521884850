"""A class for each segment of a transcript, from a head over the encoder's layers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.classification.network import ClassifierNetwork, Logits
from auricle.classification.summaries import frames_between
from auricle.runtime.encoders import Encoder
from auricle.transcript import Segment


@dataclass(frozen=True)
class SegmentClassifier:
    """Classifies segments with a head, over the layers of the encoder that its card names."""

    head: ClassifierNetwork
    encoder: Encoder

    @property
    def window_seconds(self) -> float:
        """The longest window that the encoder takes."""
        return self.encoder.window_seconds

    def logits(self, segments: Sequence[Segment], window: Window, layers: Floats) -> list[Logits]:
        """The head's logits for each segment, from the `EncoderOutput.layers` of their window."""
        step = self.encoder.layer_frame_seconds
        frames = (frames_between(window, x.start, x.end, step) for x in segments)
        return [self.head.of_layers(layers[:, own]) for own in frames]


class SegmentEmotions:
    """The emotions of one recording's segments, which are cut anew once speakers are known.

    A window's layers are gone by then. So each word keeps its part of the logits of the segment
    that it was in at first.
    """

    def __init__(self, head: ClassifierNetwork) -> None:
        self._pooled, self._words = partial(head.pooled, is_segment=True), list[Logits]()

    def add(self, segments: Sequence[Segment], logits: Sequence[Logits]) -> list[Segment]:
        """Take the segments of the next window, and return them with their emotions."""
        marked = []
        for segment, own in zip(segments, logits, strict=True):
            part = own._replace(weight=own.weight / len(segment.words))
            self._words += [part] * len(segment.words)
            marked.append(replace(segment, emotion=self._pooled([own])))
        return marked

    def carried_to(self, segments: Sequence[Segment]) -> list[Segment]:
        """Give emotions to another division of all the words so far, in the same order."""
        words = iter(self._words)
        return [
            replace(segment, emotion=self._pooled(islice(words, len(segment.words))))
            for segment in segments
        ]
