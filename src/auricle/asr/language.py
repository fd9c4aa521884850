"""The language of each stretch of a window, from its sound and from the text that it was given.

Both give evidence in nats for each language. A hidden Markov model then labels the stretches, so
that one which tells little goes with its neighbours, or with the recording's main language.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import compress, groupby, pairwise
from typing import NamedTuple, Self, TypeVar

import numpy as np

from auricle.asr.protocol import Encoded, Recogniser
from auricle.asr.text_language import text_logprobs
from auricle.audio.activity import FRAME_SECONDS
from auricle.audio.windows import Window
from auricle.base.arrays import Floats, log_softmax, runs
from auricle.base.languages import LANGUAGES
from auricle.base.viterbi import best_path
from auricle.runtime.workers import Job
from auricle.transcript import Word

T = TypeVar("T")

CODES = list(LANGUAGES)
"""The language of each column of the evidence."""
_ENGLISH = CODES.index("en")

# A stretch ends at a pause of this many frames, and failing one, once it is longer than this.
_PAUSE_FRAMES, _LONGEST_SECONDS = 6, 8.0
_SHORTEST_SECONDS = 0.9
# A stretch's evidence counts once for so much clear speech, and at most twice.
_UNIT_SECONDS, _MOST_WEIGHT = 2.7, 2.0
# The detector is wrong more often than its smallest probabilities say.
_LEAST_PROBABILITY = 1e-3
# The probability from which the detector can dispute a text.
_CLEAR_SOUND = 0.3
# In nats: what a change of language costs, and what a window pays at each end unless it is then in
# the recording's main language.
_CHANGE_COST, _EDGE_COST = 4.0, 2.0

# What the mean log-probability of a transducer's words says. In its own languages it is mostly
# over -0.1, and in others mostly under -0.3.
_CONFIDENCES = (-0.9, -0.5, -0.25, -0.05)
_FOR_OTHER_LANGUAGES = (5.0, 2.0, -0.5, -7.0)
_MOST_FROM_TEXT = (0.5, 1.5, 4.0, 10.0)
# English is the language that it drifts into, so English text proves less.
_MOST_FROM_ENGLISH = 4.0
# Naive Bayes counts each letter many times over.
_TEXT_SCALE = 0.5
# A word or two of English often come out in another language, and seldom the other way round.
# These are weights of evidence, and the nats that English gains with so little.
_ENGLISH_PRIOR = (0.3, 1.0), (1.5, 0.0)
# Text with at least this confidence needs no second witness. Speech without words has the other.
_SURE, _WORDLESS = -0.2, -0.25
_WORDLESS_SECONDS = 1.2
# A weight of evidence that cannot pay for a change of language.
_MOMENT = 0.55
# The weight of sound above which the detector alone is seldom wrong: 12 s of speech.
_ENOUGH_SOUND = 4.0


class Vote(NamedTuple):
    """A recording's main language."""

    code: str
    certainty: float
    """The mean probability of each stretch's likeliest language."""


