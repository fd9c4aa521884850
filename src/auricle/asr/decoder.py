"""From encoded windows to timed words, with one recogniser: its options, guards and retries."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any, cast

from auricle.asr.guards import CheckedResult, Fault, check
from auricle.asr.omissions import wordless_runs
from auricle.asr.protocol import DecodingOptions, Encoded, Prefix, Recogniser
from auricle.asr.vocabulary import LEAST_BEAMS, Spelling, terms_in
from auricle.audio.windows import Window
from auricle.errors import Warnings
from auricle.options import TranscribeOptions
from auricle.runtime.workers import Job
from auricle.transcript import Word

# How many times over a window with each fault may be cut in two and decoded again.
_RETRIES = {Fault.UNFINISHED: 4, Fault.SKIPPED: 4, Fault.LOW_CONFIDENCE: 1}
# A shorter part has too little context to be decoded well.
_SHORTEST_PART_SECONDS = 1.5
# Where times are exact, a gap with this much speech is decoded alone, and so are the gaps in that.
_GAP_SECONDS, _GAP_DEPTH = 1.0, 3
# A gap's frames at each end that may still hold the word beside it.
_GAP_MARGIN_FRAMES = 4
# A gap may hold only a laugh or a cough, so its words must be this probable on average.
_GAP_PROBABILITY = 0.7
# The next word may start a little before the last one seemed to end.
_OVERLAP_SECONDS = 0.15
# How far the start of a word may move from one try to the next.
_SAME_WORD_SECONDS = 0.4
_LONGEST_TOKEN_CHARACTERS = 100
# For a model that only favours the names in a prompt. Whisper takes about as much.
_MOST_PROMPT_WORDS = 200


class GuardedDecoder:
    """A recogniser with the options of one recording. Creating it checks them against the model.

    Its methods take the language, which is None for a model that finds it by itself.
    """

    def __init__(
        self, recogniser: Recogniser, options: TranscribeOptions, job: Job, warnings: Warnings
    ) -> None:
        self.recogniser, self._job = recogniser, job
        self.task = recogniser.capabilities.choose_task(options["task"])
        prompt, terms = options["prompt"] or "", cast(tuple[str, ...], options["vocabulary"] or ())
        self._spelling = Spelling(terms) if terms else None
        if not recogniser.capabilities.max_prompt_tokens:
            prompt, terms = "", (*terms, *terms_in(_shortened(prompt, warnings)))
        beams = options["beam_size"] or recogniser.capabilities.beam_size
        self._options = DecodingOptions(
            task=self.task,
            prompt=self._prompt_tokens(prompt, warnings),
            beam_size=max(beams, LEAST_BEAMS if terms else 1),
            vocabulary=terms,
        )

    def encode(self, window: Window) -> Encoded:
        """Run the encoder on a window that no other stage reads."""
        return self.recogniser.encode(window, self._job).without_output()

    def transcribe(self, batch: Sequence[Encoded], language: str | None) -> list[list[Word]]:
        """The words of each window, in the recording's time. A faulty one is tried again."""
        results = zip(batch, self._decode(batch, language), strict=True)
        mend = self._filled if self.recogniser.capabilities.exact_times else self._retried
        return [mend(encoded.window, result, language, 0) for encoded, result in results]

    def transcribe_after(
        self, encoded: Encoded, language: str | None, settled: Sequence[Word], *, final: bool
    ) -> list[Word]:
        """The words of a live window that follow the `settled`. Only the `final` try is retried."""
        window = encoded.window
        if not settled:
            if final:
                return self.transcribe([encoded], language)[0]
            return self._decode([encoded], language)[0].words
        start, result = settled[-1].end, self._decode_after(encoded, language, settled)
        words, rest = result.words, window[window.frames_before(start) :]
        lost = result.fault in (Fault.SKIPPED, Fault.UNFINISHED) or not words
        if final and lost and rest.speech_seconds() >= _SHORTEST_PART_SECONDS / 2:
            (alone,) = self.transcribe([self.encode(rest)], language)
            unfinished = result.fault is Fault.UNFINISHED
            words = alone if unfinished else max(words, alone, key=_expected_right)
        words = [replace(x, start=max(x.start, start), end=max(x.end, start)) for x in words]
        if words:  # A mark that belongs to the word before comes too late.
            words[0] = replace(words[0], word=re.sub(r"^[^\w\s]+(?=\s)", "", words[0].word))
        return words

    def _decode(
        self, batch: Sequence[Encoded], language: str | None, **changes: Any
    ) -> list[CheckedResult]:
        options = replace(self._options, language=language, **changes)
        results = self.recogniser.decode(batch, options, self._job)
        if self._spelling:
            results = [replace(x, words=self._spelling.applied(x.words)) for x in results]
        verbatim = self.task == "transcribe" or options.prefix is not None
        return [check(result, verbatim=verbatim) for result in results]

    def _decode_after(
        self, encoded: Encoded, language: str | None, settled: Sequence[Word]
    ) -> CheckedResult:
        end = settled[-1].end
        if self.recogniser.capabilities.takes_prefix:
            text = "".join(word.word for word in settled)
            prefix = Prefix(text, encoded.window.frames_before(end - _OVERLAP_SECONDS))
            return self._decode([encoded], language, prefix=prefix)[0]
        (result,) = self._decode([encoded], language)
        return replace(result, words=_following(result.words, settled[-1]))

    def _filled(
        self, window: Window, result: CheckedResult, language: str | None, depth: int
    ) -> list[Word]:
        """Add the words of the speech that was skipped, each gap decoded without its neighbours.

        The voice detector is the witness. What was skipped beside a louder voice or another
        language is seldom skipped alone.
        """
        words = list(result.words)
        for gap in _gaps(window, words) if depth < _GAP_DEPTH else ():
            (alone,) = self._decode([self.encode(gap)], language, insist=True)
            found = self._filled(gap, alone, language, depth + 1)
            if _expected_right(found) >= _GAP_PROBABILITY * len(found):
                words += found
        return sorted(words, key=lambda word: word.start)

    def _retried(
        self, window: Window, result: CheckedResult, language: str | None, depth: int
    ) -> list[Word]:
        """Decode a faulty window again in two parts.

        They meet at a pause and share no audio, so no word is lost or doubled between them.
        """
        if not result.fault or depth >= _RETRIES[result.fault]:
            return result.words
        if not (parts := _cut(window, result.gap, depth)):
            return result.words
        retries = self._decode([self.encode(part) for part in parts], language)
        words = [word for retry in retries for word in retry.words]
        skipped, before = result.fault is Fault.SKIPPED, _expected_right(result.words)
        # Some speech is beyond the model; stop cutting where it no longer brings words.
        if not (skipped and depth and _expected_right(words) < before + 1):
            deeper = map(self._retried, parts, retries, repeat(language), repeat(depth + 1))
            words = [word for part in deeper for word in part]
        return result.words if skipped and _expected_right(words) <= before else words

    def _prompt_tokens(self, prompt: str, warnings: Warnings) -> tuple[int, ...]:
        if not prompt.strip():
            return ()
        most = self.recogniser.capabilities.max_prompt_tokens
        text = " ".join(prompt.split())[: _LONGEST_TOKEN_CHARACTERS * most]
        if len(tokens := self.recogniser.tokenize(" " + text)) > most:
            warnings.add(f"the prompt is too long; only its first {most} tokens are used")
        return tuple(tokens[:most])


