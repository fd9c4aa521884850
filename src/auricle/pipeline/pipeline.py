"""`Pipeline`: it opens the models, and hands them to the stages that a recording needs."""

import logging
import math
import os
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Unpack

from auricle.asr.choice import ModelChoice
from auricle.asr.registry import open_encoder
from auricle.asr.transcriber import Transcriber
from auricle.audio.activity import DETECTOR_VERSION, FRAME_SECONDS, VoiceActivity
from auricle.audio.recording import Progress, Recording, Source, open_recording, source_name
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.clock import merged_spans, span_of
from auricle.classification.network import EMOTION_HEADS, ClassifierNetwork
from auricle.classification.segments import SegmentClassifier
from auricle.denoising.network import GainNetwork
from auricle.diarization.attribution import SpeakerAttribution
from auricle.diarization.enrolment import Enroller
from auricle.diarization.online import OnlineDiarizer
from auricle.diarization.reassignment import check_length, reassigned
from auricle.diarization.spans import Span
from auricle.diarization.voices import Voice
from auricle.errors import OptionError, Warnings
from auricle.live.transcriber import LiveTranscriber
from auricle.options import (
    AUTO,
    RECOGNITION_STRENGTH,
    AlignOptions,
    DiarizeOptions,
    LiveOptions,
    PathLike,
    RuntimeOptions,
    SpeakerCount,
    TranscribeOptions,
    declarations,
    resolve,
    resolve_model,
    resolved,
)
from auricle.pipeline.reader import ChannelWindow, WindowReader
from auricle.pipeline.resume import SHORTEST_SECONDS, ResumeStore
from auricle.pipeline.speaker_models import SpeakerModels
from auricle.pipeline.stages import Stages
from auricle.pipeline.stream import Stream, TranscriptBuilder
from auricle.runtime.encoders import Encoder
from auricle.runtime.sessions import find_provider, thread_count
from auricle.runtime.workers import Job, WorkerPool
from auricle.transcript import Segment, Transcript, Turn

_BATCH_SIZE = 4


