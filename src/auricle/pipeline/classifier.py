"""Labelling whole clips, with a head over Whisper's encoder or with a tiny model."""

import os
from collections.abc import Iterable

from auricle.asr.transcriber import Recogniser
from auricle.asr.whisper.model import Whisper, trained_encoder
from auricle.asr.whisper.tokenizer import Vocabulary
from auricle.audio.activity import VoiceActivity
from auricle.audio.presence import SpeechPresence
from auricle.audio.recording import Source, open_recording
from auricle.audio.windows import Window, pack
from auricle.base.arrays import Floats
from auricle.classification.network import EMOTION, HEAD, ClassifierNetwork, verdict
from auricle.classification.pieces import encoder_pieces, power_pieces
from auricle.errors import ModelError
from auricle.options import Options
from auricle.runtime.sessions import thread_count
from auricle.transcript import Classification


class Classifier:
    """`model` is a folder that `auricle train` made, "emotion" or "tiny-emotion"."""

    def __init__(
        self, model: str | os.PathLike[str] = EMOTION, *, threads: int | None = None
    ) -> None:
        threads = thread_count(threads)
        self._network = ClassifierNetwork(model)
        self._whisper: Whisper | None = None
        card = self._network.card
        try:
            speech_only = card.config.get("settings", {}).get("speech_only")
            if card.task == HEAD:
                self._whisper = trained_encoder(card.encoder, str(self._network.folder), threads)
        except (KeyError, TypeError, AttributeError) as error:
            raise ModelError(
                f"{self._network.folder}: its card is not that of a {card.task}"
            ) from error
        self._activity = VoiceActivity() if speech_only else None

    @property
    def classes(self) -> list[str]:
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
            if self._whisper is None:
                found = self._of_sound(blocks)
                return found if presence.likely else None
            return self._of_speech(pack(self._activity.scan(blocks)), presence, self._whisper)

    def _of_sound(self, blocks: Iterable[Floats]) -> Classification | None:
        network, whisper = self._network, self._whisper
        if whisper is None:
            return verdict(map(network.of_powers, power_pieces(blocks)), self.classes)
        pieces = (x for x in encoder_pieces(blocks, None) if x.any())
        return verdict((network.of_layers(whisper.layers(x)) for x in pieces), self.classes)

    def _of_speech(
        self, windows: Iterable[Window], presence: SpeechPresence, whisper: Whisper
    ) -> Classification | None:
        """Where the voice detector is not certain of speech, Whisper must find words."""
        evidence, fullest = [], Window.empty()
        for window in windows:
            evidence.append(self._network.of_layers(whisper.layers(window.samples())))
            fullest = max(fullest, window, key=lambda x: x.speech_probs.sum())
        if evidence and not presence.certain:
            recogniser = Recogniser(whisper, Vocabulary(whisper.checkpoint), Options())
            sample = [recogniser.encode(fullest)]
            if recogniser.language is None:
                recogniser.detect_language(sample)
            if not recogniser.recognise(sample)[0]:
                return None
        return verdict(evidence, self.classes)
