"""The second phase: from the spans and words of a whole recording to named speakers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from auricle.base.arrays import Floats
from auricle.diarization.clustering import cluster
from auricle.diarization.resegmentation import resegment
from auricle.diarization.spans import Span, voice_of
from auricle.diarization.turns import to_turns, with_overlap
from auricle.diarization.voices import Voice
from auricle.diarization.word_speakers import word_speakers
from auricle.errors import Warnings
from auricle.options import SpeakerCount
from auricle.transcript import Turn, Word

# benchmarks/voices.py measures what this misses and whom it mistakes.
NAMED_ABOVE = 0.62


class Notes:
    """What is kept of the windows, for each channel that is a speaker or else under None."""

    def __init__(self) -> None:
        self._words: dict[int | None, list[Word]] = defaultdict(list)
        self._spans: dict[int | None, list[Span]] = defaultdict(list)

    def add(self, side: int | None, words: Sequence[Word], spans: Sequence[Span]) -> None:
        if words or spans:
            self._words[side] += words
            self._spans[side] += spans

    def attributed(
        self,
        count: SpeakerCount | None,
        known: Sequence[Voice],
        warnings: Warnings,
        language: str | None = None,
    ) -> tuple[list[Word], list[Turn]]:
        """The words in the order in which they were added, and the turns by their start.

        `language` is that of the words, for telling where their sentences end.
        """
        words = [word for part in self._words.values() for word in part]
        if count is None or not any(self._spans.values()):
            return words, []
        labels, turns, groups = (
            self._by_voice(count, language) if None in self._spans else self._by_channel()
        )
        if (found := len(set(labels or groups))) < count.least:
            cause = f"too little speech to tell {count.least} speakers apart"
            warnings.add(f"{cause}; found {found}")
        if found == 1 and None not in self._spans:
            warnings.add("only one channel has speech of its own, so all is one speaker's")
        turns.sort(key=lambda turn: turn.start)
        said = [label for _, label in sorted(zip((w.start for w in words), labels, strict=True))]
        voices = {label: voice_of(spans) for label, spans in groups.items()}
        names = speaker_names([*said, *(turn.speaker for turn in turns)], voices, known)
        return (
            [replace(word, speaker=names[x]) for word, x in zip(words, labels, strict=True)],
            [replace(turn, speaker=names[turn.speaker]) for turn in turns],
        )

    def _by_voice(
        self, count: SpeakerCount, language: str | None
    ) -> tuple[list[str], list[Turn], dict[str, list[Span]]]:
        spans, groups = self._spans[None], defaultdict(list)
        labels = cluster(spans, count)
        for span, label in zip(spans, labels, strict=True):
            groups[str(label)].append(span)
        first, second = resegment(spans, labels)
        turns = to_turns(spans, first)
        speakers = word_speakers(self._words[None], turns, language)
        return speakers, with_overlap(spans, turns, second), groups

    def _by_channel(self) -> tuple[list[str], list[Turn], dict[str, list[Span]]]:
        labels = [str(side) for side, words in self._words.items() for _ in words]
        turns = [
            turn
            for side, spans in self._spans.items()
            for turn in to_turns(spans, np.full(sum(len(span.times) for span in spans), side))
        ]
        return labels, turns, {str(side): spans for side, spans in self._spans.items()}


def speaker_names(
    order: Sequence[str], voices: Mapping[str, Floats], known: Sequence[Voice]
) -> dict[str, str]:
    """A name goes to the speaker most like its voice, if alike enough. The others are numbered."""
    pairs = [
        (float(x @ voice.vector), label, voice.name)
        for label, x in voices.items()
        for voice in known
    ]
    names: dict[str, str] = {}
    for cosine, label, name in sorted(pairs, reverse=True):
        if cosine > NAMED_ABOVE and label not in names and name not in names.values():
            names[label] = name
    strangers = dict.fromkeys(label for label in order if label not in names)
    return names | {label: stranger(number) for number, label in enumerate(strangers)}


def stranger(number: int) -> str:
    return f"SPEAKER_{number:02d}"
