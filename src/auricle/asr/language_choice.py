"""Choosing a recording's main language, and the language of each of its stretches."""

from collections.abc import Sequence
from dataclasses import replace

from auricle.asr.decoders import Decoders
from auricle.asr.language import CODES, Evidence, related_language, vote
from auricle.asr.language_warnings import language_warnings

# The windows whose sound is asked about the main language.
_VOTERS = 3
# English that mostly has this mean log-probability is English.
# Any other text may be of a related language.
_SURELY_ENGLISH = -0.08


class LanguageChoice:
    """The languages that one recording may be in. Creating it checks those that are `asked` for."""

    def __init__(self, decoders: Decoders, asked: str | None) -> None:
        self._decoders, own = decoders, decoders.capabilities
        widest = replace(own, languages=frozenset(CODES)) if decoders.models.fallback else own
        self._asked = widest.choose_languages(asked, decoders.warnings)
        self.allowed = self._asked or CODES
        self.main: str | None = None
        """None until `detect` is called, unless it was known."""
        if len(self._asked) == 1:
            self.main = self._asked[0]
        elif own.takes_language and not own.detects_language:
            self.main = own.language
        self.is_open = self.main is None
        """Whether there is anything to choose."""

    def detect(self, sample: Sequence[Evidence], *, by_fallback: bool) -> tuple[str, ...]:
        """Set `main`, and return the warnings that the user must get if this choice stands.

        `by_fallback` says that the evidence is already that of the model for other languages.
        """
        decoders, voters, found = self._decoders, sample, vote(sample, self.allowed)
        if found.code != "en" or not self._is_english(sample):
            voters = [self.with_sound(x) for x in voters[:: -(-len(voters) // _VOTERS)]]
            found = vote(voters, self.allowed)
        related = None if found.code == "en" else related_language(voters, self.allowed)
        needed = {decoders.model_for(found.code), decoders.model_for(related)}
        if (fallback := decoders.models.fallback) and fallback in needed and not by_fallback:
            # It is the better detector, and only its word takes a recording from the main model.
            voters = [x.reconsidered(fallback.open(), decoders.job) for x in voters]
            found = vote(voters, self.allowed)
        own = decoders.capabilities
        self.main = found.code if self._asked else own.language or found.code
        return language_warnings(own, found, voters, asked=bool(self._asked))

    def with_sound(self, evidence: Evidence) -> Evidence:
        """The evidence with the detector's view, unless it has a view of all its sound already."""
        detector = self._decoders.models.detector
        if detector is None or (evidence.sound is not None and not evidence.is_partial):
            return evidence
        return evidence.with_sound(detector.open(), self._decoders.job)

    def labels(self, evidence: Evidence) -> list[str]:
        """The language of each stretch. A change that only the text shows may be a drift."""
        assert self.main is not None
        if not self.is_open or (self._decoders.capabilities.language and not self._asked):
            return [self.main] * len(evidence.stretches)
        if set(labels := evidence.labels(self.main, self.allowed)) == {self.main}:
            return labels
        return self.with_sound(evidence).labels(self.main, self.allowed)

    def _is_english(self, sample: Sequence[Evidence]) -> bool:
        """Whether windows whose text is English sound so too, or need not be asked."""
        unsure = [evidence for evidence in sample if not evidence.is_sure(_SURELY_ENGLISH)]
        return (
            2 * len(unsure) < len(sample)
            or vote([self.with_sound(unsure[0])], self.allowed).code == "en"
        )
