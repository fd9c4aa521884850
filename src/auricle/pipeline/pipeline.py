"""What a caller can ask of a recording, and the way from its windows to its transcript."""

import os
from collections.abc import Generator
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from pathlib import Path
from typing import Self, Unpack

from auricle.asr.omissions import Omissions
from auricle.asr.transcriber import Encoded, Recogniser
from auricle.audio.activity import DETECTOR_VERSION
from auricle.audio.recording import Progress, Recording, Source, open_recording
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.windows import Window
from auricle.classification.marks import SegmentMarks
from auricle.diarization.attribution import Notes
from auricle.diarization.online import OnlineSpeakers
from auricle.diarization.spans import Span
from auricle.diarization.voices import Voice
from auricle.errors import OptionError
from auricle.live.transcriber import Live
from auricle.options import (
    DEFAULT_MODEL,
    Keywords,
    LiveKeywords,
    Options,
    Precision,
    SpeakerKeywords,
    check_range,
)
from auricle.pipeline.networks import Networks
from auricle.pipeline.resume import SHORTEST_SECONDS, Journal
from auricle.pipeline.windows import Listening, early_segments
from auricle.runtime.sessions import thread_count
from auricle.transcript import Segment, Transcript, Turn, Word
from auricle.transcript.segmenting import segments

MAX_BATCH = 64
_BATCH = 4


class Stream:
    """The segments of one recording as they are ready. They have no speaker yet."""

    def __init__(self, work: Generator[Segment, None, Transcript]) -> None:
        self._work = work
        self._transcript: Transcript | None = None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Segment:
        try:
            return next(self._work)
        except StopIteration as stop:
            self._transcript = self._transcript or stop.value
            raise

    def transcript(self) -> Transcript:
        """Finish the recording and return all of it, with speakers."""
        for _ in self:
            pass
        if self._transcript is None:
            raise RuntimeError("the stream failed or was closed before its end")
        return self._transcript

    def close(self) -> None:
        """Give up early and release the input."""
        self._work.close()


