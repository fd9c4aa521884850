"""Wires the stages together, window by window, in bounded memory."""

import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import cache, cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, Self, Unpack

from auricle.audio.activity import VoiceActivity
from auricle.audio.channels import separate
from auricle.audio.recording import Progress, Recording, Source, open_recording
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.windows import Window, pack
from auricle.classification.marks import SegmentMarks, segment_evidence
from auricle.classification.network import EMOTION, ClassifierNetwork
from auricle.denoising.network import GainNetwork
from auricle.denoising.stream import NoiseFilter
from auricle.errors import OptionError, warn
from auricle.journal import SHORTEST_SECONDS, Finished, Journal
from auricle.live import Live
from auricle.models.lanes import Lanes
from auricle.models.sessions import thread_count
from auricle.numeric import Floats
from auricle.options import (
    DEFAULT_MODEL,
    Keywords,
    LiveKeywords,
    Options,
    Precision,
    SpeakerKeywords,
    check_range,
)
from auricle.recognition.recogniser import Encoded, Recogniser
from auricle.recognition.vocabulary import Vocabulary
from auricle.recognition.whisper import Front, Whisper, trained_encoder
from auricle.segmenting import segments
from auricle.speakers.attribution import Notes
from auricle.speakers.enrolment import Enroller
from auricle.speakers.labelling import word_speakers
from auricle.speakers.listener import Listener
from auricle.speakers.online import OnlineSpeakers
from auricle.speakers.spans import Span
from auricle.speakers.store import Voice
from auricle.speakers.turns import early_turns
from auricle.transcript import Segment, Transcript, Turn, Word

MAX_BATCH = 64
_BATCH = 4
_LANGUAGE_WINDOWS = 8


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


class _Part(NamedTuple):
    side: int | None
    """Its channel, if channels are speakers."""
    window: Window
    report: Callable[[], None]
    """Tells the caller that the work has got this far."""

    @property
    def name(self) -> str:
        return f"{self.side}-{self.window.start}-{self.window.end}"


