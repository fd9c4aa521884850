"""Mending the draft of a model that cannot be told the language.

It makes up text for a language that it lacks, and now and then writes one that it has in another.
"""

from collections.abc import Iterator

import numpy as np

from auricle.asr.decoders import Decoders, Passage
from auricle.asr.language import Evidence, joined, mean_logprob, vote, words_in
from auricle.asr.language_choice import LanguageChoice
from auricle.asr.text_language import contradicts
from auricle.audio.windows import Window
from auricle.base.languages import language_name
from auricle.transcript import Word

# Under this mean log-probability, text that was kept to a script is only its sounds.
_READABLE = -0.5
# Over this one, decoding it again gains nothing.
_CERTAIN = -0.03
# On so little speech Whisper small does no better, and is not worth its download.
_BRIEF_SECONDS = 2.0
# Without any context, a transducer is unsure of one word in five. Whisper knows those better.
_LONE_WORD_SECONDS = 2.5


class Reviser:
    """Checks the main model's words against the language of their stretch."""

    def __init__(self, decoders: Decoders, languages: LanguageChoice) -> None:
        self._decoders, self._languages = decoders, languages
        self._models, self._known = decoders.models, decoders.capabilities.languages

    def weighed(
        self, window: Window, words: list[Word], *, final: bool
    ) -> tuple[Evidence, list[Word]]:
        """The evidence of a draft, and its words. Only sure English goes without the detector.

        In a `final` draft, stretches that took on a neighbour's language are decoded again alone.
        """
        evidence = Evidence.none(window).with_text(words, self._known)
        if not self._languages.is_open or (evidence.is_sure() and evidence.is_english()):
            return evidence, words
        if evidence.is_english() and self._models.detector:
            detector, job = self._models.detector.open(), self._decoders.job
            return evidence.with_sound_where_unsure(detector, job), words
        evidence = self._languages.with_sound(evidence)
        if not (final and (disputed := evidence.disputed())):
            return evidence, words
        mended = list[Word]()
        for number, frames in enumerate(evidence.stretches):
            alone = self._decoders.passage(window[frames], None).words if number in disputed else []
            mended += alone or words_in(window, frames, words)
        return evidence.with_text(mended, self._known), mended

    def revised(self, evidence: Evidence, words: list[Word]) -> Iterator[Passage]:
        """The draft, with what is not in the language of its stretch decoded again."""
        window, name = evidence.window, self._models.main.name
        is_lone_word = window.seconds < _LONE_WORD_SECONDS and window.clear_seconds() > 0
        if is_lone_word and not words and self._languages.main == "en":
            yield self._by_whisper(window, Passage([], "en", name))
            return
        verdicts, is_mixed = self._verdicts(evidence, words)
        for frames, (language, is_right) in joined(evidence.stretches, verdicts):
            passage = Passage(words_in(window, frames, words), language, name)
            # Beside another language, even a text that is in the right one has more errors.
            sureness = mean_logprob(passage.words) if is_right and passage.words else -np.inf
            if language in self._known and (not is_right or (is_mixed and sureness < _CERTAIN)):
                again = self._decoders.passage(window[frames], language)
                fits = self._is_in(again.words, language) and _is_readable(again, window[frames])
                if fits and mean_logprob(again.words) > sureness:
                    passage, is_right = again, True
            yield passage if is_right else self._by_whisper(window[frames], passage)

    def _verdicts(
        self, evidence: Evidence, words: list[Word]
    ) -> tuple[list[tuple[str, bool]], bool]:
        """Each stretch's language and whether its words are right; and whether they differ."""
        languages, verdicts = self._languages, []
        texts = [words_in(evidence.window, frames, words) for frames in evidence.stretches]
        if languages.is_open and any(x and not self._is_in(x, languages.main) for x in texts):
            evidence = languages.with_sound(evidence)
        labels = languages.labels(evidence)
        for number, (text, language) in enumerate(zip(texts, labels, strict=True)):
            if self._is_in(text, language) or (not text and language in self._known):
                verdicts.append((language, True))
            elif (quoted := evidence.agreed(number)) and quoted in languages.allowed:
                verdicts.append((quoted, True))  # It is no drift, as it sounds like that too.
            else:
                verdicts.append((language, False))
        return verdicts, len(set(labels)) > 1

    def _is_in(self, words: list[Word], language: str | None) -> bool:
        if not words or language is None or language not in self._known:
            return False
        return not contradicts(words, language, self._known)

    def _by_whisper(self, part: Window, drafted: Passage) -> Passage:
        """Transcribe a part that the main model did not write in its language.

        The detector is at hand, and good enough at English.
        """
        language, decoders = drafted.language, self._decoders
        assert language is not None
        model = self._models.detector if language == "en" else self._models.fallback
        if model is None and language not in self._known:
            return decoders.left_out(language)
        if model is None:
            doubt = f"some text is not in {language_name(language)}; --model auto would mend that"
            return drafted._replace(warning=doubt)
        encoded = decoders.of(model).encode(part)
        if self._languages.is_open and model is self._models.fallback:
            evidence = Evidence.none(part).with_text(drafted.words, self._known)
            evidence = evidence.reconsidered(model.open(), decoders.job, encoded)
            language = vote([evidence], self._languages.allowed).code
            if self._is_in(drafted.words, language):
                return drafted._replace(language=language)
        return decoders.passage(part, language, model, encoded)


def _is_readable(passage: Passage, part: Window) -> bool:
    is_brief = passage.language != "en" and part.clear_seconds() < _BRIEF_SECONDS
    return is_brief or mean_logprob(passage.words) > _READABLE
