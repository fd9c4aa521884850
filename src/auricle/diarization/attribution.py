"""From the spans and words of a whole recording to turns and words with named speakers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from auricle.base.arrays import Floats
from auricle.diarization.protocols import Diarization, Diarizer
from auricle.diarization.spans import Span, mean_embedding
from auricle.diarization.turns import to_turns
from auricle.diarization.voices import Voice
from auricle.diarization.word_speakers import word_speakers
from auricle.errors import Warnings
from auricle.options import SpeakerCount
from auricle.transcript import Turn, Word


class SpeakerAttribution:
    """Gathers the spans of one recording, and its words if it has any, and then names them."""

    def __init__(self, diarizer: Diarizer, count: SpeakerCount, known: Sequence[Voice]) -> None:
        self._diarizer, self._count, self._known = diarizer, count, known
        self._words: dict[int | None, list[Word]] = defaultdict(list)
        self._spans: dict[int | None, list[Span]] = defaultdict(list)

    def add(self, channel: int | None, spans: Sequence[Span], words: Sequence[Word] = ()) -> None:
        """Take the next window. `channel` is None unless channels are speakers.

        A span that may be a noise is kept only if it holds a word, or if the words have no other.
        """
        kept = [x for x in spans if x.clear or any(x.overlaps(w.start, w.end) for w in words)]
        if words or kept:
            self._words[channel] += words
            self._spans[channel] += kept or spans

    def finish(
        self, warnings: Warnings, language: str | None = None
    ) -> tuple[list[Word], list[Turn]]:
        """The words in the order in which they were added, and the turns by their start.

        `language` is that of the words, for telling where their sentences end.
        """
        words = [word for part in self._words.values() for word in part]
        if not any(self._spans.values()):
            return words, []
        if None in self._spans:
            found = self._diarizer.diarize(self._spans[None], self._count)
            labels = word_speakers(words, found.exclusive_turns, language)
        else:
            found = self._by_channel()
            labels = [str(channel) for channel, own in self._words.items() for _ in own]
        self._warn_of_count(len(set(labels or found.embeddings)), warnings)
        turns = sorted(found.turns, key=lambda turn: turn.start)
        said = [label for _, label in sorted(zip((w.start for w in words), labels, strict=True))]
        names = speaker_names(
            [*said, *(turn.speaker for turn in turns)],
            found.embeddings,
            self._known,
            self._diarizer.calibration.name_threshold,
        )
        return (
            [replace(word, speaker=names[x]) for word, x in zip(words, labels, strict=True)],
            [replace(turn, speaker=names[turn.speaker]) for turn in turns],
        )

    def _by_channel(self) -> Diarization:
        turns = [
            turn
            for channel, spans in self._spans.items()
            for turn in to_turns(spans, np.full(sum(len(span.times) for span in spans), channel))
        ]
        embeddings = {str(channel): mean_embedding(x) for channel, x in self._spans.items()}
        return Diarization(turns, [], embeddings)

    def _warn_of_count(self, found: int, warnings: Warnings) -> None:
        if found < (least := self._count.least):
            warnings.add(f"too little speech to tell {least} speakers apart; found {found}")
        if found == 1 and None not in self._spans:
            warnings.add("only one channel has speech of its own, so all is one speaker's")


def speaker_names(
    order: Sequence[str], embeddings: Mapping[str, Floats], known: Sequence[Voice], threshold: float
) -> dict[str, str]:
    """A name for each label. A known voice's goes to the speaker most like it, above `threshold`.

    The others are numbered as they first come in `order`.
    """
    pairs = [
        (float(embedding @ voice.vector), label, voice.name)
        for label, embedding in embeddings.items()
        for voice in known
    ]
    names: dict[str, str] = {}
    for cosine, label, name in sorted(pairs, reverse=True):
        if cosine > threshold and label not in names and name not in names.values():
            names[label] = name
    strangers = dict.fromkeys(label for label in order if label not in names)
    return names | {label: numbered_name(number) for number, label in enumerate(strangers)}


def numbered_name(number: int) -> str:
    """The name of a speaker whose voice is not known."""
    return f"SPEAKER_{number:02d}"
