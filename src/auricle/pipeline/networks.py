"""The models of a pipeline, and the one encoder pass that they share."""

import os
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from auricle.asr.transcriber import Encoded
from auricle.asr.whisper.model import Front, Whisper, trained_encoder
from auricle.asr.whisper.tokenizer import Vocabulary
from auricle.audio.activity import VoiceActivity
from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.classification.network import EMOTION, ClassifierNetwork
from auricle.denoising.network import GainNetwork
from auricle.diarization.diarizer import Listener
from auricle.diarization.enrolment import Enroller
from auricle.diarization.spans import Span
from auricle.options import Options, Precision
from auricle.runtime.workers import Cores


class Heard(NamedTuple):
    encoded: Encoded
    spans: list[Span]
    layers: Floats | None
    """What the emotion head reads, if it was asked for."""


@dataclass
class Networks:
    """Each is opened on first use, and kept."""

    model: str | os.PathLike[str]
    precision: Precision
    threads: int
    speaker_network: Path | None
    speaker_model: Path | None
    _other_encoders: dict[str, Whisper] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.cores = Cores(self.threads)

    def open_for(self, options: Options) -> None:
        """So that a fault shows before any work, and no two lanes open the same one."""
        self.activity  # noqa: B018  (opens it)
        if options.speaker_count:
            self.voice_encoder  # noqa: B018
        if options.emotion:
            self.head_encoder  # noqa: B018

    def hear(self, window: Window, options: Options) -> Heard:
        """The one encoder pass, read by the recogniser, the speaker network and the head."""
        samples = window.samples()
        front = cache(lambda whisper: whisper.front(samples))
        encoding = cache(lambda whisper: whisper.encode(front(whisper)))
        return Heard(
            Encoded(window, encoding(self.whisper).states),
            self.spans(window, front(self.voice_encoder)) if options.speaker_count else [],
            encoding(self.head_encoder).layers if options.emotion else None,
        )

    def spans(self, window: Window, front: Front | None = None) -> list[Span]:
        front = front or self.voice_encoder.front(window.samples())
        return self.listener.spans(window, front.early)

    @cached_property
    def activity(self) -> VoiceActivity:
        return VoiceActivity()

    @cached_property
    def denoiser(self) -> GainNetwork:
        return GainNetwork(threads=self.threads)

    @cached_property
    def whisper(self) -> Whisper:
        return Whisper(self.model, self.precision, self.threads)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.whisper.checkpoint)

    @cached_property
    def listener(self) -> Listener:
        return Listener(self.speaker_network, self.speaker_model, self.threads)

    @cached_property
    def enroller(self) -> Enroller:
        return Enroller(self.activity, self.spans, self.listener.name)

    @cached_property
    def voice_encoder(self) -> Whisper:
        return self._encoder(self.listener.network.card.encoder, "the speaker network")

    @cached_property
    def head(self) -> ClassifierNetwork:
        return ClassifierNetwork(EMOTION)

    @cached_property
    def head_encoder(self) -> Whisper:
        return self._encoder(self.head.card.encoder, "the emotion head")

    def _encoder(self, wanted: dict[str, str], user: str) -> Whisper:
        """The encoder that a card names: the recogniser's, if it is that."""
        if self.whisper.encoder_hash == wanted["hash"]:
            return self.whisper
        if wanted["hash"] not in self._other_encoders:
            self._other_encoders[wanted["hash"]] = trained_encoder(wanted, user, self.threads)
        return self._other_encoders[wanted["hash"]]
