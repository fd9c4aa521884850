"""The words of a recording's windows: each stretch in its language, by the model that suits it.

A model that takes a language is told the one that it detects. One that does not writes a draft
first, and what is in doubt there is judged by its sound and decoded again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import NamedTuple, TypeVar

from auricle.asr.choice import LazyRecogniser, Recognisers
from auricle.asr.decoder import GuardedDecoder
from auricle.asr.language import CODES, Evidence, mean_logprob, related_language, vote, words_in
from auricle.asr.language_warnings import language_warnings
from auricle.asr.protocol import Encoded
from auricle.asr.text_language import contradicts
from auricle.audio.windows import Window
from auricle.base.languages import language_name
from auricle.errors import Warnings
from auricle.options import TranscribeOptions
from auricle.runtime.workers import Job
from auricle.transcript import Word

T = TypeVar("T")

# The windows whose sound is asked about a recording's main language.
_VOTERS = 3
# English with this mean log-probability is English. Any other text may be of a related language.
_SURELY_ENGLISH = -0.08
# Under this mean log-probability, text that was kept to a script is only its sounds.
_READABLE = -0.5
# Without any context, a transducer is unsure of one word in five. Whisper knows those better.
_LONE_WORD_SECONDS = 2.5


class Passage(NamedTuple):
    """Words in one language, from one model."""

    words: list[Word]
    language: str | None
    model: str
    warning: str | None = None


@dataclass(frozen=True)
class Draft:
    """A window, with all that can be found before the recording's main language is known."""

    encoded: Encoded
    model: LazyRecogniser
    evidence: Evidence | None = None
    """None if there is no choice of language."""
    words: list[Word] | None = None
    """What a model wrote that cannot be told the language."""


