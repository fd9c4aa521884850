"""The words of a recording's windows: each stretch in its language, by the model that suits it.

A model that takes a language is told the one that it detects. One that does not writes a draft
first, and what is in doubt there is judged by its sound and decoded again.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, starmap

from auricle.asr import text_language
from auricle.asr.choice import LazyRecogniser, Recognisers
from auricle.asr.decoders import Decoders, Passage
from auricle.asr.language import Evidence, joined
from auricle.asr.language_choice import LanguageChoice
from auricle.asr.protocol import Encoded
from auricle.asr.revision import Reviser
from auricle.audio.windows import Window
from auricle.options import TranscribeOptions
from auricle.runtime.workers import Job
from auricle.transcript import Word


@dataclass(frozen=True)
class Draft:
    """A window, with all that can be found before the recording's main language is known."""

    encoded: Encoded
    model: LazyRecogniser
    evidence: Evidence | None = None
    """None if the language is given to a model that takes it."""
    words: list[Word] | None = None
    """What a model wrote that cannot be told the language."""

    @property
    def is_unsure(self) -> bool:
        """Whether it has words, or speech without any, that may be of another language."""
        return bool(self.words is not None and self.evidence and not self.evidence.is_sure())


class Transcriber:
    """Recognises the words of one recording. Creating it checks the options against the model."""

    def __init__(self, models: Recognisers, options: TranscribeOptions, job: Job) -> None:
        self._decoders, self._job = Decoders(models, options, job), job
        main = self._decoders.of(models.main)
        self.recogniser, self.task, self.warnings = (
            main.recogniser,
            main.task,
            self._decoders.warnings,
        )
        self.languages = LanguageChoice(self._decoders, options["language"])
        self._reviser = Reviser(self._decoders, self.languages)
        if job.threads > 1:
            self.recogniser.warm_up(job)
            if not self.recogniser.capabilities.takes_language:
                text_language.start_loading()

    @property
    def lead(self) -> LazyRecogniser:
        """The model that every window goes to first: the one for the main language."""
        return self._decoders.model_for(self.languages.main)

    def written_language(self, spoken: str | None) -> str | None:
        """The language of the text, which for a translation is not the one spoken."""
        return "en" if self.task == "translate" else spoken

    def draft(self, encoded: Encoded, model: LazyRecogniser, *, final: bool = True) -> Draft:
        """Gather the evidence of a window that `model` encoded. Only a `final` one is retried."""
        if not (recogniser := model.open()).capabilities.takes_language:
            words = self._decoders.of(model).transcribe_after(encoded, None, [], final=final)
            return Draft(encoded, model, *self._reviser.weighed(encoded.window, words, final=final))
        if not self.languages.is_open:
            return Draft(encoded, model)
        evidence = Evidence.none(encoded.window).with_sound(recogniser, self._job, encoded)
        return Draft(encoded, model, evidence)

    def detect_language(self, sample: Sequence[Draft]) -> tuple[str, ...]:
        """Set the main language. Returns the warnings that the user must get if it stands."""
        by_fallback = sample[0].model is self._decoders.models.fallback
        return self.languages.detect(
            [x.evidence for x in sample if x.evidence], by_fallback=by_fallback
        )

    def transcribe(self, batch: Sequence[Draft]) -> list[list[Passage]]:
        """The passages of each window, in the recording's time. The main language must be known."""
        lead, language, decoder = self.lead, self.languages.main, self._decoders.of(self.lead)
        # Windows that were under way when the language was found may have gone to another model.
        batch = [
            x if x.model is lead else self.draft(decoder.encode(x.encoded.window), lead)
            for x in batch
        ]
        if not decoder.recogniser.capabilities.takes_language:
            return list(map(self._revised, batch))
        parts = list(map(self._parts, batch))
        is_plain = [[code for _, code in own] == [language] for own in parts]
        plain = [draft.encoded for draft in compress(batch, is_plain)]
        texts = iter(decoder.transcribe(plain, language) if plain else [])
        return [
            [Passage(next(texts), language, lead.name)]
            if whole
            else list(starmap(self._decoders.passage, own))
            for own, whole in zip(parts, is_plain, strict=True)
        ]

    def transcribe_after(self, draft: Draft, settled: Passage, *, final: bool) -> Passage:
        """The words of a live window that follow the `settled`, in the language that it ends in."""
        window, before, language = draft.encoded.window, settled.words, self._parts(draft)[-1][1]
        decoder = self._decoders.of(model := self._decoders.model_for(language))
        if language and language not in decoder.recogniser.capabilities.languages:
            return self._decoders.left_out(language)
        if final and draft.words is not None and not before:
            passages = self._revised(draft)
            return passages[-1]._replace(words=[word for x in passages for word in x.words])
        if before and settled.language != language:
            window, before = window[window.frames_before(before[-1].end) :], []
        if not window.speech.any():
            return Passage([], language, model.name)
        reusable = model is draft.model and window is draft.encoded.window
        encoded = draft.encoded if reusable else decoder.encode(window)
        words = decoder.transcribe_after(encoded, language, before, final=final)
        return Passage(words, language, model.name)

    def _revised(self, draft: Draft) -> list[Passage]:
        assert draft.evidence is not None
        return list(self._reviser.revised(draft.evidence, draft.words or []))

    def _parts(self, draft: Draft) -> list[tuple[Window, str | None]]:
        """The window, cut where the language changes."""
        if (evidence := draft.evidence) is None:
            return [(draft.encoded.window, self.languages.main)]
        labelled = joined(evidence.stretches, self.languages.labels(evidence))
        return [(evidence.window[frames], language) for frames, language in labelled]
