"""Labelling whole clips, with a head over an encoder's layers or with a tiny model."""

import os
from collections.abc import Iterable

from auricle.asr.decoder import GuardedDecoder
from auricle.asr.language import Evidence, vote
from auricle.asr.protocol import Recogniser
from auricle.asr.registry import open_trained_on
from auricle.audio.activity import VoiceActivity
from auricle.audio.presence import SpeechPresence
from auricle.audio.recording import Source, open_recording
from auricle.audio.windows import Window, pack
from auricle.base.arrays import Floats
from auricle.classification.network import EMOTION_HEADS, HEAD, ClassifierNetwork, Logits
from auricle.classification.pieces import encoder_pieces, power_pieces
from auricle.errors import ModelError, Warnings
from auricle.options import resolve
from auricle.runtime.encoders import Encoder
from auricle.runtime.sessions import thread_count
from auricle.runtime.workers import Job
from auricle.transcript import Classification


class Classifier:
    """Labels clips. `model` is a folder that `auricle train` made, or a shipped model's name."""

    def __init__(
        self,
        model: str | os.PathLike[str] = EMOTION_HEADS["parakeet"],
        *,
        threads: int | None = None,
    ) -> None:
        self._job = Job(thread_count(threads))
        self._network = ClassifierNetwork(model)
        self._recogniser: Recogniser | None = None
        card = self._network.card
        try:
            speech_only = card.config.get("settings", {}).get("speech_only")
            if card.task == HEAD:
                self._recogniser = open_trained_on(card.encoder, str(self._network.folder))
        except (KeyError, TypeError, AttributeError) as error:
            raise ModelError(
                f"{self._network.folder}: its card is not that of a {card.task}"
            ) from error
        self._encoder = self._recogniser.encoder if self._recogniser else None
        self._activity = VoiceActivity() if speech_only else None

    @property
    def classes(self) -> list[str]:
        """The labels that the model can give."""
        return list(self._network.card.classes)

    def classify(
        self, source: Source, *, sample_rate: int | None = None, track: int | None = None
    ) -> Classification | None:
        """One label for all of the clip. None if it is silent, or has no speech for emotion."""
        with open_recording(source, sample_rate=sample_rate, track=track) as recording:
            if self._activity is None:
                return self._of_sound(recording)
            presence = SpeechPresence(self._activity)
            blocks = presence.watch(recording)
            if self._encoder is None:
                found = self._of_sound(blocks)
                return found if presence.likely else None
            logits, fullest = [], Window.empty()
            for window in pack(self._activity.scan(blocks), self._encoder.window_seconds):
                logits.append(self._head_logits(self._encoder, window.samples()))
                fullest = max(fullest, window, key=lambda x: x.speech_probs.sum())
        # Where the voice detector is not certain of speech, the recogniser must find words.
        if logits and not (presence.certain or self._has_words(fullest)):
            return None
        return self._network.pooled(logits)

    def _of_sound(self, blocks: Iterable[Floats]) -> Classification | None:
        if (encoder := self._encoder) is None:
            return self._network.pooled(map(self._network.of_powers, power_pieces(blocks)))
        pieces = (x for x in encoder_pieces(blocks, None, encoder.window_seconds) if x.any())
        return self._network.pooled(self._head_logits(encoder, x) for x in pieces)

    def _head_logits(self, encoder: Encoder, samples: Floats) -> Logits:
        return self._network.of_layers(encoder.run(samples, self._job, padded=False).layers)

    def _has_words(self, window: Window) -> bool:
        assert self._recogniser is not None
        decoder = GuardedDecoder(self._recogniser, resolve({}), self._job, Warnings())
        encoded, own = decoder.encode(window), self._recogniser.capabilities
        if (language := own.language) is None and own.takes_language:
            evidence = Evidence.none(window).with_sound(self._recogniser, self._job, encoded)
            language = vote([evidence], own.languages).code
        return bool(decoder.transcribe([encoded], language)[0])