def _shortened(prompt: str, warnings: Warnings) -> str:
    if len(words := re.findall(r"\S+\s*", prompt)) > _MOST_PROMPT_WORDS:
        warnings.add(f"the prompt is too long; only its first {_MOST_PROMPT_WORDS} words are used")
    return "".join(words[:_MOST_PROMPT_WORDS])


def _following(words: list[Word], last: Word) -> list[Word]:
    """The words after `last`, which an earlier try gave. Its time may have moved a little since."""

    def letters(word: Word) -> str:
        return "".join(filter(str.isalnum, word.word.lower()))

    same = [
        (abs(x.start - last.start), n) for n, x in enumerate(words) if letters(x) == letters(last)
    ]
    distance, index = min(same, default=(_SAME_WORD_SECONDS, 0))
    if distance < _SAME_WORD_SECONDS:
        return words[index + 1 :]
    return [word for word in words if (word.start + word.end) / 2 > last.end]


def _gaps(window: Window, words: Sequence[Word]) -> list[Window]:
    """The parts of a window that hold speech and no word. If that is all of it, its halves."""
    if words:
        margin = _GAP_MARGIN_FRAMES
        runs = (
            (a + margin * (a > 0), b - margin * (b < len(window)))
            for a, b in wordless_runs(window, words)
        )
        parts = [window[start:end] for start, end in runs if end > start]
    else:
        parts = _cut(window, None, 0)
    return [part.trimmed() for part in parts if part.speech_seconds() >= _GAP_SECONDS]


def _cut(window: Window, gap: tuple[float, float] | None, depth: int) -> list[Window]:
    """The parts to try again: halves, or cut so that skipped speech comes at the edge of one."""
    if window.seconds < 2.5 * _SHORTEST_PART_SECONDS:
        return []
    near, margin = window.seconds / 2, max(window.seconds / 4, _SHORTEST_PART_SECONDS)
    if gap and (depth == 0 or gap[1] - gap[0] < window.seconds / 2):
        near, margin = gap[0] if gap[0] > _SHORTEST_PART_SECONDS else gap[1], _SHORTEST_PART_SECONDS
    parts = window.split(near, (margin, window.seconds - margin))
    return [part for part in parts if part.speech.any()]


def _expected_right(words: list[Word]) -> float:
    """The expected number of right words."""
    return sum(word.probability for word in words)