class _Heard(NamedTuple):
    part: _Part
    encoded: Encoded
    spans: list[Span]
    layers: Floats | None
    """What the emotion head reads, if it was asked for."""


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
        self._model, self._precision = model, precision
        self._threads = thread_count(threads)
        self._batch_size = (
            _BATCH if batch_size is None else check_range("batch size", batch_size, MAX_BATCH)
        )
        self._resume = resume
        self._speaker_network = None if speaker_network is None else Path(speaker_network)
        self._speaker_model = None if speaker_model is None else Path(speaker_model)
        self._other_encoders: dict[str, Whisper] = {}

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
            heard = self._hear(_Part(None, window, lambda: None), options)
            return heard.encoded, heard.spans

        speakers = OnlineSpeakers(count, known) if count else None
        return Live(rate, self._activity.scanner(), hear, recogniser, speakers)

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
            for part, spans in self._clear_spans(self._windows(recording, options, on_progress)):
                notes.add(part.side, [], spans)
                part.report()
        return notes.attributed(options.speaker_count, known, recording.name)[1]

    def enrol(self, name: str, *sources: Source, sample_rate: int | None = None) -> Voice:
        """A voice for `VoiceStore.add`, from recordings of that person alone."""
        return self._enroller.enrol(name, sources, sample_rate)

    def voice_spans(self, source: Source, *, sample_rate: int | None = None) -> list[Span]:
        """What `diarize` clusters: the stretches in one voice, each with its vector."""
        with open_recording(source, sample_rate=sample_rate) as recording:
            parts = self._windows(recording, Options(), None)
            return [span for _, spans in self._clear_spans(parts) for span in spans]

    def _transcribe(
        self, source: Source, options: Options, on_progress: Progress | None
    ) -> Generator[Segment, None, Transcript]:
        notes, marks = Notes(), SegmentMarks()
        with _opened(source, options) as recording:
            recogniser, known = self._start(options), self._known(options)
            parts = self._windows(recording, options, on_progress)
            journal = self._journal(source, recording, options)
            with closing(self._finished(parts, recogniser, options, journal)) as windows:
                for part, done in windows:
                    part.report()
                    if done.words:  # Otherwise it was not speech after all.
                        notes.add(part.side, done.words, _spoken(done.spans, done.words))
                        early = _early_segments(done.words, done.spans)
                        if options.emotion:
                            early = marks.add(early, done.evidence, self._head.card.classes)
                        yield from early
        words, turns = notes.attributed(options.speaker_count, known, recording.name)
        marked = marks.carried_to(segments(words, [word.speaker for word in words]))
        journal.clear()
        return Transcript(
            tuple(sorted(marked, key=lambda segment: segment.start)),
            tuple(turns),
            recogniser.language if words else options.language,
            round(recording.seconds, 3),
        )

    def _windows(
        self, recording: Recording, options: Options, on_progress: Progress | None
    ) -> Iterator[_Part]:
        by_channel = options.channels_as_speakers and recording.layout()[1] > 1
        if options.channels_as_speakers and not by_channel:
            warn(f"{recording.name}: has one channel, so speakers are told apart by voice")
        with separate(recording) if by_channel else nullcontext([iter(recording)]) as sides:
            for number, blocks in enumerate(sides):
                for window in pack(self._activity.scan(self._denoised(blocks, options))):
                    done = (number * recording.seconds + window.end) / len(sides)
                    report = partial(on_progress or _ignore, done, recording.stated_seconds)
                    yield _Part(number if by_channel else None, window, report)

    def _known(self, options: Options) -> list[Voice]:
        return self._enroller.known(options) if options.voices or options.voice_store else []

    def _start(self, options: Options) -> Recogniser:
        recogniser = Recogniser(self._whisper, self._vocabulary, options)
        self._activity  # noqa: B018  (opens it)
        if options.speaker_count:
            self._voice_encoder  # noqa: B018
        if options.emotion:
            self._head_encoder  # noqa: B018
        return recogniser

    def _denoised(self, blocks: Iterable[Floats], options: Options) -> Iterable[Floats]:
        if not options.denoising_strength:
            return blocks
        cleaner = NoiseFilter(self._denoiser, SAMPLE_RATE, 1, options.denoising_strength)
        return (block[:, 0] for block in cleaner.run(block[:, None] for block in blocks))

    def _journal(self, source: Source, recording: Recording, options: Options) -> Journal:
        long = (recording.stated_seconds or 0) >= SHORTEST_SECONDS
        if not (self._resume and long and isinstance(source, str | os.PathLike)):
            return Journal()
        # Counts and names of speakers come in only after the windows.
        heard = replace(options, voices=None, voice_store=None, speakers="auto")
        listener = self._listener.name if options.speaker_count else None
        return Journal(Path(source), heard, self._whisper.folder.name, listener, self._batch_size)

    def _finished(
        self, parts: Iterator[_Part], recogniser: Recogniser, options: Options, journal: Journal
    ) -> Generator[tuple[_Part, Finished]]:
        while journal and (taken := list(islice(parts, 2 * self._batch_size))):
            kept = [found for part in taken if (found := journal.get(part.name))]
            if len(kept) < len(taken):
                parts = chain(iter(taken), parts)
                break
            recogniser.language = kept[0].language
            yield from zip(taken, kept, strict=True)

        def finish(batch: list[_Heard]) -> list[tuple[_Part, Finished]]:
            done, found = [], recogniser.recognise([item.encoded for item in batch])
            for (part, _, spans, layers), words in zip(batch, found, strict=True):
                evidence = []
                if words and layers is not None:
                    early = _early_segments(words, spans)
                    evidence = segment_evidence(early, part.window, layers, self._head)
                done.append((part, Finished(recogniser.language, words, spans, evidence)))
            return done

        lanes, parts = Lanes.for_items(parts, self._threads)
        with lanes:
            heard = lanes.map(partial(self._hear, options=options), parts)
            if recogniser.language is None and (sample := list(islice(heard, _LANGUAGE_WINDOWS))):
                lanes.run(recogniser.detect_language, [item.encoded for item in sample])
                heard = chain(iter(sample), heard)  # The iterator lets go of them at its end.
                del sample
            for batch in lanes.map(finish, _batches(heard, self._batch_size)):
                for part, finished in batch:
                    journal.put(part.name, finished)
                yield from batch

    def _hear(self, part: _Part, options: Options) -> _Heard:
        """The one encoder pass, read by the recogniser, the speaker network and the head."""
        window, samples = part.window, part.window.samples()
        front = cache(lambda whisper: whisper.front(samples))
        encoding = cache(lambda whisper: whisper.encode(front(whisper)))
        return _Heard(
            part,
            Encoded(window, encoding(self._whisper).states),
            self._spans(window, front(self._voice_encoder)) if options.speaker_count else [],
            encoding(self._head_encoder).layers if options.emotion else None,
        )

    def _clear_spans(self, parts: Iterator[_Part]) -> Iterator[tuple[_Part, list[Span]]]:
        def hear(part: _Part) -> tuple[_Part, list[Span]]:
            return part, [span for span in self._spans(part.window) if span.clear]

        self._voice_encoder  # noqa: B018  (opens it once, before the lanes ask for it)
        lanes, parts = Lanes.for_items(parts, self._threads)
        with lanes:
            yield from lanes.map(hear, parts)

    def _spans(self, window: Window, front: Front | None = None) -> list[Span]:
        front = front or self._voice_encoder.front(window.samples())
        return self._listener.spans(window, front.early)

    @cached_property
    def _activity(self) -> VoiceActivity:
        return VoiceActivity()

    @cached_property
    def _denoiser(self) -> GainNetwork:
        return GainNetwork(threads=self._threads)

    @cached_property
    def _whisper(self) -> Whisper:
        return Whisper(self._model, self._precision, self._threads)

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return Vocabulary(self._whisper.checkpoint)

    @cached_property
    def _listener(self) -> Listener:
        return Listener(self._speaker_network, self._speaker_model, self._threads)

    @cached_property
    def _enroller(self) -> Enroller:
        return Enroller(self._activity, self._spans, self._listener.name)

    @cached_property
    def _voice_encoder(self) -> Whisper:
        return self._encoder(self._listener.network.card.encoder, "the speaker network")

    @cached_property
    def _head(self) -> ClassifierNetwork:
        return ClassifierNetwork(EMOTION)

    @cached_property
    def _head_encoder(self) -> Whisper:
        return self._encoder(self._head.card.encoder, "the emotion head")

    def _encoder(self, wanted: dict[str, str], user: str) -> Whisper:
        """The encoder that a card names: the recogniser's, if it is that."""
        if self._whisper.encoder_hash == wanted["hash"]:
            return self._whisper
        if wanted["hash"] not in self._other_encoders:
            self._other_encoders[wanted["hash"]] = trained_encoder(wanted, user, self._threads)
        return self._other_encoders[wanted["hash"]]


def _batches(heard: Iterator[_Heard], size: int) -> Iterator[list[_Heard]]:
    """In pairs, so that two lanes end together.

    Rounding differs a little with a row's place in its batch, so neither the number of lanes nor
    where a run goes on may change the batches.
    """
    while taken := list(islice(heard, 2 * size)):
        yield from filter(None, (taken[: len(taken) // 2], taken[len(taken) // 2 :]))


def _spoken(spans: list[Span], words: list[Word]) -> list[Span]:
    """The spans that are clearly speech or hold a word; all of them rather than none."""
    kept = [s for s in spans if s.clear or any(s.overlaps(w.start, w.end) for w in words)]
    return kept or spans


def _early_segments(words: list[Word], spans: list[Span]) -> list[Segment]:
    if not spans:
        return segments(words, [None] * len(words))
    return segments(words, word_speakers(words, early_turns(spans)))


def _opened(source: Source, options: Options) -> AbstractContextManager[Recording]:
    return open_recording(source, sample_rate=options.sample_rate, track=options.track)


def _ignore(done: float, total: float | None) -> None:
    pass
