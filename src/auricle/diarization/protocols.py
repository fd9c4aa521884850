"""What the parts of diarization must offer.

It has two phases. First each window becomes spans, which are small. Then the spans of the whole
recording become turns. Neither needs words.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.diarization.calibration import Calibration
from auricle.diarization.spans import Span
from auricle.options import SpeakerCount
from auricle.runtime.encoders import EncoderOutput
from auricle.runtime.workers import Job
from auricle.transcript import Turn


class SpeakerSegment(NamedTuple):
    """Speech of one local speaker, as a segmenter finds it."""

    span: Span
    """Its `vector` is the segmenter's own embedding, which may be empty."""
    samples: Floats
    """What to embed, at 16 kHz: the part without overlap, unless that is the lesser part."""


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
        """The segments in order. `shared` has the encoder passes that other stages have begun."""


class SpeakerEmbedder(Protocol):
    """Turns the speech of one person into a vector."""

    @property
    def fingerprint(self) -> str:
        """A name that changes with the weights."""

    @property
    def calibration(self) -> Calibration:
        """The thresholds that were fitted for its embeddings."""

    def embed(self, samples: Floats, job: Job) -> Floats:
        """An embedding of length one, for 16 kHz samples of any length."""


class Diarization(NamedTuple):
    """Who speaks when in one recording. The speakers have labels, and no names yet."""

    turns: list[Turn]
    """They overlap where two speak at once."""
    exclusive_turns: list[Turn]
    """In order, with the main speaker alone. Words get their speakers from these."""
    embeddings: Mapping[str, Floats]
    """Each speaker's voice, of length one."""


class Diarizer(Protocol):
    """Finds the turns of a recording. It keeps nothing of one, and several threads may call it."""

    @property
    def fingerprint(self) -> str:
        """Embeddings can be compared only if this is the same."""

    @property
    def window_seconds(self) -> float:
        """The longest window."""

    @property
    def calibration(self) -> Calibration:
        """The thresholds for the embeddings of its spans."""

    def spans(self, window: Window, job: Job, shared: Sequence[EncoderOutput] = ()) -> list[Span]:
        """Phase one: the stretches of a window that are in one voice, each with its embedding."""

    def diarize(self, spans: Sequence[Span], count: SpeakerCount) -> Diarization:
        """Phase two, for all spans of a recording in order. There is at least one."""
