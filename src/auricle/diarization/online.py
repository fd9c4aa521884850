"""Telling speakers apart as they speak, with no second thoughts."""

from collections.abc import Sequence

import numpy as np

from auricle.base.arrays import Floats, unit
from auricle.diarization.naming import known_names, numbered_name
from auricle.diarization.protocols import Diarizer
from auricle.diarization.spans import Span, Voiceprint
from auricle.diarization.turns import span_turns
from auricle.diarization.voices import Voice
from auricle.diarization.word_speakers import word_speakers
from auricle.options import SpeakerCount
from auricle.transcript import Word

# A shorter span says too little of its voice to start a speaker.
_NEW_SPEAKER_SECONDS = 1.2
# So much speech has a cosine of about a half with its speaker's true embedding.
_HALF_SURE_SECONDS = 0.5
# What a new speaker counts as having said before their first span is added.
_FIRST_SECONDS = 0.3


class OnlineDiarizer:
    """Gives the spans of a live stream their speakers, one by one and for good.

    Each speaker is the mean of the spans that went to them and were like them. A known voice has
    a number until there is enough speech to be sure of it.
    """

    def __init__(
        self, diarizer: Diarizer, count: SpeakerCount, known: Sequence[Voice] = ()
    ) -> None:
        self.diarizer = diarizer
        self._most, self._known = count.most, known
        self._sums: list[Floats] = []
        self._seconds: list[float] = []
        self._names: list[str] = []
        self._strangers = self._latest = 0
        self._learned_until = 0.0

    def name(self, words: Sequence[Word], spans: Sequence[Span]) -> list[str | None]:
        """The speaker of each word.

        `spans` may reach before and after the words, and may have been seen in part before.
        """
        start, end = words[0].start, words[-1].end
        if not (spans := [span for span in spans if span.overlaps(start, end)]):
            return [self._names[self._latest] if self._names else None] * len(words)
        turns = span_turns(spans, [self.assign(span) for span in spans])
        return [self._names[int(label)] for label in word_speakers(words, turns)]

    def assign(self, span: Span) -> int:
        """The number of the span's speaker, who may be new."""
        calibration = self.diarizer.calibration
        cosines = unit(np.array(self._sums)) @ span.vector if self._sums else np.zeros(0)
        voice = self._absent_voice(Voiceprint.of([span]))
        if voice is not None and voice.vector @ span.vector <= cosines.max(initial=-1):
            voice = None
        likeness = cosines / _sureness(np.array(self._seconds))
        alike = likeness.max(initial=-1) >= calibration.new_speaker_threshold * _sureness(
            np.array(span.seconds)
        )
        new = voice is not None or (not alike and span.seconds >= _NEW_SPEAKER_SECONDS)
        if not self._sums or (new and len(self._sums) < self._most):
            self._latest, alike = self._add(span, voice), True
        else:
            self._latest = int(likeness.argmax())
        if alike:
            unseen = span.seconds * float((span.times[:, 0] >= self._learned_until).mean())
            self._sums[self._latest] += unseen * span.vector
            self._seconds[self._latest] += unseen
            self._recognise(self._latest)
        self._learned_until = max(self._learned_until, span.end)
        return self._latest

    def _absent_voice(self, speech: Voiceprint) -> Voice | None:
        """The known voice that this surely is, unless a speaker already has its name."""
        names = known_names({"": speech}, self._known, self.diarizer.calibration.name_margin)
        found = (x for x in self._known if x.name in names.values() and x.name not in self._names)
        return next(found, None)

    def _recognise(self, speaker: int) -> None:
        """Give a numbered speaker a name from now on, if all their speech so far earns one."""
        if all(voice.name != self._names[speaker] for voice in self._known):
            speech = Voiceprint(unit(self._sums[speaker]), self._seconds[speaker])
            if voice := self._absent_voice(speech):
                self._names[speaker] = voice.name

    def _add(self, span: Span, voice: Voice | None) -> int:
        self._names.append(numbered_name(self._strangers) if voice is None else voice.name)
        self._sums.append(0.1 * span.vector if voice is None else voice.seconds * voice.vector)
        self._seconds.append(_FIRST_SECONDS if voice is None else voice.seconds)
        self._strangers += voice is None
        return len(self._sums) - 1


def _sureness(seconds: Floats) -> Floats:
    """About the cosine between the vector of so much speech and its speaker's true one."""
    return seconds / (seconds + _HALF_SURE_SECONDS)