@dataclass(frozen=True)
class Evidence:
    """What speaks for each language in each stretch of one window."""

    window: Window
    stretches: list[slice]
    sound: Floats | None = None
    """(stretches, languages): a detector's log-probabilities."""
    text: Floats | None = None
    """(stretches, languages): what the words and their confidence add."""
    confidences: Floats | None = None
    """(stretches,): the mean log-probability of the words. 0 where there is nothing to doubt."""
    known: Collection[str] = ()
    """The languages of the recogniser that wrote them."""
    pools: bool = True
    """Whether all other languages count as one, which suits a weak detector."""
    is_partial: bool = False
    """Whether the detector was asked about only some of the stretches."""

    @classmethod
    def none(cls, window: Window) -> Self:
        """The window cut into stretches, of which nothing is known yet."""
        ends = np.cumsum([0, *_stretch_lengths(window)]).tolist()
        return cls(window, [slice(*pair) for pair in pairwise(ends)])

    def with_sound(self, detector: Recogniser, job: Job, encoded: Encoded | None = None) -> Self:
        """With the view of a recogniser that detects languages, and its own pass if any."""
        found = detector.language_probs(self.window, self.stretches, job, encoded)
        probs = np.array([[own.get(code, 0.0) for code in CODES] for own in found])
        return replace(
            self, sound=np.log(np.nan_to_num(probs) + _LEAST_PROBABILITY), is_partial=False
        )

    def with_text(self, words: Sequence[Word], known: Collection[str]) -> Self:
        """With the words of a recogniser that chose among the `known` languages by itself."""
        text, confidences = np.zeros((len(self.stretches), len(CODES))), []
        inside = np.isin(CODES, list(known))
        for row, stretch in zip(text, self.stretches, strict=True):
            if own := words_in(self.window, stretch, words):
                confidence = mean_logprob(own)
                logprobs = text_logprobs(own, known)
                most = float(np.interp(confidence, _CONFIDENCES, _MOST_FROM_TEXT))
                most = min(most, _MOST_FROM_ENGLISH) if logprobs["en"] == 0 else most
                row[inside] = [max(_TEXT_SCALE * logprobs[x], -most) for x in CODES if x in known]
            else:
                spoken = self.window[stretch].clear_seconds() > _WORDLESS_SECONDS
                confidence = _WORDLESS if spoken else 0.0
            row[~inside] = np.interp(confidence, _CONFIDENCES, _FOR_OTHER_LANGUAGES)
            confidences.append(confidence)
        return replace(self, text=text, confidences=np.array(confidences), known=known)

    def with_sound_where_unsure(self, detector: Recogniser, job: Job) -> Self:
        """Like `with_sound`, for English text. Where that is sure, it is taken to sound so too."""
        assert self.confidences is not None
        unsure = self.confidences < _SURE
        asked = replace(self, stretches=list(compress(self.stretches, unsure)))
        sound = np.full((len(self.stretches), len(CODES)), np.log(_LEAST_PROBABILITY))
        sound[:, _ENGLISH] = 0
        sound[unsure] = asked.with_sound(detector, job).sound
        return replace(self, sound=sound, is_partial=True)

    def reconsidered(self, detector: Recogniser, job: Job, encoded: Encoded | None = None) -> Self:
        """With the view of a better detector, in which an unsure text counts for nothing.

        A strong accent makes a text as unsure as another language does.
        """
        text = None if self.text is None else np.minimum(self.text, 0)
        return replace(self.with_sound(detector, job, encoded), text=text, pools=False)

    def is_sure(self, least: float = _SURE) -> bool:
        """Whether the words have at least this mean log-probability in all but a moment.

        That moment is too short to be given another language than the rest.
        """
        if self.confidences is None:
            return False
        weights = self._weights()
        return bool(weights[self.confidences < least].sum() < min(_MOMENT, weights.sum() / 4))

    def is_english(self) -> bool:
        """Whether no stretch's text speaks clearly against English."""
        return self.text is not None and bool(self.text[:, _ENGLISH].min() > -_MOST_FROM_ENGLISH)

    def disputed(self) -> list[int]:
        """The stretches whose text is in a neighbour's language, while they sound like another.

        Beside Russian, a recogniser writes Polish in Cyrillic, and is fairly sure of it.
        """
        assert self.sound is not None
        assert self.text is not None
        inside = np.isin(CODES, list(self.known))
        written = np.where(inside, self.text, -np.inf).argmax(axis=1)
        sounds, is_clear = self.sound.argmax(axis=1), self.sound.max(axis=1) > np.log(_CLEAR_SOUND)
        found = is_clear & inside[sounds] & (sounds != written) & np.isin(written, sounds)
        return list(map(int, np.flatnonzero(found)))

    def agreed(self, stretch: int) -> str | None:
        """The language that the sound and a sure text both speak for most, if they agree."""
        if self.sound is None or self.text is None or self.confidences is None:
            return None
        best = int(self.text[stretch].argmax())
        agree = self.confidences[stretch] >= _SURE and best == self.sound[stretch].argmax()
        return CODES[best] if agree else None

    def labels(self, main: str, allowed: Collection[str]) -> list[str]:
        """The language of each stretch, among those `allowed`."""
        scores = _limited(self._scores() * self._weights()[:, None], allowed)
        np.add.at(scores[:, CODES.index(main)], [0, -1], _EDGE_COST)
        return [CODES[x] for x in best_path(scores, np.full(len(scores) - 1, _CHANGE_COST))]

    def _scores(self) -> Floats:
        """(stretches, languages): all the evidence, for each unit of clear speech."""
        if self.sound is None or self.text is None:
            scores = self.text if self.sound is None else self.sound
            assert scores is not None
            return scores.copy()
        if not self.pools:
            return self.sound + self.text
        # That the recogniser lacks the language counts for more than which one it is. So the
        # likeliest of those gets the probability of them all.
        sound, others = self.sound.copy(), np.flatnonzero(~np.isin(CODES, list(self.known)))
        probs = np.exp(sound[:, others]) - _LEAST_PROBABILITY
        likeliest = others[(self._weights() @ probs).argmax()]
        sound[:, likeliest] = np.log(probs.sum(axis=1) + _LEAST_PROBABILITY)
        return sound + self.text

    def _weights(self) -> Floats:
        seconds = np.array([self.window[stretch].clear_seconds() for stretch in self.stretches])
        return np.asarray(np.clip(seconds / _UNIT_SECONDS, 0.1, _MOST_WEIGHT))