class Pipeline:
    """Models, opened on first use and kept. Nothing carries over between recordings."""

    def __init__(
        self,
        model: str | os.PathLike[str] = DEFAULT_MODEL,
        *,
        precision: Precision = "int8",
        threads: int | None = None,
        batch_size: int | None = None,
        speaker_network: str | os.PathLike[str] | None = None,
        speaker_model: str | os.PathLike[str] | None = None,
        resume: bool = False,
    ) -> None:
        if precision not in ("int8", "float32"):
            raise OptionError(f"precision must be int8 or float32, not {precision!r}")
        network, outside = (
            None if x is None else Path(x) for x in (speaker_network, speaker_model)
        )
        self._networks = Networks(model, precision, thread_count(threads), network, outside)
        self._batch_size = (
            _BATCH if batch_size is None else check_range("batch size", batch_size, MAX_BATCH)
        )
        self._resume = resume

    def prepare(self, **keywords: Unpack[Keywords]) -> None:
        """Download, convert and check all that transcribing with these options needs."""
        self._start(options := Options(**keywords))
        self._known(options)

    def transcribe(
        self, source: Source, *, on_progress: Progress | None = None, **keywords: Unpack[Keywords]
    ) -> Transcript:
        """Who said what, and when."""
        return self.stream(source, on_progress=on_progress, **keywords).transcript()

    def stream(
        self, source: Source, *, on_progress: Progress | None = None, **keywords: Unpack[Keywords]
    ) -> Stream:
        """Like `transcribe`, but yields each segment as soon as it is ready."""
        return Stream(self._transcribe(source, Options(**keywords), on_progress))

    def live(self, **keywords: Unpack[LiveKeywords]) -> Live:
        """A listener for one stream of samples. It settles words soon after they end."""
        options = Options(**keywords)
        if unknown := keywords.keys() - LiveKeywords.__annotations__.keys():
            raise OptionError(f"live audio does not take {min(unknown)}")
        rate, count = options.sample_rate or SAMPLE_RATE, options.speaker_count
        recogniser, known = self._start(options), self._known(options)

        def hear(window: Window) -> tuple[Encoded, list[Span]]:
            heard = self._networks.hear(window, options)
            return heard.encoded, heard.spans

        speakers = OnlineSpeakers(count, known) if count else None
        return Live(rate, self._networks.activity.scanner(), hear, recogniser, speakers)

    def diarize(
        self,
        source: Source,
        *,
        on_progress: Progress | None = None,
        **keywords: Unpack[SpeakerKeywords],
    ) -> list[Turn]:
        """Who speaks when, two at once included. Of Whisper it runs only the first layer."""
        options = Options(**keywords)
        if options.speaker_count is None:
            raise OptionError("diarize finds speakers, so speakers cannot be off")
        known, notes = self._known(options), Notes()
        with _opened(source, options) as recording:
            listening = Listening(self._networks, recording, options, on_progress)
            with closing(listening.clear_spans()) as windows:
                for part, spans in windows:
                    notes.add(part.side, [], spans)
                    part.report()
        return notes.attributed(options.speaker_count, known, recording.warnings)[1]

    def enrol(self, name: str, *sources: Source, sample_rate: int | None = None) -> Voice:
        """A voice for `VoiceStore.add`, from recordings of that person alone."""
        return self._networks.enroller.enrol(name, sources, sample_rate)

    def voice_spans(self, source: Source, *, sample_rate: int | None = None) -> list[Span]:
        """What `diarize` clusters: the stretches in one voice, each with its vector."""
        with open_recording(source, sample_rate=sample_rate) as recording:
            listening = Listening(self._networks, recording, Options())
            return [span for _, spans in listening.clear_spans() for span in spans]

    def _transcribe(
        self, source: Source, options: Options, on_progress: Progress | None
    ) -> Generator[Segment, None, Transcript]:
        notes, marks, omissions = Notes(), SegmentMarks(), Omissions()
        with _opened(source, options) as recording:
            recogniser, known = self._start(options), self._known(options)
            listening = Listening(self._networks, recording, options, on_progress)
            journal = self._journal(source, recording, options, recogniser)
            with closing(listening.finished(recogniser, journal, self._batch_size)) as windows:
                for part, done in windows:
                    part.report()
                    omissions.add(part.window, done.words, verbatim=recogniser.task == "transcribe")
                    if done.words:  # Otherwise it was not speech after all.
                        for message in done.language_warnings:
                            recording.warnings.add(message)
                        notes.add(part.side, done.words, _spoken(done.spans, done.words))
                        early = early_segments(done.words, done.spans, recogniser.written_language)
                        if options.emotion:
                            early = marks.add(
                                early, done.evidence, self._networks.head.card.classes
                            )
                        yield from early
        language, warnings = recogniser.written_language, recording.warnings
        words, turns = notes.attributed(options.speaker_count, known, warnings, language)
        marked = marks.carried_to(segments(words, [word.speaker for word in words], language))
        if omitted := omissions.message():
            warnings.add(omitted)
        elif not words:
            warnings.add("no speech found")
        journal.clear()
        return Transcript(
            tuple(sorted(marked, key=lambda segment: segment.start)),
            tuple(turns),
            recogniser.language if words else options.language,
            round(recording.seconds, 3),
            # Sorted, as threads may meet them in any order.
            tuple(sorted({*warnings.messages, *recogniser.warnings.messages})),
        )

    def _known(self, options: Options) -> list[Voice]:
        return (
            self._networks.enroller.known(options) if options.voices or options.voice_store else []
        )

    def _start(self, options: Options) -> Recogniser:
        recogniser = Recogniser(self._networks.whisper, self._networks.vocabulary, options)
        self._networks.open_for(options)
        return recogniser

    def _journal(
        self, source: Source, recording: Recording, options: Options, recogniser: Recogniser
    ) -> Journal:
        if not isinstance(source, str | os.PathLike):
            return Journal()
        if not (self._resume and (recording.stated_seconds or 0) >= SHORTEST_SECONDS):
            return Journal(Path(source))  # It keeps nothing, but clears what other runs left.
        # Counts and names of speakers come in only after the windows.
        heard = replace(options, voices=None, voice_store=None, speakers="auto")
        listener = self._networks.listener.name if options.speaker_count else None
        model = (self._networks.whisper.folder.name, recogniser.abilities.language, recogniser.task)
        return Journal(Path(source), heard, model, listener, self._batch_size, DETECTOR_VERSION)


def _spoken(spans: list[Span], words: list[Word]) -> list[Span]:
    """The spans that are clearly speech or hold a word; all of them rather than none."""
    kept = [s for s in spans if s.clear or any(s.overlaps(w.start, w.end) for w in words)]
    return kept or spans


def _opened(source: Source, options: Options) -> AbstractContextManager[Recording]:
    return open_recording(source, sample_rate=options.sample_rate, track=options.track)
