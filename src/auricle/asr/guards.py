"""The guards: finding loops, skipped speech and invented text in a decoded window."""

from bisect import bisect_right
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby, pairwise

import numpy as np

from auricle.asr.protocol import DecodingResult
from auricle.audio.activity import FRAME_SECONDS, speech_frames
from auricle.audio.windows import Window
from auricle.transcript import Word

# OpenAI's thresholds for text that was invented over silence.
NO_SPEECH_THRESHOLD, LOGPROB_THRESHOLD = 0.6, -1.0
# Mean log-probabilities, and the no-speech probability under which such words are surely speech.
# Screamed sentences reach 0.17 at -0.4; barks, sneezes and crying seldom get under 0.25.
_SURELY_SPEECH = ((-1.0, -0.5), (0.18, 0.25))
# No token lasts this long, so speech of this length between two tokens was skipped.
_SKIPPED_SECONDS = 2.0
# A stretch's score is the detector's mean probability plus these times the decoder's two figures.
_LOGPROB_WEIGHT, _NO_SPEECH_WEIGHT = 0.15, -0.4
# Seconds of speech, and the score that so much needs. Losing a long stretch is the worse error.
_SCORE_THRESHOLDS = ((2.0, 8.0), (0.45, 0.25))
# Without a no-speech probability: seconds of clear speech, and the mean log-probability that words
# need with so much. Barks and sneezes get words, but seldom both. Beside `_TALK_SECONDS` of sure
# speech a short sound is far more often a reply, and needs less.
_CLEAR_SECONDS = (0.0, 0.25, 0.5, 1.0, 2.0)
_NEEDED_ALONE, _NEEDED_IN_TALK = (-0.16, -0.35, -0.5, -0.8, -3.0), (-0.3, -1.0, -1.5, -2.0, -3.0)
_TALK_SECONDS = 2.0


class Fault(Enum):
    """Why a window should be decoded again."""

    UNFINISHED = auto()
    """The decoder looped or reached its token limit."""
    SKIPPED = auto()
    """A stretch of speech got no words."""
    LOW_CONFIDENCE = auto()
    """The decoder found its own text unlikely, or none of the text was kept."""


@dataclass(frozen=True)
class CheckedResult:
    """The words of a window that passed the guards, in the recording's time, and its fault."""

    words: list[Word]
    fault: Fault | None = None
    gap: tuple[float, float] | None = None
    """Where speech was skipped, in seconds of the window."""


def check(result: DecodingResult, *, verbatim: bool) -> CheckedResult:
    """Drop invented words and look for a fault. Only `verbatim` text can show skipped speech."""
    window, unlikely = result.window, result.avg_logprob < LOGPROB_THRESHOLD
    if (result.no_speech_prob or 0) > NO_SPEECH_THRESHOLD and (unlikely or result.stop == "loop"):
        return CheckedResult([], Fault.LOW_CONFIDENCE)
    if not (words := _spoken_words(result)):
        return CheckedResult([], Fault.LOW_CONFIDENCE)
    if result.stop != "end":
        return CheckedResult(words, Fault.UNFINISHED)
    gap = max(_gaps(result), key=lambda gap: window.speech_seconds(*gap))
    if verbatim and window.speech_seconds(*gap) > _SKIPPED_SECONDS:
        return CheckedResult(words, Fault.SKIPPED, gap)
    return CheckedResult(words, Fault.LOW_CONFIDENCE if unlikely else None)


def _gaps(result: DecodingResult) -> list[tuple[float, float]]:
    """The times of the window between its tokens, or failing those between its words."""
    if result.token_times is not None:
        return list(pairwise([0.0, *result.token_times, result.window.seconds]))
    ends = [0.0, *(word.end for word in result.words)]
    starts = [*(word.start for word in result.words), result.window.seconds]
    return list(zip(ends, starts, strict=True))


def _spoken_words(result: DecodingResult) -> list[Word]:
    """The words in the recording's time, without those of a stretch that is probably not speech."""
    words = list[Word]()
    for word in result.words:
        start, end = result.window.to_recording_time(word.start, word.end)
        words.append(replace(word, start=start, end=end))
    stretches = result.window.stretches()
    starts = [stretch.start for stretch in stretches[1:]]
    groups = groupby(words, key=lambda word: bisect_right(starts, word.start))
    said = [(stretches[index], list(group)) for index, group in groups]
    if (no_speech_prob := result.no_speech_prob) is not None:
        return [word for pair in said if _is_speech(*pair, no_speech_prob) for word in pair[1]]
    sure = (pair[0] for pair in said if _is_sure(*pair, _NEEDED_ALONE))
    in_talk = any(stretch.clear_seconds() >= _TALK_SECONDS for stretch in sure)
    needed = _NEEDED_IN_TALK if in_talk else _NEEDED_ALONE
    return [word for pair in said if _is_sure(*pair, needed) for word in pair[1]]


def _logprob(words: list[Word]) -> float:
    return float(np.log([word.probability + 1e-3 for word in words]).mean())


def _is_sure(stretch: Window, words: list[Word], needed: tuple[float, ...]) -> bool:
    """Whether the decoder is as sure of the words as is `needed` for so much clear speech."""
    least = np.interp(stretch.clear_seconds(), _CLEAR_SECONDS, needed)
    return bool(stretch.speech.any() and _logprob(words) > least)


def _is_speech(stretch: Window, words: list[Word], no_speech_prob: float) -> bool:
    """Whether the decoder is sure of the words, or else it and the detector believe them enough.

    Barks, coughs and music get past the detector, and get words from the decoder. The detector's
    second look does not count here, as that lets still more of them through.
    """
    logprob = _logprob(words)
    if no_speech_prob < np.interp(logprob, *_SURELY_SPEECH) and logprob > LOGPROB_THRESHOLD:
        return bool(stretch.speech.any())
    if not (speech := speech_frames(stretch.raw_speech_probs)).any():
        return False
    score = stretch.raw_speech_probs[speech].mean()
    score = score + _LOGPROB_WEIGHT * logprob + _NO_SPEECH_WEIGHT * no_speech_prob
    return bool(score >= np.interp(speech.sum() * FRAME_SECONDS, *_SCORE_THRESHOLDS))