class Pipeline:
    """Models, opened on first use and kept. Nothing carries over between recordings.

    With `resume`, a long file that was interrupted goes on from its last finished windows.
    """

    def __init__(
        self,
        model: PathLike = AUTO,
        *,
        resume: bool = False,
        **keywords: Unpack[RuntimeOptions],
    ) -> None:
        self._options = options = resolve_model({"model": model, **keywords})
        find_provider(options["provider"])  # Its absence shows before any download.
        self._pool = WorkerPool(thread_count(self._options["threads"]))
        self._batch_size, self._resume = self._options["batch_size"] or _BATCH_SIZE, resume
        self._models = ModelChoice(options["model"], options["precision"], options["provider"])
        self._other_encoders: dict[str, Encoder] = {}
        self._speakers = SpeakerModels(self._options, self._pool.size, self._encoder)

    def prepare(self, **keywords: Unpack[TranscribeOptions]) -> None:
        """Download, convert and check all that transcribing with these options needs."""
        stages = self._stages(options := resolve(keywords), job := self._job())
        self._reader(options, stages.window_seconds)
        self._known_voices(options, job)
        if not stages.transcriber.recogniser.capabilities.takes_language:
            detector = self._models.detector.open()
            if job.threads > 1:
                detector.warm_up(job)

    def prepare_speakers(self, **keywords: Unpack[DiarizeOptions]) -> None:
        """Like `prepare`, for `diarize`."""
        self._attribution(resolve(keywords), self._job())

    def transcribe(
        self,
        source: Source,
        *,
        on_progress: Progress | None = None,
        job: Job | None = None,
        **keywords: Unpack[TranscribeOptions],
    ) -> Transcript:
        """Who said what, and when. A caller that runs several at once may give each its `job`."""
        work = self._transcribe(source, resolve(keywords), on_progress, job or self._job())
        return Stream(work).transcript()

    def stream(
        self,
        source: Source,
        *,
        on_progress: Progress | None = None,
        job: Job | None = None,
        **keywords: Unpack[TranscribeOptions],
    ) -> Stream:
        """Like `transcribe`, but yields each segment as soon as it is ready."""
        return Stream(self._transcribe(source, resolve(keywords), on_progress, job or self._job()))

    def live(self, **keywords: Unpack[LiveOptions]) -> LiveTranscriber:
        """A transcriber for one stream of samples. It settles words soon after they end."""
        options, job = resolve(keywords), self._job()
        if unknown := keywords.keys() - declarations(LiveOptions).keys():
            raise OptionError(f"live audio does not take {min(unknown)}")
        transcriber, speakers = Transcriber(self._models.for_options(options), options, job), None
        if count := SpeakerCount.parse(options["speakers"]):
            speakers = OnlineDiarizer(
                self._speakers.for_live, count, self._known_voices(options, job)
            )
        rate = options["sample_rate"] or SAMPLE_RATE
        self._announce([transcriber.lead.name])
        return LiveTranscriber(rate, self._activity.scanner(), transcriber, speakers, job)

    def diarize(
        self,
        source: Source,
        *,
        on_progress: Progress | None = None,
        job: Job | None = None,
        **keywords: Unpack[DiarizeOptions],
    ) -> list[Turn]:
        """Who speaks when, two at once included, without recognising any word."""
        speakers, recording = self._heard(source, resolve(keywords), on_progress, job)
        return speakers.finish(recording.warnings)[1]

    def assign_speakers(
        self,
        source: Source,
        transcript: Transcript,
        *,
        on_progress: Progress | None = None,
        job: Job | None = None,
        **keywords: Unpack[DiarizeOptions],
    ) -> Transcript:
        """A transcript of `source` with new speakers. Its words are not recognised again."""
        options = resolve(keywords)
        if transcript.segments and (options["start"] or options["end"]):
            raise OptionError("the transcript says which part to read, so give no start or end")
        if transcript.part:
            options["start"], options["end"] = transcript.part
        speakers, recording = self._heard(source, options, on_progress, job)
        check_length(transcript, recording.duration)
        return replace(
            reassigned(transcript, speakers, recording.warnings),
            duration=recording.duration,
            models=transcript.models | {"speakers": self._speakers.names},
            part=recording.part,
        )

    def align(
        self,
        source: Source,
        text: PathLike | Transcript | Sequence[str],
        *,
        on_progress: Progress | None = None,
        **keywords: Unpack[AlignOptions],
    ) -> Transcript:
        """Time a text, whose words and speakers stay: a file, a `Transcript` or a list of lines."""
        from auricle.editing.alignment import aligned
        from auricle.formats import script_reader

        if isinstance(text, str | os.PathLike):
            text = script_reader.read(Path(text))
        script = text if isinstance(text, Transcript) else script_reader.from_lines(text)
        options = resolve({**resolved(AlignOptions, keywords), "speakers": "off"})
        speech: list[tuple[float, float]] = []
        work = self._transcribe(source, options, on_progress, self._job(), speech)
        return aligned(
            script, Stream(work).transcript(), merged_spans(speech), Warnings(source_name(source))
        )

    def enrol(self, name: str, *sources: Source, sample_rate: int | None = None) -> Voice:
        """A voice for `VoiceStore.add`, from recordings of that person alone."""
        enroller = Enroller(self._activity, self._speakers.embedder, self._job())
        return enroller.enrol(name, sources, sample_rate)

    def voice_spans(self, source: Source, *, sample_rate: int | None = None) -> list[Span]:
        """What `diarize` clusters: the stretches in one voice, each with its vector."""
        with _opened(source, options := resolve({"sample_rate": sample_rate})) as recording:
            windows = self._spans(recording, options, self._job(), None)
            return [span for _, spans in windows for span in spans if span.clear]

    def _transcribe(
        self,
        source: Source,
        options: TranscribeOptions,
        on_progress: Progress | None,
        job: Job,
        speech: list[tuple[float, float]] | None = None,
    ) -> Generator[Segment, None, Transcript]:
        """`speech` is given the times of all that the voice detector finds."""
        with _opened(source, options) as recording:
            stages = self._stages(options, job)
            builder = TranscriptBuilder(recording, stages, self._attribution(options, job))
            store = self._resume_store(source, recording, options, stages)
            windows = self._reader(options, stages.window_seconds).read(recording, job, on_progress)
            with closing(stages.run(windows, self._pool, store, self._batch_size)) as results:
                for item, result in results:
                    item.report_progress()
                    if speech is not None:
                        speech += item.window.speech_spans()
                    yield from builder.add(item, result)
        transcript = builder.finish(options["language"], self._model_names(options, stages))
        store.clear()
        self._announce(transcript.models["words"])
        return transcript

    def _heard(
        self,
        source: Source,
        options: TranscribeOptions,
        on_progress: Progress | None,
        job: Job | None,
    ) -> tuple[SpeakerAttribution, Recording]:
        """Read a recording for its voices alone."""
        job = job or self._job()
        if (speakers := self._attribution(options, job)) is None:
            raise OptionError("diarize finds speakers, so speakers cannot be off")
        with (
            _opened(source, options) as recording,
            closing(self._spans(recording, options, job, on_progress)) as windows,
        ):
            for item, spans in windows:
                speakers.add(item.channel, spans)
                item.report_progress()
        return speakers, recording

    def _spans(
        self,
        recording: Recording,
        options: TranscribeOptions,
        job: Job,
        on_progress: Progress | None,
    ) -> Generator[tuple[ChannelWindow, list[Span]]]:
        diarizer = self._speakers.for_files
        windows = self._reader(options, diarizer.window_seconds).read(recording, job, on_progress)
        with self._pool.running(job, windows) as windows:
            yield from self._pool.map(job, lambda x: (x, diarizer.spans(x.window, job)), windows)

    def _announce(self, recognisers: Iterable[str]) -> None:
        """Log which recognisers `auto` has taken."""
        for name in recognisers if self._models.is_auto else ():
            logging.getLogger("auricle").info("model: %s", name)

    def _job(self) -> Job:
        return Job(self._pool.size)

    def _stages(self, options: TranscribeOptions, job: Job) -> Stages:
        """Every model is opened now, so that a fault shows before any work."""
        transcriber = Transcriber(self._models.for_options(options), options, job)
        return Stages(
            transcriber,
            self._speakers.for_files if SpeakerCount.parse(options["speakers"]) else None,
            self._emotion(transcriber.recogniser.encoder) if options["emotion"] else None,
            job,
        )

    def _model_names(
        self, options: TranscribeOptions, stages: Stages
    ) -> dict[str, tuple[str, ...]]:
        """What a transcript says of the models beside its recognisers. It holds no paths."""
        head = stages.emotion and stages.emotion.head.folder.name
        used = (
            ("speakers", self._speakers.names, SpeakerCount.parse(options["speakers"])),
            ("emotion", (f"auricle/{head}",), head),
            ("denoising", ("auricle/denoiser",), options["denoise"]),
        )
        return {role: names for role, names, asked in used if asked}

    def _reader(self, options: TranscribeOptions, window_seconds: float) -> WindowReader:
        strength = RECOGNITION_STRENGTH if options["denoise"] is True else float(options["denoise"])
        denoiser = self._denoiser if strength else None
        by_channel = options["channels_as_speakers"]
        return WindowReader(self._activity, window_seconds, by_channel, denoiser, strength)

    def _attribution(self, options: TranscribeOptions, job: Job) -> SpeakerAttribution | None:
        if (count := SpeakerCount.parse(options["speakers"])) is None:
            return None
        return SpeakerAttribution(self._speakers.for_files, count, self._known_voices(options, job))

    def _known_voices(self, options: TranscribeOptions, job: Job) -> list[Voice]:
        if not (options["voices"] or options["voice_store"]):
            return []
        return Enroller(self._activity, self._speakers.embedder, job).known_voices(options)

    def _resume_store(
        self, source: Source, recording: Recording, options: TranscribeOptions, stages: Stages
    ) -> ResumeStore:
        if not isinstance(source, str | os.PathLike):
            return ResumeStore()
        if not (self._resume and (recording.stated_seconds or 0) >= SHORTEST_SECONDS):
            return ResumeStore(Path(source))  # It keeps nothing, but clears what other runs left.
        # Counts and names of speakers come in only after the windows.
        used = {**options, "voices": None, "voice_store": None, "speakers": None}
        recogniser, task = stages.transcriber.recogniser, stages.transcriber.task
        words = (
            recogniser.fingerprint,
            recogniser.capabilities.language,
            task,
            self._models.is_auto,
        )
        speakers = stages.diarizer and (stages.diarizer.fingerprint, stages.diarizer.calibration)
        return ResumeStore(Path(source), used, words, speakers, self._batch_size, DETECTOR_VERSION)

    @cached_property
    def _activity(self) -> VoiceActivity:
        return VoiceActivity()

    @cached_property
    def _denoiser(self) -> GainNetwork:
        return GainNetwork()

    @cached_property
    def _emotion_heads(self) -> dict[str, ClassifierNetwork]:
        return {model: ClassifierNetwork(folder) for model, folder in EMOTION_HEADS.items()}

    def _emotion(self, own: Encoder | None) -> SegmentClassifier:
        """The head for the recogniser's `own` encoder, or else Whisper base's."""
        for head in self._emotion_heads.values():
            if own and head.card.encoder["hash"] == own.weights_hash:
                return SegmentClassifier(head, own)
        head = self._emotion_heads["base"]
        return SegmentClassifier(head, self._encoder(head.card.encoder, "the emotion head"))

    def _encoder(self, named: Mapping[str, str], network: str) -> Encoder:
        """The encoder that a card names: the recogniser's own if it is that, so they share it."""
        if own := self._models.encoder_with(named["hash"]):
            return own
        if named["hash"] not in self._other_encoders:
            self._other_encoders[named["hash"]] = open_encoder(named, network)
        return self._other_encoders[named["hash"]]


def _opened(source: Source, options: TranscribeOptions) -> AbstractContextManager[Recording]:
    start, end = span_of((options["start"], options["end"]))
    return open_recording(
        source,
        sample_rate=options["sample_rate"],
        track=options["track"],
        start=math.ceil(round(start / FRAME_SECONDS, 6))
        * FRAME_SECONDS,  # Windows count whole frames.
        end=end if end < math.inf else None,
    )
