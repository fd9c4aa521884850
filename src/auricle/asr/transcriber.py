"""From encoded windows to timed words, with any recogniser: options, guards and retries."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat

from auricle.asr.guards import CheckedResult, Fault, check
from auricle.asr.language import detect_language
from auricle.asr.protocol import DecodingOptions, Encoded, Prefix, Recogniser
from auricle.audio.windows import Window
from auricle.errors import Warnings
from auricle.options import TranscribeOptions
from auricle.runtime.workers import Job
from auricle.transcript import Word

# How many times over a window with each fault may be cut in two and decoded again.
_RETRIES = {Fault.UNFINISHED: 4, Fault.SKIPPED: 4, Fault.LOW_CONFIDENCE: 1}
# A shorter part has too little context to be decoded well.
_SHORTEST_PART_SECONDS = 1.5
# The next word may start a little before the last one seemed to end.
_OVERLAP_SECONDS = 0.15
_LONGEST_TOKEN_CHARACTERS = 100


class Transcriber:
    """Recognises the words of one recording. Creating it checks the options against the model."""

    def __init__(self, recogniser: Recogniser, options: TranscribeOptions, job: Job) -> None:
        self.recogniser, self._job, self._beam_size = recogniser, job, options["beam_size"]
        self.warnings = Warnings()
        self.task = recogniser.capabilities.choose_task(options["task"])
        self.language = recogniser.capabilities.choose_language(options["language"], self.warnings)
        """The spoken language. None until `detect_language` is called, unless it was known."""
        self._prompt = self._prompt_tokens(options["prompt"] or "")

    @property
    def written_language(self) -> str | None:
        """The language of the text, which for a translation is not the one spoken."""
        return "en" if self.task == "translate" else self.language

    @property
    def needs_language(self) -> bool:
        """Whether `detect_language` must be called before any decoding."""
        return self.language is None and self.recogniser.capabilities.detects_language

    def detect_language(self, sample: Sequence[Encoded]) -> tuple[str, ...]:
        """Set `language`. Returns the warnings that the user must get if this choice stands."""
        self.language, warnings = detect_language(self.recogniser, sample, self._job)
        return warnings

    def encode(self, window: Window) -> Encoded:
        """Run the encoder on a window that no other stage reads."""
        return self.recogniser.encode(window, self._job).without_output()

    def transcribe(self, batch: Sequence[Encoded]) -> list[list[Word]]:
        """The words of each window, in the recording's time. A faulty one is tried again."""
        results = zip(batch, self._decode(batch), strict=True)
        return [self._retried(encoded.window, result, depth=0) for encoded, result in results]

    def transcribe_after(
        self, encoded: Encoded, settled: Sequence[Word], *, final: bool
    ) -> list[Word]:
        """The words of a live window that follow the `settled`. Only the `final` try is retried."""
        window = encoded.window
        if not settled:
            (result,) = self._decode([encoded])
            return self._retried(window, result, depth=0) if final else result.words
        start, result = settled[-1].end, self._decode_after(encoded, settled)
        words, rest = result.words, window[window.frames_before(start) :]
        lost = result.fault in (Fault.SKIPPED, Fault.UNFINISHED) or not words
        if final and lost and rest.speech_seconds() >= _SHORTEST_PART_SECONDS / 2:
            (alone,) = self.transcribe([self.encode(rest)])
            unfinished = result.fault is Fault.UNFINISHED
            words = alone if unfinished else max(words, alone, key=_expected_right)
        words = [replace(x, start=max(x.start, start), end=max(x.end, start)) for x in words]
        if words:  # A mark that belongs to the word before comes too late.
            words[0] = replace(words[0], word=re.sub(r"^[^\w\s]+(?=\s)", "", words[0].word))
        return words

    def _decode(
        self, batch: Sequence[Encoded], prefix: Prefix | None = None
    ) -> list[CheckedResult]:
        options = DecodingOptions(self.language, self.task, self._prompt, self._beam_size, prefix)
        results = self.recogniser.decode(batch, options, self._job)
        verbatim = self.task == "transcribe" or prefix is not None
        return [check(result, verbatim=verbatim) for result in results]

    def _decode_after(self, encoded: Encoded, settled: Sequence[Word]) -> CheckedResult:
        end = settled[-1].end
        if self.recogniser.capabilities.takes_prefix:
            text = "".join(word.word for word in settled)
            prefix = Prefix(text, encoded.window.frames_before(end - _OVERLAP_SECONDS))
            return self._decode([encoded], prefix)[0]
        (result,) = self._decode([encoded])
        return replace(result, words=[x for x in result.words if (x.start + x.end) / 2 > end])

    def _retried(self, window: Window, result: CheckedResult, depth: int) -> list[Word]:
        """Decode a faulty window again in two parts.

        They meet at a pause and share no audio, so no word is lost or doubled between them.
        """
        if not result.fault or depth >= _RETRIES[result.fault]:
            return result.words
        if not (parts := _cut(window, result.gap, depth)):
            return result.words
        retries = self._decode([self.encode(part) for part in parts])
        words = [word for retry in retries for word in retry.words]
        skipped, before = result.fault is Fault.SKIPPED, _expected_right(result.words)
        # Some speech is beyond the model; stop cutting where it no longer brings words.
        if not (skipped and depth and _expected_right(words) < before + 1):
            deeper = map(self._retried, parts, retries, repeat(depth + 1))
            words = [word for part in deeper for word in part]
        return result.words if skipped and _expected_right(words) <= before else words

    def _prompt_tokens(self, prompt: str) -> tuple[int, ...]:
        if not prompt.strip():
            return ()
        if not (most := self.recogniser.capabilities.max_prompt_tokens):
            self.warnings.add("this model takes no prompt, so it is not used")
            return ()
        text = " ".join(prompt.split())[: _LONGEST_TOKEN_CHARACTERS * most]
        if len(tokens := self.recogniser.tokenize(" " + text)) > most:
            self.warnings.add(f"the prompt is too long; only its first {most} tokens are used")
        return tuple(tokens[:most])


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
