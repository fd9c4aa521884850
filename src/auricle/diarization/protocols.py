"""What the parts of diarization must offer.

It has two phases. First each window becomes spans, which are small. Then the spans of the whole
recording become turns. Neither needs words.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.diarization.calibration import Calibration
from auricle.diarization.spans import Span, Voiceprint
from auricle.options import SpeakerCount
from auricle.runtime.encoders import EncoderOutput
from auricle.runtime.workers import Job
from auricle.transcript import Turn


class SpeakerSegment(NamedTuple):
    """Speech of one local speaker, as a segmenter finds it."""

    span: Span
    """It has no `vector` yet."""
    samples: Floats
    """What to embed, at 16 kHz: the part without overlap, unless there is next to none."""


class Segmenter(Protocol):
    """Finds where the speaker changes in a window, and where two speak at once."""

    @property
    def fingerprint(self) -> str:
        """A name that changes with the weights."""

    @property
    def window_seconds(self) -> float:
        """The longest window."""

    def segment(
        self, window: Window, job: Job, shared: Sequence[EncoderOutput] = ()
    ) -> list[SpeakerSegment]:
        """The segments by start. `shared` has the encoder passes that other stages have begun."""

    def turns(self, spans: Sequence[Span], labels: Sequence[int]) -> list[Turn]:
        """The turns by their start, once each of its spans has a speaker."""


class SpeakerEmbedder(Protocol):
    """Turns the speech of one person into a vector."""

    @property
    def fingerprint(self) -> str:
        """A name that changes with the weights. Embeddings can be compared only if it is equal."""

    @property
    def calibration(self) -> Calibration:
        """The thresholds that were fitted for its embeddings."""

    def embed(self, samples: Floats, job: Job) -> Floats:
        """An embedding of length one, for 16 kHz samples of any length."""


class Diarization(NamedTuple):
    """Who speaks when in one recording. The speakers have labels, and no names yet."""

    turns: list[Turn]
    """By their start. They overlap where two speak at once."""
    voiceprints: Mapping[str, Voiceprint]


class Diarizer(Protocol):
    """Finds the turns of a recording. It keeps nothing of one, and several threads may call it."""

    @property
    def fingerprint(self) -> str:
        """A name that changes with the weights of any of its models."""

    @property
    def window_seconds(self) -> float:
        """The longest window."""

    @property
    def calibration(self) -> Calibration:
        """The thresholds for the embeddings of its spans."""

    def spans(self, window: Window, job: Job, shared: Sequence[EncoderOutput] = ()) -> list[Span]:
        """Phase one: the stretches of a window that are in one voice, each with its embedding."""

    def diarize(self, spans: Sequence[Span], count: SpeakerCount) -> Diarization:
        """Phase two, for the spans of a recording or a window in order. There is at least one."""
