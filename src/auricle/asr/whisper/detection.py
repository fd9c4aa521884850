"""Telling the language of each stretch of a window, by Whisper's first token."""

from collections.abc import Mapping, Sequence

import numpy as np

from auricle.asr.whisper.config import STEP_ENCODER_FRAMES, STEP_WINDOW_FRAMES, WINDOW_SAMPLES
from auricle.asr.whisper.model import Decoder, Whisper
from auricle.asr.whisper.tokenizer import WhisperTokenizer
from auricle.audio.windows import Window
from auricle.base.arrays import Floats, log_softmax
from auricle.runtime.workers import Job

Probs = Mapping[str, float]

# The probability above which a stretch's language is clear, and the length from which it can be.
_CLEAR_LANGUAGE, _TELLING_SECONDS = 0.8, 2.5
# The model has never met speech that ends with its input.
_SILENCE_SAMPLES = 8000


class LanguageDetector:
    """Judges a stretch by encoding it alone, or by its part of the whole window's states.

    The second costs nothing, but has something of the neighbours' language. So it stands only for
    a window in which all stretches agree.
    """

    def __init__(self, model: Whisper, tokenizer: WhisperTokenizer, job: Job) -> None:
        self._model, self._tokenizer, self._job = model, tokenizer, job

    def probs(
        self, window: Window, stretches: Sequence[slice], states: Floats | None
    ) -> list[Probs]:
        """Each language's probability in each stretch. `states` are the window's, if known."""
        parts = {index: window[frames] for index, frames in enumerate(stretches)}
        if states is None:
            return list(self._alone(parts).values())
        if len(parts) == 1:
            return self._first_token([states])
        rough = self._in_context(window, stretches, states)
        telling = [n for n in parts if parts[n].seconds > _TELLING_SECONDS] or list(parts)
        unclear = [n for n in telling if max(rough[n].values()) <= _CLEAR_LANGUAGE]
        found = rough | self._alone({n: parts[n] for n in unclear})
        if len({max(found[n], key=found[n].__getitem__) for n in telling}) > 1:
            found |= self._alone({n: parts[n] for n in parts if n not in unclear})
        return list(found.values())

    def _in_context(
        self, window: Window, stretches: Sequence[slice], states: Floats
    ) -> dict[int, Probs]:
        ends = [*(frames.start for frames in stretches[1:]), len(window)]
        borders = [end * STEP_ENCODER_FRAMES // STEP_WINDOW_FRAMES for end in ends]
        return dict(enumerate(self._first_token(np.split(states, borders, axis=1)[:-1])))

    def _alone(self, parts: Mapping[int, Window]) -> dict[int, Probs]:
        """The encoder is as accurate here without its padding."""
        sounds = (np.pad(part.samples(), (0, _SILENCE_SAMPLES)) for part in parts.values())
        states = [
            self._model.run(x[:WINDOW_SAMPLES], self._job, padded=False).states for x in sounds
        ]
        return dict(zip(parts, self._first_token(states), strict=True)) if parts else {}

    def _first_token(self, parts: Sequence[Floats]) -> list[Probs]:
        """One step for all the (1, frames, width) states. Each is repeated to the longest."""
        tokens, frames = self._tokenizer.languages, np.arange(max(x.shape[1] for x in parts))
        decoder = Decoder(self._model, [x[:, frames % x.shape[1]] for x in parts], self._job)
        logits, _ = decoder.feed(np.full((len(parts), 1), self._tokenizer.start))
        probs = np.exp(log_softmax(logits[:, list(tokens.values())]))
        return [dict(zip(tokens, row, strict=True)) for row in probs.tolist()]
