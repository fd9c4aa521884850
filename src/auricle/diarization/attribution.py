"""From the spans and words of a whole recording to turns and words with named speakers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from auricle.diarization.naming import known_names, numbered_name
from auricle.diarization.protocols import Diarization, Diarizer
from auricle.diarization.spans import Span, Voiceprint
from auricle.diarization.turns import span_turns
from auricle.diarization.voices import Voice
from auricle.diarization.word_speakers import word_speakers
from auricle.errors import Warnings
from auricle.options import SpeakerCount
from auricle.transcript import Turn, Word

TOO_FEW_SPEAKERS = "too little speech to tell"
"""How the warning begins that a stated count was not met."""


class SpeakerAttribution:
    """Gathers the spans of one recording, and its words if it has any, and then names them."""

    def __init__(self, diarizer: Diarizer, count: SpeakerCount, known: Sequence[Voice]) -> None:
        self._diarizer, self._count, self._known = diarizer, count, known
        self._words: dict[int | None, list[Word]] = defaultdict(list)
        self._spans: dict[int | None, list[Span]] = defaultdict(list)

    def add(self, channel: int | None, spans: Sequence[Span], words: Sequence[Word] = ()) -> None:
        """Take the next window. `channel` is None unless channels are speakers."""
        self._words[channel] += words
        self._spans[channel] += spans

    def finish(
        self, warnings: Warnings, language: str | None = None
    ) -> tuple[list[Word], list[Turn]]:
        """The words in the order in which they were added, and the turns by their start.

        `language` is that of the words, for telling where their sentences end.
        """
        words = [word for part in self._words.values() for word in part]
        spans = {
            channel: spoken
            for channel, own in self._spans.items()
            if (spoken := _spoken(own, self._words[channel] or self._words.get(None, [])))
        }
        if not spans:
            return words, []
        by_voice = None in spans
        found = self._diarizer.diarize(spans[None], self._count) if by_voice else _channels(spans)
        labels = list[str]()
        for channel, own in self._words.items():
            unknown = channel is None
            labels += (
                word_speakers(own, found.turns, language) if unknown else [str(channel)] * len(own)
            )
        count = len(set(labels or found.voiceprints))
        if count < self._count.least:
            warnings.add(f"{TOO_FEW_SPEAKERS} {self._count.least} speakers apart; found {count}")
        if count == 1 and not by_voice:
            warnings.add("only one channel has speech of its own, so all is one speaker's")
        said = [label for _, label in sorted(zip((w.start for w in words), labels, strict=True))]
        names = self._names(found, [*said, *(turn.speaker for turn in found.turns)])
        return (
            [replace(word, speaker=names[x]) for word, x in zip(words, labels, strict=True)],
            [replace(turn, speaker=names[turn.speaker]) for turn in found.turns],
        )

    def _names(self, found: Diarization, order: Sequence[str]) -> dict[str, str]:
        """A name for each label. Strangers are numbered as they first come in `order`."""
        names = known_names(found.voiceprints, self._known, self._diarizer.calibration.name_margin)
        strangers = dict.fromkeys(label for label in order if label not in names)
        return names | {label: numbered_name(number) for number, label in enumerate(strangers)}


def _spoken(spans: list[Span], words: Sequence[Word]) -> list[Span]:
    """A span that may be a noise counts only if it holds a word, or if the words have no other."""
    starts, ends = np.array([[x.start for x in words], [x.end for x in words]])
    kept = [x for x in spans if x.clear or ((starts <= x.end) & (x.start <= ends)).any()]
    return kept if kept or not words else spans


def _channels(spans: dict[int | None, list[Span]]) -> Diarization:
    """Each channel as one speaker."""
    turns = [
        turn
        for channel, own in spans.items()
        for turn in span_turns(own, [channel or 0] * len(own))
    ]
    voiceprints = {str(channel): Voiceprint.of(own) for channel, own in spans.items()}
    return Diarization(sorted(turns, key=lambda turn: turn.start), voiceprints)
