"""From encoded windows to timed words: language, prompt, search and retries."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat

import numpy as np

from auricle.asr.guards import Attempt, Fault, judge
from auricle.asr.whisper.capabilities import Abilities
from auricle.asr.whisper.model import Decoder, Whisper
from auricle.asr.whisper.search import Hypothesis, Rules, search
from auricle.asr.whisper.tokenizer import Vocabulary
from auricle.audio.windows import Window
from auricle.base.arrays import Floats, log_softmax
from auricle.base.clock import clock
from auricle.base.languages import language_name
from auricle.errors import Warnings
from auricle.options import Options
from auricle.transcript import Word

# How many times over a window with each fault may be cut in two and decoded again.
_RETRIES = {Fault.UNFINISHED: 4, Fault.SKIPPED: 4, Fault.DOUBTFUL: 1}
_SHORTEST_PART_SECONDS = 1.5
# The next word may start a little before the last one seemed to end.
_OVERLAP_SECONDS = 0.15
# Well above fast speech in the scripts that take the most tokens.
_MOST_TOKENS_PER_SECOND = 50
# A stretch is in another language if that gets this many times the winner's vote in it, and the
# weight of this much speech.
_OUTVOTED, _CLEAR_VOTE_SECONDS = 5.0, 3.0
_LANGUAGE_STRETCHES, _SHORTEST_STRETCH_SECONDS = 3, 4.0


@dataclass(frozen=True)
class Encoded:
    window: Window
    states: Floats


class Recogniser:
    """Recognises one recording. Creating it checks the options against the model."""

    def __init__(self, whisper: Whisper, vocabulary: Vocabulary, options: Options) -> None:
        self._whisper, self._vocabulary = whisper, vocabulary
        self.warnings = Warnings()
        self.abilities = Abilities.read(whisper.checkpoint, whisper.config, vocabulary)
        self.task = self.abilities.choose_task(options.task)
        self.language = self.abilities.choose_language(options.language, self.warnings)
        """None until `detect_language` has heard some speech, unless it is known beforehand."""
        self._prompt = self._prompt_tokens(options.prompt or "")
        self._rules = Rules(
            vocabulary.end,
            np.array([token for token in whisper.config.suppressed if token < vocabulary.end], int),
            np.array([*vocabulary.encode(" "), vocabulary.end]),
            options.beam_size,
        )

    @property
    def written_language(self) -> str | None:
        """The language of the text, which for a translation is not the one spoken."""
        return "en" if self.task == "translate" else self.language

    def detect_language(self, sample: Sequence[Encoded]) -> tuple[str, ...]:
        """Set `language` by a vote of stretches, each weighted by the speech in it.

        Returns the warnings that the user should get if this choice stands.
        """
        stretches = list(sample[:: max(len(sample) // _LANGUAGE_STRETCHES, 1)])
        if len(sample) < _LANGUAGE_STRETCHES:
            # Whisper goes by the start of a window, which may be a greeting in another language.
            longest = max((encoded.window for encoded in sample), key=len)
            if longest.seconds >= 2 * _SHORTEST_STRETCH_SECONDS:
                parts = longest.split(longest.seconds / 3, (2.0, longest.seconds / 2))
                stretches = [s for s in sample if s.window is not longest]
                stretches += map(self.encode, parts)
        codes, tokens = zip(*self._vocabulary.languages.items(), strict=True)
        votes = np.zeros((len(stretches), len(codes)))
        for vote, stretch in zip(votes, stretches, strict=True):
            decoder = Decoder(self._whisper, [stretch.states])
            logits, _ = decoder.feed(np.array([[self._vocabulary.start]]))
            vote += np.exp(log_softmax(logits[0, list(tokens)])) * stretch.window.speech_seconds()
        totals = votes.sum(axis=0)
        winner, share = codes[int(totals.argmax())], float(totals.max() / max(totals.sum(), 1e-9))
        self.language = self.abilities.language or winner
        doubts = self.abilities.doubts(winner, share)
        for vote, stretch in zip(votes, stretches, strict=True):
            own = codes[int(vote.argmax())]
            if vote.max() > max(_OUTVOTED * vote[totals.argmax()], _CLEAR_VOTE_SECONDS):
                doubts.append(
                    f"the speech from {clock(stretch.window.start)} sounds like "
                    f"{language_name(own)}, but all is taken for {language_name(self.language)}"
                )
        return tuple(doubts)

    def recognise(self, batch: Sequence[Encoded]) -> list[list[Word]]:
        """The words of each window, in the recording's time."""
        attempts = zip(batch, self._attempt(batch), strict=True)
        return [self._settle(encoded.window, attempt, depth=0) for encoded, attempt in attempts]

    def go_on(self, encoded: Encoded, said: Sequence[Word], *, last: bool) -> list[Word]:
        """The words of a window that come after those `said`. Only the `last` look is retried."""
        window, states = encoded.window, encoded.states
        if not said:
            (attempt,) = self._attempt([encoded])
            return self._settle(window, attempt, depth=0) if last else attempt.words
        # Five of the window's frames are eight of the encoder's.
        first = max(window.frames_before(said[-1].end - _OVERLAP_SECONDS) // 5, 0)
        rest, text = window[5 * first :], "".join(word.word for word in said)
        if not rest.speech.any():
            return []
        given = self._vocabulary.encode(text)[-self._whisper.config.max_tokens // 3 :]
        ((found, silent),) = self._search([Encoded(rest, states)], given)
        found = replace(found, attention=tuple(x[:, 8 * first :] for x in found.attention))
        attempt = judge(rest, found, silent, self._vocabulary, verbatim=True)
        words, rest = attempt.words, window[window.frames_before(said[-1].end) :]
        lost = attempt.fault in (Fault.SKIPPED, Fault.UNFINISHED) or not words
        if last and lost and rest.speech_seconds() >= _SHORTEST_PART_SECONDS / 2:
            (alone,) = self.recognise([self.encode(rest)])
            words = alone if attempt.fault is Fault.UNFINISHED else max(words, alone, key=_support)
        start = said[-1].end
        words = [replace(x, start=max(x.start, start), end=max(x.end, start)) for x in words]
        if words:  # A mark that belongs to the word before comes too late.
            words[0] = replace(words[0], word=re.sub(r"^[^\w\s]+(?=\s)", "", words[0].word))
        return words

    def _settle(self, window: Window, attempt: Attempt, depth: int) -> list[Word]:
        """Decode a failed window again in two parts. They meet at a pause and share no audio, so
        no word is lost or doubled between them."""
        if not attempt.fault or depth >= _RETRIES[attempt.fault]:
            return attempt.words
        parts = _cut(window, attempt.gap, depth)
        if not parts:
            return attempt.words
        retries = self._attempt([self.encode(part) for part in parts])
        words = [word for retry in retries for word in retry.words]
        skipped = attempt.fault is Fault.SKIPPED
        # Some speech is beyond the model; stop cutting where it no longer brings words.
        if not (skipped and depth and _support(words) < _support(attempt.words) + 1):
            settled = map(self._settle, parts, retries, repeat(depth + 1))
            words = [word for part in settled for word in part]
        return attempt.words if skipped and _support(words) <= _support(attempt.words) else words

    def _attempt(self, batch: Sequence[Encoded]) -> list[Attempt]:
        verbatim = self.task == "transcribe"
        return [
            judge(encoded.window, found, silent, self._vocabulary, verbatim=verbatim)
            for encoded, (found, silent) in zip(batch, self._search(batch), strict=True)
        ]

    def _search(
        self, batch: Sequence[Encoded], given: Sequence[int] = ()
    ) -> list[tuple[Hypothesis, float]]:
        """Each window's text after the `given` tokens, and its chance of holding no speech."""
        vocabulary, beams = self._vocabulary, self._rules.beams
        decoder = Decoder(self._whisper, [encoded.states for encoded in batch], beams)
        lead, opening = [*self._prompt, vocabulary.start], [vocabulary.no_timestamps]
        if self._whisper.config.multilingual:
            assert self.language is not None
            opening[:0] = [vocabulary.languages[self.language], vocabulary.tasks[self.task]]
        logits, _ = decoder.feed(np.tile(lead, (len(batch) * beams, 1)))
        no_speech = np.exp(log_softmax(logits[::beams])[:, vocabulary.no_speech])
        opening += given
        room = self._whisper.config.max_tokens - len(lead) - len(opening)
        limits = [min(room, round(_MOST_TOKENS_PER_SECOND * e.window.seconds)) for e in batch]
        rules = replace(self._rules, suppressed_first=np.zeros(0, int)) if given else self._rules
        return list(zip(search(decoder, opening, limits, rules), no_speech, strict=True))

    def encode(self, window: Window) -> Encoded:
        """Run the whole encoder on a window."""
        return Encoded(window, self._whisper.encode(self._whisper.front(window.samples())).states)

    def _prompt_tokens(self, prompt: str) -> list[int]:
        if not prompt.strip():
            return []
        most = self._whisper.config.max_tokens // 2 - 1
        # No token is 100 characters long, so the rest of a huge prompt need not be encoded.
        tokens = self._vocabulary.encode(" " + " ".join(prompt.split())[: 100 * most])
        if len(tokens) > most:
            self.warnings.add(f"the prompt is too long; only its first {most} tokens are used")
        return [self._vocabulary.previous, *tokens[:most]]


def _cut(window: Window, gap: tuple[float, float] | None, depth: int) -> list[Window]:
    """The parts to try again: halves, or cut so that skipped speech comes at the edge of one."""
    if window.seconds < 2.5 * _SHORTEST_PART_SECONDS:
        return []
    near, margin = window.seconds / 2, max(window.seconds / 4, _SHORTEST_PART_SECONDS)
    if gap and (depth == 0 or gap[1] - gap[0] < window.seconds / 2):
        near, margin = gap[0] if gap[0] > _SHORTEST_PART_SECONDS else gap[1], _SHORTEST_PART_SECONDS
    parts = window.split(near, (margin, window.seconds - margin))
    return [part for part in parts if part.speech.any()]


def _support(words: list[Word]) -> float:
    """The expected number of right words."""
    return sum(word.probability for word in words)