def vote(sample: Iterable[Evidence], allowed: Collection[str]) -> Vote:
    """The language among those `allowed` that some windows speak for most."""
    windows = list(sample)
    scores = np.concatenate([evidence._scores() for evidence in windows])
    weights = np.concatenate([evidence._weights() for evidence in windows])
    totals = _limited(weights @ scores, allowed)
    if any(evidence.text is not None for evidence in windows):
        totals[_ENGLISH] += np.interp(weights.sum(), *_ENGLISH_PRIOR)
    likeliest = np.exp(log_softmax(_limited(scores, allowed))).max(axis=1)
    return Vote(CODES[int(totals.argmax())], float(np.average(likeliest, weights=weights)))


def related_language(sample: Sequence[Evidence], allowed: Collection[str]) -> str | None:
    """The language that enough sound alone speaks for, whatever the text says.

    A recogniser turns Catalan into Spanish, or Norwegian into Swedish, and is fairly sure of it.
    """
    enough = sum(evidence._weights().sum() for evidence in sample) >= _ENOUGH_SOUND
    if not enough or any(evidence.sound is None for evidence in sample):
        return None
    return vote([replace(evidence, text=None) for evidence in sample], allowed).code


def joined(stretches: Sequence[slice], labels: Sequence[T]) -> list[tuple[slice, T]]:
    """Neighbouring stretches with equal labels as one."""
    groups = groupby(zip(stretches, labels, strict=True), lambda pair: pair[1])
    merged = ((label, [frames for frames, _ in group]) for label, group in groups)
    return [(slice(own[0].start, own[-1].stop), label) for label, own in merged]


def words_in(window: Window, frames: slice, words: Sequence[Word]) -> list[Word]:
    """Those of the window's words whose middle lies in these frames of it."""
    middles = (window.frames_before((word.start + word.end) / 2) for word in words)
    places = (min(middle, len(window) - 1) for middle in middles)
    return [word for word, x in zip(words, places, strict=True) if frames.start <= x < frames.stop]


def mean_logprob(words: Sequence[Word]) -> float:
    """The mean log-probability of the words, in which each counts by its length."""
    logprobs = np.log([word.probability + 1e-3 for word in words])
    return float(np.average(logprobs, weights=[len(word.word) for word in words]))


def _limited(scores: Floats, allowed: Collection[str]) -> Floats:
    return np.where(np.isin(CODES, list(allowed)), scores, -np.inf)


def _stretch_lengths(window: Window) -> list[int]:
    """In frames. The window is cut at its longest pause, and then each part in the same way."""
    margin = _SHORTEST_SECONDS / FRAME_SECONDS
    pauses = [(end - start, (start + end) // 2) for start, end in runs(~window.speech)]
    length, cut = max((x for x in pauses if margin <= x[1] <= len(window) - margin), default=(0, 0))
    if length < _PAUSE_FRAMES:
        if (seconds := window.seconds) <= _LONGEST_SECONDS:
            return [len(window)]
        cut = len(window.split(seconds / 2, (seconds / 4, 3 * seconds / 4))[0])
    return [*_stretch_lengths(window[:cut]), *_stretch_lengths(window[cut:])]
