"""Words and speakers while the speech is still going on. What is given out is never taken back."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from auricle.asr.decoders import Passage
from auricle.asr.omissions import Omissions
from auricle.asr.transcriber import Transcriber
from auricle.audio.activity import FRAME, FRAME_SECONDS, Scanner
from auricle.audio.recording import as_mono
from auricle.audio.resampling import Resampler
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.diarization.online import OnlineDiarizer
from auricle.runtime.workers import Job
from auricle.transcript import Segment, Word
from auricle.transcript.segmenting import segments

# A word is settled once this much has followed it, or a pause.
_LOOK_AHEAD_SECONDS, _PAUSE_SECONDS = 0.8, 0.55
# Each step costs a whole pass of the encoder.
_STEP_SECONDS = 1.0
# The detector takes 128 ms at a time, however the samples arrive.
_SCAN_FRAMES = 4
# The language is detected again at each step until a window has this much speech.
_SURE_LANGUAGE_SECONDS = 4.0


class _Limits(NamedTuple):
    """In seconds. With a step, the three that begin with `most` are the longest window."""

    stuck: float = 5.0
    """Speech that gives no settled word for so long is decoded without its context."""
    most_unsettled: float = 10.0
    """After so long its words are taken as they come."""
    most_context: float = 9.0
    """Settled speech beyond this is dropped, down to between the next two."""
    shortest_kept: float = 2.0
    longest_kept: float = 7.0
    most_at_once: float = 8.2
    """More samples than this are taken in several steps."""

    def within(self, window_seconds: float) -> "_Limits":
        """Scaled down, where a model's window is too short for them."""
        needed = self.most_unsettled + self.most_context + self.most_at_once
        scale = min((window_seconds - _STEP_SECONDS) / needed, 1.0)
        return _Limits(*(scale * limit for limit in self))


