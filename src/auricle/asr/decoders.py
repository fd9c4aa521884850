"""The recognisers of one recording, each with its options, and the passages that they write."""

from typing import NamedTuple

from auricle.asr.choice import LazyRecogniser, Recognisers
from auricle.asr.decoder import GuardedDecoder
from auricle.asr.protocol import Encoded
from auricle.audio.windows import Window
from auricle.base.languages import language_name
from auricle.errors import Warnings
from auricle.options import TranscribeOptions
from auricle.runtime.workers import Job
from auricle.transcript import Word


class Passage(NamedTuple):
    """Words in one language, from one model."""

    words: list[Word]
    language: str | None
    model: str
    warning: str | None = None


class Decoders:
    """A `GuardedDecoder` for each of the `models`. Only the main one is opened at once."""

    def __init__(self, models: Recognisers, options: TranscribeOptions, job: Job) -> None:
        self.models, self._options, self.job = models, options, job
        self.warnings = Warnings()
        self._opened: dict[LazyRecogniser, GuardedDecoder] = {}
        self.capabilities = self.of(models.main).recogniser.capabilities
        """Those of the main model."""

    def of(self, model: LazyRecogniser) -> GuardedDecoder:
        """The decoder of one of the models."""
        if model not in self._opened:
            self._opened[model] = GuardedDecoder(
                model.open(), self._options, self.job, self.warnings
            )
        return self._opened[model]

    def model_for(self, language: str | None) -> LazyRecogniser:
        """The main model, unless it lacks the language and there is another."""
        lacking = language and language not in self.capabilities.languages
        return self.models.fallback if lacking and self.models.fallback else self.models.main

    def passage(
        self,
        part: Window,
        language: str | None,
        model: LazyRecogniser | None = None,
        encoded: Encoded | None = None,
    ) -> Passage:
        """Transcribe a part of a window alone, by default with the model for its language.

        `encoded` is that model's pass over the part, where there is one already.
        """
        decoder = self.of(model := model or self.model_for(language))
        (words,) = decoder.transcribe([encoded or decoder.encode(part)], language)
        return Passage(words, language, model.name)

    def left_out(self, language: str) -> Passage:
        """What stands for speech in a language that none of the models has."""
        name = language_name(language)
        reason = f"speech that sounds like {name} is left out: this model lacks it, and auto has it"
        return Passage([], language, self.models.main.name, reason)
