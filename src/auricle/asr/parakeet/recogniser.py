"""Parakeet behind the `Recogniser` protocol: its pieces, its search and its word times."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from itertools import islice

import numpy as np

from auricle.asr.capabilities import Capabilities
from auricle.asr.parakeet import LANGUAGES
from auricle.asr.parakeet.config import FRAME_SECONDS
from auricle.asr.parakeet.model import Parakeet, ParakeetOutput
from auricle.asr.parakeet.search import SearchRules, Token, search
from auricle.asr.parakeet.tokenizer import ParakeetTokenizer
from auricle.asr.protocol import DecodingOptions, DecodingResult, Encoded, Recogniser
from auricle.asr.tokens import spelled_words
from auricle.asr.vocabulary import Bias, Strength
from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.base.languages import script_of
from auricle.runtime.workers import Job
from auricle.transcript import Word

# A window is encoded in pieces of up to this length. In longer ones the model skips twice as much
# speech, and in shorter ones it lacks context.
_PIECE_SECONDS = 20.0
# In nats. The model would rather say nothing than a word that it is unsure of, and once it has
# begun to skip, it goes on to the end of the sentence.
_BLANK_PENALTY, _INSISTING_PENALTY = 1.25, 4.0
_TERM_STRENGTH = Strength(letter=1.0, most=10.0)
# Greedy search makes half as many errors again on hard speech, and a step costs little.
_BEAMS = 4
_NO_TOKENS = np.zeros(0, int)


class ParakeetRecogniser(Recogniser):
    """A Parakeet TDT checkpoint. It writes whichever of its languages it finds in the speech."""

    capabilities = Capabilities(
        Parakeet.window_seconds, LANGUAGES, takes_language=False, exact_times=True, beam_size=_BEAMS
    )

    def __init__(self, model: Parakeet) -> None:
        self._model = model
        self._bias = lru_cache(maxsize=4)(self._new_bias)

    @cached_property
    def _tokenizer(self) -> ParakeetTokenizer:
        return ParakeetTokenizer(self._model.checkpoint, self._model.config.vocabulary)

    @property
    def fingerprint(self) -> str:
        """The name of the converted graphs, which covers the weights and the precision."""
        return self._model.graphs.folder.name

    @property
    def encoder(self) -> Parakeet:
        """The encoder, whose layers the emotion head reads."""
        return self._model

    def encode(self, window: Window, job: Job) -> Encoded:
        """The states are (frames, width): those of each piece in turn, one for every 80 ms."""
        passes = [self._model.run(piece.samples(), job) for piece in _pieces(window)]
        states = np.concatenate([x.states for x in passes])
        layers = np.concatenate([x.layers for x in passes], axis=1)
        return Encoded(window, states, ParakeetOutput(self._model, states, layers))

    def decode(
        self, batch: Sequence[Encoded], options: DecodingOptions, job: Job
    ) -> list[DecodingResult]:
        """Search each piece alone. A language only keeps the text to its script."""
        script = options.language and script_of(options.language)
        rules = SearchRules(
            self._model.config,
            self._tokenizer.outside(script) if script else _NO_TOKENS,
            options.beam_size,
            self._bias(options.vocabulary) if options.vocabulary else None,
            _INSISTING_PENALTY if options.insist else _BLANK_PENALTY,
        )
        pieces = [_pieces(encoded.window) for encoded in batch]
        inputs = [x for own in zip(batch, pieces, strict=True) for x in self._states_of(*own)]
        texts = iter(search(partial(self._model.step, job), inputs, rules))
        return [
            self._result(encoded.window, own, list(islice(texts, len(own))))
            for encoded, own in zip(batch, pieces, strict=True)
        ]

    def _states_of(self, encoded: Encoded, pieces: list[Window]) -> list[Floats]:
        counts = [self._model.frame_count(piece.frames.size) for piece in pieces]
        return np.split(encoded.states, np.cumsum(counts[:-1]))

    def _new_bias(self, terms: tuple[str, ...]) -> Bias:
        return Bias(terms, [piece.encode() for piece in self._tokenizer.pieces], _TERM_STRENGTH)

    def _result(
        self, window: Window, pieces: list[Window], texts: list[tuple[Token, ...]]
    ) -> DecodingResult:
        words, offset = [], 0.0
        for piece, tokens in zip(pieces, texts, strict=True):
            for word in timed_words(self._tokenizer.pieces, tokens, piece.seconds):
                words.append(replace(word, start=offset + word.start, end=offset + word.end))
            offset += piece.seconds
        logprobs = [token.logprob for tokens in texts for token in tokens]
        return DecodingResult(window, words, float(np.mean(logprobs or 0.0)), None)


def timed_words(pieces: Sequence[str], tokens: Sequence[Token], seconds: float) -> list[Word]:
    """The words of a search over `seconds` of audio. `pieces` has the text of each token's id.

    A word lasts from the frame of its first token until its last one's duration is over.
    """
    spelled = spelled_words([pieces[token.id] for token in tokens])
    starts = [min(tokens[own.start].frame * FRAME_SECONDS, seconds) for _, own in spelled]
    words = []
    for (text, own), start, following in zip(spelled, starts, [*starts[1:], seconds], strict=False):
        last = tokens[own.stop - 1]
        end = min((last.frame + max(last.duration, 1)) * FRAME_SECONDS, following)
        probability = np.exp([token.logprob for token in tokens[own.start : own.stop]]).mean()
        words.append(Word(" " + " ".join(text.split()), start, end, round(float(probability), 3)))
    return words


def _pieces(window: Window) -> list[Window]:
    """The window, cut at pauses into the fewest pieces that are short enough."""
    if (count := math.ceil(window.seconds / _PIECE_SECONDS)) == 1:
        return [window]
    near = window.seconds / count
    earliest = max(near / 2, window.seconds - (count - 1) * _PIECE_SECONDS)
    first, rest = window.split(near, (earliest, min(_PIECE_SECONDS, window.seconds - near / 2)))
    return [first, *_pieces(rest)]