class LiveTranscriber:
    """One stream of audio; `Pipeline.live` makes it.

    The window holds the speech since the last pause. The words that are settled in it are the
    decoder's prefix, so it goes on from them with all of their sound as context.
    """

    def __init__(
        self,
        sample_rate: int,
        scanner: Scanner,
        transcriber: Transcriber,
        speakers: OnlineDiarizer | None,
        job: Job,
    ) -> None:
        self._resampler, self._scanner = Resampler(sample_rate, SAMPLE_RATE), scanner
        self._transcriber, self._speakers, self._job = transcriber, speakers, job
        models = (transcriber.recogniser.capabilities, speakers.diarizer if speakers else None)
        self._limits = _Limits().within(min(model.window_seconds for model in models if model))
        self._rate, self._detecting = sample_rate, transcriber.languages.is_open
        self._unscanned: Floats = np.zeros(0, np.float32)
        self._window, self._frames, self._stepped_at = Window.empty(), 0, 0.0
        self._settled: list[Word] = []
        self._settled_language: str | None = None

    @property
    def language(self) -> str | None:
        """The code of the main language, or None while it is unknown."""
        return self._transcriber.languages.main

    @property
    def warnings(self) -> tuple[str, ...]:
        """What was dropped or guessed so far."""
        return self._transcriber.warnings.messages

    def feed(self, samples: Floats) -> list[Segment]:
        """Take the next samples, and return what they settle, in the stream's own time.

        Give it all that has arrived: a slow machine then decodes less often, and keeps up.
        """
        mono = as_mono(samples, self._rate)
        held = np.concatenate([self._unscanned, *self._resampler.push(mono)])
        usable = len(held) - len(held) % (_SCAN_FRAMES * FRAME)
        self._unscanned, found = held[usable:], []
        most = int(self._limits.most_at_once / FRAME_SECONDS) * FRAME
        for start in range(0, usable, most):
            self._take(held[start : min(start + most, usable)])
            found += self._step(ended=False)
        return found

    def flush(self) -> list[Segment]:
        """Settle all that was fed, as when the input ends or stalls. More may follow."""
        whole = len(self._unscanned) - len(self._unscanned) % FRAME
        if whole:
            self._take(self._unscanned[:whole])
            self._unscanned = self._unscanned[whole:]
        return self._step(ended=True)

    def follow(self, blocks: Iterable[Floats | None]) -> Iterator[Segment]:
        """Feed each block, and flush at each None and at the end."""
        for block in blocks:
            yield from self.flush() if block is None else self.feed(block)
        yield from self.flush()

    def _take(self, samples: Floats) -> None:
        scored = self._scanner.push(samples)
        self._window = self._window.extended(scored, self._frames)
        self._frames += len(scored.frames)

    def _step(self, *, ended: bool) -> list[Segment]:
        now, first = self._frames * FRAME_SECONDS, self._first_unsettled()
        if not len(spoken := np.flatnonzero(self._window.speech)):
            return []
        paused = ended or now - self._window[: spoken[-1] + 1].end >= _PAUSE_SECONDS
        waiting = self._window[first:].seconds
        due = min(now - self._stepped_at, waiting - _LOOK_AHEAD_SECONDS) >= _STEP_SECONDS
        if not (paused or due):
            return []
        self._stepped_at = now
        if paused:
            found = self._settle(self._window.trimmed(), np.inf) if spoken[-1] >= first else []
            self._finish(len(self._window))
        elif waiting > self._limits.most_unsettled:
            seconds = self._window.seconds  # It is cut at a pause about a second before its end.
            head, _ = self._window.split(
                seconds - 1, (max(seconds - 4, FRAME_SECONDS), seconds - 0.5)
            )
            found = self._settle(head, np.inf)
            self._finish(len(head))
        else:
            found = self._settle(self._window, now - _LOOK_AHEAD_SECONDS)
            if not found and waiting > self._limits.stuck:
                self._restart(first)
            self._shorten()
        return found

    def _settle(self, window: Window, until: float) -> list[Segment]:
        transcriber, model, final = self._transcriber, self._transcriber.lead, until == np.inf
        encoded = model.open().encode(window, self._job)
        shared = [encoded.output] if encoded.output else []
        spans = self._speakers.diarizer.spans(window, self._job, shared) if self._speakers else []
        encoded = encoded.without_output()
        del shared
        draft = transcriber.draft(encoded, model, final=final and not self._settled)
        is_brief = window.speech_seconds() < _SURE_LANGUAGE_SECONDS
        if is_brief and draft.is_unsure and transcriber.languages.is_open and not final:
            return []  # So little is no ground to take it for another language.
        warnings = transcriber.detect_language([draft]) if self._detecting else ()
        settled = Passage(self._settled, self._settled_language, model.name)
        words, language, _, warning = transcriber.transcribe_after(draft, settled, final=final)
        if warning and final:
            transcriber.warnings.add(warning)
        if not final:  # The last word may be cut off, however early it seems to end.
            words = [word for word in words[:-1] if word.end <= until]
        if not words:
            return []
        self._detecting &= is_brief
        for message in () if self._detecting else warnings:
            self._transcriber.warnings.add(message)
        self._settled, self._settled_language = self._settled + words, language
        if self._speakers is not None:
            names = self._speakers.name(words, spans)
            words = [replace(word, speaker=x) for word, x in zip(words, names, strict=True)]
        found = segments(words, [x.speaker for x in words], transcriber.written_language(language))
        return [replace(segment, language=language) for segment in found]

    def _first_unsettled(self) -> int:
        return self._window.frames_before(self._settled[-1].end) if self._settled else 0

    def _finish(self, frame: int) -> None:
        """Give up the window before `frame`, with a warning if speech in it got no words."""
        omissions = Omissions()
        omissions.add(self._window[:frame], self._settled, verbatim=True)
        if message := omissions.message():
            self._transcriber.warnings.add(message)
        self._restart(frame)

    def _restart(self, frame: int) -> None:
        self._window, self._settled = self._window[frame:], []

    def _shorten(self) -> None:
        """Forget the older settled words, from the widest gap among them."""
        if self._window[: self._first_unsettled()].seconds <= self._limits.most_context:
            return
        settled = self._settled
        shortest, longest = self._limits.shortest_kept, self._limits.longest_kept
        late = [
            n
            for n in range(1, len(settled))
            if shortest < settled[-1].end - settled[n].start < longest
        ]
        if not late:
            self._restart(self._first_unsettled())
            return
        cut = max(late, key=lambda n: settled[n].start - settled[n - 1].end)
        middle = (settled[cut - 1].end + settled[cut].start) / 2
        self._window, self._settled = (
            self._window[self._window.frames_before(middle) :],
            settled[cut:],
        )