class Transcriber:
    """Recognises the words of one recording. Creating it checks the options against the model."""

    def __init__(self, models: Recognisers, options: TranscribeOptions, job: Job) -> None:
        self._models, self._options, self._job = models, options, job
        self._decoders: dict[LazyRecogniser, GuardedDecoder] = {}
        self.warnings = Warnings()
        self.recogniser = models.main.open()
        self.task = self._decoder(models.main).task
        own = self.recogniser.capabilities
        widest = replace(own, languages=frozenset(CODES)) if models.fallback else own
        self._asked = widest.choose_languages(options["language"], self.warnings)
        self.language: str | None = None
        """The main language. None until `detect_language` is called, unless it was known."""
        if len(self._asked) == 1:
            self.language = self._asked[0]
        elif own.takes_language and not own.detects_language:
            self.language = own.language
        self._chooses = self.language is None
        self._allowed = self._asked or CODES

    @property
    def needs_language(self) -> bool:
        """Whether `detect_language` must be called before any window is transcribed."""
        return self.language is None

    @property
    def lead(self) -> LazyRecogniser:
        """The model that every window goes to first: the one for the main language."""
        return self._model_for(self.language)

    def written_language(self, spoken: str | None) -> str | None:
        """The language of the text, which for a translation is not the one spoken."""
        return "en" if self.task == "translate" else spoken

    def draft(self, encoded: Encoded, model: LazyRecogniser, *, final: bool = True) -> Draft:
        """Gather the evidence of a window that `model` encoded. A `final` draft has no gaps."""
        recogniser, evidence = model.open(), Evidence.none(encoded.window)
        if recogniser.capabilities.takes_language:
            if not self._chooses:
                return Draft(encoded, model)
            return Draft(encoded, model, evidence.with_sound(recogniser, self._job, encoded))
        words = self._decoder(model).transcribe_after(encoded, None, [], final=final)
        evidence = evidence.with_text(words, recogniser.capabilities.languages)
        if self._chooses and not (evidence.is_sure() and evidence.is_english()):
            evidence = self._with_sound(evidence)
            if final and (disputed := evidence.disputed()):
                words = self._with_stretches_alone(evidence, words, disputed)
                evidence = evidence.with_text(words, evidence.known)
        return Draft(encoded, model, evidence, words)

    def detect_language(self, sample: Sequence[Draft]) -> tuple[str, ...]:
        """Set `language`. Returns the warnings that the user must get if this choice stands."""
        voters = [x.evidence for x in sample if x.evidence]
        found = vote(voters, self._allowed)
        if not (found.code == "en" and all(x.is_sure(_SURELY_ENGLISH) for x in voters)):
            voters = [self._with_sound(x) for x in voters[:: -(-len(voters) // _VOTERS)]]
            found = vote(voters, self._allowed)
        model = self._model_for(found.code)
        if model is self._models.main and found.code != "en":
            model = self._model_for(related_language(voters, self._allowed))
        if model is not sample[0].model:
            # It is the better detector, and only its word takes a recording from the main model.
            voters = [x.reconsidered(model.open(), self._job) for x in voters]
            found = vote(voters, self._allowed)
        own = self.recogniser.capabilities
        self.language = found.code if self._asked else own.language or found.code
        return language_warnings(own, found, voters, asked=bool(self._asked))

    def transcribe(self, batch: Sequence[Draft]) -> list[list[Passage]]:
        """The passages of each window, in the recording's time."""
        lead, decoder = self.lead, self._decoder(self.lead)
        # Windows that were under way when the language was found may have gone to another model.
        batch = [
            x if x.model is lead else self.draft(decoder.encode(x.encoded.window), lead)
            for x in batch
        ]
        if not decoder.recogniser.capabilities.takes_language:
            return [list(self._revised(draft)) for draft in batch]
        parts = [self._parts(draft) for draft in batch]
        plain = [n for n, own in enumerate(parts) if [x for _, x in own] == [self.language]]
        texts = (
            decoder.transcribe([batch[n].encoded for n in plain], self.language) if plain else []
        )
        found = {
            n: [Passage(words, self.language, lead.name)]
            for n, words in zip(plain, texts, strict=True)
        }
        return [
            found.get(n) or [self._alone(part, language, batch[n]) for part, language in own]
            for n, own in enumerate(parts)
        ]

    def transcribe_after(self, draft: Draft, settled: Passage, *, final: bool) -> Passage:
        """The words of a live window that follow the `settled`, in the language that it ends in."""
        window, words = draft.encoded.window, settled.words
        language = self._parts(draft)[-1][1]
        model, encoded = self._model_for(language), draft.encoded
        if language not in model.open().capabilities.languages:
            return self._left_out(language)
        if draft.words and model is draft.model and not words and final:
            passages = list(self._revised(draft))
            return passages[-1]._replace(words=[word for x in passages for word in x.words])
        decoder = self._decoder(model)
        if words and settled.language != language:
            rest = window[window.frames_before(words[-1].end) :]
            if not rest.speech.any():
                return Passage([], language, model.name)
            encoded, words = decoder.encode(rest), []
        elif model is not draft.model:
            encoded = decoder.encode(window)
        return Passage(
            decoder.transcribe_after(encoded, language, words, final=final), language, model.name
        )

    def _decoder(self, model: LazyRecogniser) -> GuardedDecoder:
        if model not in self._decoders:
            self._decoders[model] = GuardedDecoder(
                model.open(), self._options, self._job, self.warnings
            )
        return self._decoders[model]

    def _model_for(self, language: str | None) -> LazyRecogniser:
        lacking = language and language not in self.recogniser.capabilities.languages
        return self._models.fallback if lacking and self._models.fallback else self._models.main

    def _with_sound(self, evidence: Evidence) -> Evidence:
        if evidence.sound is not None or self._models.detector is None:
            return evidence
        return evidence.with_sound(self._models.detector.open(), self._job)

    def _labels(self, evidence: Evidence) -> list[str]:
        """The language of each stretch. A change that only the text shows may be a drift."""
        assert self.language is not None
        if not self._chooses or (self.recogniser.capabilities.language and not self._asked):
            return [self.language] * len(evidence.stretches)
        if set(labels := evidence.labels(self.language, self._allowed)) == {self.language}:
            return labels
        return self._with_sound(evidence).labels(self.language, self._allowed)

    def _parts(self, draft: Draft) -> list[tuple[Window, str | None]]:
        """The window, cut where the language changes."""
        if (evidence := draft.evidence) is None:
            return [(draft.encoded.window, self.language)]
        labelled = _joined(evidence.stretches, self._labels(evidence))
        return [(evidence.window[frames], language) for frames, language in labelled]

    def _alone(self, part: Window, language: str | None, draft: Draft | None = None) -> Passage:
        """Transcribe a part of a window with the model for its language."""
        model = self._model_for(language)
        decoder = self._decoder(model)
        whole = draft and draft.model is model and len(part) == len(draft.encoded.window)
        encoded = draft.encoded if draft and whole else decoder.encode(part)
        return Passage(decoder.transcribe([encoded], language)[0], language, model.name)

    def _with_stretches_alone(
        self, evidence: Evidence, words: list[Word], chosen: list[int]
    ) -> list[Word]:
        """The words, with the `chosen` stretches decoded again without their neighbours."""
        window, found = evidence.window, list[Word]()
        for number, frames in enumerate(evidence.stretches):
            alone = self._alone(window[frames], None).words if number in chosen else []
            found += alone or words_in(window, frames, words)
        return found

    def _revised(self, draft: Draft) -> Iterator[Passage]:
        """The draft, with what is not in the language of its stretch decoded again."""
        assert draft.evidence is not None
        window, words = draft.evidence.window, draft.words or []
        known = self.recogniser.capabilities.languages
        if not words and self.language == "en" and _is_lone_word(window):
            yield self._by_whisper(window, Passage([], "en", draft.model.name))
            return
        verdicts, is_mixed = self._verdicts(draft.evidence, words)
        for frames, (language, is_right) in _joined(draft.evidence.stretches, verdicts):
            passage = Passage(words_in(window, frames, words), language, draft.model.name)
            # Beside another language, even a text that is in the right one has more errors.
            if language in known and (is_mixed or not is_right):
                again = self._alone(window[frames], language, draft)
                readable = bool(again.words) and mean_logprob(again.words) > _READABLE
                if readable and not contradicts(again.words, language, known):
                    passage, is_right = again, True
            yield passage if is_right else self._by_whisper(window[frames], passage)

    def _verdicts(
        self, evidence: Evidence, words: list[Word]
    ) -> tuple[list[tuple[str, bool]], bool]:
        """Each stretch's language and whether its words are in it; and whether the language changes."""
        assert self.language is not None
        known = self.recogniser.capabilities.languages
        texts = [words_in(evidence.window, frames, words) for frames in evidence.stretches]
        if self._chooses and any(contradicts(text, self.language, known) for text in texts):
            evidence = self._with_sound(evidence)
        labels, verdicts = self._labels(evidence), []
        for number, (text, language) in enumerate(zip(texts, labels, strict=True)):
            is_right = language in known and not contradicts(text, language, known)
            # A few words in another language are no drift, if they sound like it too.
            quoted = None if is_right or evidence.sound is None else evidence.agreed(number)
            verdicts.append(
                (quoted, True) if quoted and quoted in self._allowed else (language, is_right)
            )
        return verdicts, len(set(labels)) > 1

    def _by_whisper(self, part: Window, drafted: Passage) -> Passage:
        """Transcribe a part that the main model did not write in its language."""
        language, known = drafted.language, self.recogniser.capabilities.languages
        assert language is not None
        model = self._models.detector if language == "en" else self._models.fallback
        if model is None:
            doubt = f"some text is not in {language_name(language)}; --model auto would mend that"
            return (
                drafted._replace(warning=doubt) if language in known else self._left_out(language)
            )
        decoder = self._decoder(model)
        encoded = decoder.encode(part)
        if self._chooses and model is self._models.fallback:  # It is the better detector.
            evidence = Evidence.none(part).with_text(drafted.words, known)
            language = vote(
                [evidence.reconsidered(decoder.recogniser, self._job, encoded)], self._allowed
            ).code
            if (
                language in known
                and drafted.words
                and not contradicts(drafted.words, language, known)
            ):
                return drafted._replace(language=language)
        return Passage(decoder.transcribe([encoded], language)[0], language, model.name)

    def _left_out(self, language: str | None) -> Passage:
        name = language_name(language or "en")
        reason = f"speech that sounds like {name} is left out: this model lacks it, and auto has it"
        return Passage([], language, self._models.main.name, reason)


def _is_lone_word(window: Window) -> bool:
    return window.seconds < _LONE_WORD_SECONDS and window.clear_seconds() > 0


def _joined(stretches: Sequence[slice], labels: Sequence[T]) -> list[tuple[slice, T]]:
    """Neighbouring stretches with equal labels as one."""
    groups = (
        list(group) for _, group in groupby(zip(stretches, labels, strict=True), lambda x: x[1])
    )
    return [(slice(own[0][0].start, own[-1][0].stop), own[0][1]) for own in groups]
