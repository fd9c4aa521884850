"""One decoding of a window: its words, and the guards' verdict on them."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby, pairwise

import numpy as np

from auricle.asr.whisper.alignment import Alignment, align
from auricle.asr.whisper.search import Hypothesis, cycle_length
from auricle.asr.whisper.tokenizer import Vocabulary
from auricle.audio.activity import FRAME_SECONDS, speech_frames
from auricle.audio.windows import Window
from auricle.transcript import Word

# Whisper's own thresholds for text that was invented over silence.
_NO_SPEECH, _DOUBTFUL = 0.6, -1.0
# Mean log-probabilities, and the no-speech probability under which such words are surely speech.
# Screamed sentences reach 0.17 at -0.4; barks, sneezes and crying seldom get under 0.25.
_SURELY_SPEECH = ((-1.0, -0.5), (0.18, 0.25))
_LONGEST_UNHEARD_SECONDS = 2.0
# The decoder turns to a word's punctuation before the word has died away.
_TAIL_SECONDS = 0.15
# Seconds of speech, and the belief that so much needs.
_BELIEF_NEEDED = ((2.0, 8.0), (0.45, 0.25))


class Fault(Enum):
    UNFINISHED = auto()
    """It looped or reached the token limit."""
    SKIPPED = auto()
    """A stretch of speech got no words."""
    DOUBTFUL = auto()
    """The decoder found its own text unlikely."""


@dataclass(frozen=True)
class Attempt:
    words: list[Word]
    fault: Fault | None = None
    gap: tuple[float, float] | None = None
    """When in the window speech was skipped."""


def judge(
    window: Window, found: Hypothesis, no_speech: float, vocabulary: Vocabulary, *, verbatim: bool
) -> Attempt:
    """Time the words and look for faults. Only `verbatim` text can be held against the speech."""
    doubtful = found.confidence < _DOUBTFUL
    if no_speech > _NO_SPEECH and (doubtful or found.stop == "loop"):
        return Attempt([], Fault.DOUBTFUL)
    found = _without_repeats(found)
    alignment = align(found.attention, window.seconds)
    words = _believed(_timed_words(window, found, alignment, vocabulary), window, no_speech)
    if not words:
        return Attempt([], Fault.DOUBTFUL)
    if found.stop != "end":
        return Attempt(words, Fault.UNFINISHED)
    gaps = pairwise([0.0, *alignment.peaks, window.seconds])
    gap = max(gaps, key=lambda gap: window.speech_seconds(*gap))
    if verbatim and window.speech_seconds(*gap) > _LONGEST_UNHEARD_SECONDS:
        return Attempt(words, Fault.SKIPPED, gap)
    return Attempt(words, Fault.DOUBTFUL if doubtful else None)


def _believed(words: list[Word], window: Window, no_speech: float) -> list[Word]:
    """Drop the words of each stretch that is probably not speech."""
    kept: list[Word] = []
    stretches = window.stretches()
    starts = [stretch.start for stretch in stretches[1:]]
    for index, group in groupby(words, key=lambda word: bisect_right(starts, word.start)):
        inside = list(group)
        if _is_speech(stretches[index], inside, no_speech):
            kept += inside
    return kept


def _is_speech(stretch: Window, words: list[Word], no_speech: float) -> bool:
    """Whether the decoder is sure of the words, or else it and the detector believe them enough.

    Barks, coughs and music get past the detector, and get words from the decoder. Its second look
    does not count here, as that lets still more of them through. A long stretch needs less belief,
    as losing real speech is the worse error.
    """
    confidence = np.log([word.probability + 1e-3 for word in words]).mean()
    if no_speech < np.interp(confidence, *_SURELY_SPEECH) and confidence > _DOUBTFUL:
        return bool(stretch.speech.any())
    if not (speech := speech_frames(stretch.raw_speech_probs)).any():
        return False
    belief = stretch.raw_speech_probs[speech].mean() + 0.15 * confidence - 0.4 * no_speech
    return bool(belief >= np.interp(speech.sum() * FRAME_SECONDS, *_BELIEF_NEEDED))


def _without_repeats(found: Hypothesis) -> Hypothesis:
    """Cut a loop back to its first round."""
    if found.stop != "loop":
        return found
    period, length = cycle_length(found.tokens), len(found.tokens)
    while length > period and found.tokens[length - 1] == found.tokens[length - 1 - period]:
        length -= 1
    return replace(found, tokens=found.tokens[:length], attention=found.attention[: length + 1])


def _timed_words(
    window: Window, found: Hypothesis, alignment: Alignment, vocabulary: Vocabulary
) -> list[Word]:
    words: list[Word] = []
    spelled, times = vocabulary.words(found.tokens), alignment.starts
    starts = [*(times[tokens.start] for _, tokens in spelled), window.seconds]
    for (text, tokens), (start, following) in zip(spelled, pairwise(starts), strict=True):
        start, end = window.to_recording_time(
            start, min(times[tokens.stop] + _TAIL_SECONDS, following)
        )
        probability = np.exp(found.scores[tokens.start : tokens.stop]).mean()
        words.append(Word(text, start, end, round(float(probability), 3)))
    return words
