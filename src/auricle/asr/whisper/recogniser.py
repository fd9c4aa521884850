"""Whisper behind the `Recogniser` protocol: its start sequence, its search and its word times."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np

from auricle.asr.capabilities import Capabilities
from auricle.asr.protocol import DecodingOptions, DecodingResult, Encoded, Prefix, Recogniser
from auricle.asr.vocabulary import Bias, Strength
from auricle.asr.whisper.alignment import align
from auricle.asr.whisper.capabilities import read_capabilities
from auricle.asr.whisper.config import STEP_ENCODER_FRAMES, STEP_WINDOW_FRAMES
from auricle.asr.whisper.detection import LanguageDetector
from auricle.asr.whisper.model import Decoder, Whisper
from auricle.asr.whisper.search import Hypothesis, SearchRules, search
from auricle.asr.whisper.tokenizer import WhisperTokenizer
from auricle.audio.windows import Window
from auricle.base.arrays import log_softmax
from auricle.runtime.workers import Job
from auricle.transcript import Word

# Well above fast speech in the scripts that take the most tokens.
_MOST_TOKENS_PER_SECOND = 50
# The decoder turns to a word's punctuation before the word has died away.
_TAIL_SECONDS = 0.15
_TERM_STRENGTH = Strength(letter=0.7, most=7.0, share=0.85)


class WhisperRecogniser(Recogniser):
    """Any Whisper checkpoint. The tokenizer is read only when words are asked for."""

    def __init__(self, model: Whisper) -> None:
        self._model = model
        self._bias = lru_cache(maxsize=4)(self._new_bias)

    @cached_property
    def _tokenizer(self) -> WhisperTokenizer:
        return WhisperTokenizer(self._model.checkpoint)

    @cached_property
    def capabilities(self) -> Capabilities:
        """What the checkpoint's settings and tokens allow."""
        return read_capabilities(self._model.checkpoint, self._model.config, self._tokenizer)

    @property
    def fingerprint(self) -> str:
        """The name of the converted graphs, which covers the weights and the precision."""
        return self._model.graphs.folder.name

    @property
    def encoder(self) -> Whisper:
        """The model, whose layers the speaker network and the emotion head read."""
        return self._model

    def tokenize(self, text: str) -> list[int]:
        """Byte-level BPE. Text that spells a special token stays text."""
        return self._tokenizer.encode(text)

    def warm_up(self, job: Job) -> None:
        """Open the decoder, which takes as long as encoding a window."""
        self._model.graphs.start_opening("step", job)

    def encode(self, window: Window, job: Job) -> Encoded:
        """The states are (1, 1500, width), as the window is padded to 30 s.

        An int8 decoder reads them in 8 bits, so they wait for their batch in 16.
        """
        output = self._model.run(window.samples(), job)
        states = output.states.astype(np.float16) if self._model.int8 else output.states
        return Encoded(window, states, output)

    def language_probs(
        self, window: Window, stretches: Sequence[slice], job: Job, encoded: Encoded | None = None
    ) -> list[Mapping[str, float]]:
        """The softmax over the language tokens, after the start token."""
        detector = LanguageDetector(self._model, self._tokenizer, job)
        return detector.probs(window, stretches, encoded.states if encoded else None)

    def decode(
        self, batch: Sequence[Encoded], options: DecodingOptions, job: Job
    ) -> list[DecodingResult]:
        """Search without timestamp tokens, and time the words by the cross-attention."""
        if options.prefix:
            return [self._decode_after(x, options.prefix, options, job) for x in batch]
        found = zip(batch, self._search(batch, options, job), strict=True)
        return [timed_result(self._tokenizer, encoded.window, *pair) for encoded, pair in found]

    def _new_bias(self, terms: tuple[str, ...]) -> Bias:
        return Bias(terms, self._tokenizer.spellings(), _TERM_STRENGTH)

    def _decode_after(
        self, encoded: Encoded, prefix: Prefix, options: DecodingOptions, job: Job
    ) -> DecodingResult:
        """The decoder reads all of the window, and the new words are aligned with its rest."""
        skipped = prefix.frame // STEP_WINDOW_FRAMES
        rest = encoded.window[STEP_WINDOW_FRAMES * skipped :]
        if not rest.speech.any():
            return DecodingResult(encoded.window, [])
        given = self.tokenize(prefix.text)[-self._model.config.max_tokens // 3 :]
        ((found, no_speech_prob),) = self._search(
            [Encoded(rest, encoded.states)], options, job, given
        )
        attention = tuple(x[:, STEP_ENCODER_FRAMES * skipped :] for x in found.attention)
        return timed_result(
            self._tokenizer, rest, replace(found, attention=attention), no_speech_prob
        )

    def _search(
        self,
        batch: Sequence[Encoded],
        options: DecodingOptions,
        job: Job,
        given: Sequence[int] = (),
    ) -> list[tuple[Hypothesis, float]]:
        """Each window's text after the `given` tokens, and its no-speech probability."""
        tokenizer, config, beams = self._tokenizer, self._model.config, options.beam_size
        decoder = Decoder(self._model, [encoded.states for encoded in batch], job, beams)
        prompt = [tokenizer.previous, *options.prompt] if options.prompt else []
        lead, opening = [*prompt, tokenizer.start], [tokenizer.no_timestamps, *given]
        if config.multilingual:
            assert options.language is not None
            opening[:0] = [tokenizer.languages[options.language], tokenizer.tasks[options.task]]
        logits, _ = decoder.feed(np.tile(lead, (len(batch) * beams, 1)))
        no_speech_probs = np.exp(log_softmax(logits[::beams])[:, tokenizer.no_speech])
        room = config.max_tokens - len(lead) - len(opening)
        limits = [min(room, round(_MOST_TOKENS_PER_SECOND * x.window.seconds)) for x in batch]
        rules = SearchRules(
            tokenizer.end,
            np.array([token for token in config.suppressed if token < tokenizer.end], int),
            np.array([] if given else [*tokenizer.encode(" "), tokenizer.end], int),
            beams,
            self._bias(options.vocabulary) if options.vocabulary else None,
        )
        return list(zip(search(decoder, opening, limits, rules), no_speech_probs, strict=True))


def timed_result(
    tokenizer: WhisperTokenizer, window: Window, found: Hypothesis, no_speech_prob: float
) -> DecodingResult:
    """The words of a finished hypothesis, timed by its cross-attention."""
    found = found.without_repeats()
    alignment = align(found.attention, window.seconds)
    spelled, times, words = tokenizer.words(found.tokens), alignment.starts, []
    starts = [*(times[tokens.start] for _, tokens in spelled), window.seconds]
    for (text, tokens), (start, following) in zip(spelled, pairwise(starts), strict=True):
        end = min(times[tokens.stop] + _TAIL_SECONDS, following)
        probability = np.exp(found.logprobs[tokens.start : tokens.stop]).mean()
        words.append(Word(text, start, end, round(float(probability), 3)))
    assert found.stop is not None
    return DecodingResult(
        window, words, found.avg_logprob, no_speech_prob, found.stop, alignment.peaks.tolist()
    )
