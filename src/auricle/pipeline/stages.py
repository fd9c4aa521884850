"""Phase one: the stages that run on each window, and their order on the workers."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from auricle.asr.decoders import Passage
from auricle.asr.transcriber import Draft, Transcriber
from auricle.audio.windows import Window
from auricle.base.arrays import Floats
from auricle.classification.segments import SegmentClassifier
from auricle.diarization.protocols import Diarizer
from auricle.diarization.spans import Span
from auricle.diarization.word_speakers import word_speakers
from auricle.options import SpeakerCount
from auricle.pipeline.reader import ChannelWindow
from auricle.pipeline.resume import ResumeStore, WindowResult
from auricle.runtime.encoders import output_of
from auricle.runtime.workers import Job, WorkerPool
from auricle.transcript import Segment
from auricle.transcript.segmenting import segments

# The language is detected in the first four minutes of speech or so.
_LANGUAGE_WINDOWS = 8


class EncodedWindow(NamedTuple):
    """What the stages keep of a window until its batch is decoded."""

    draft: Draft
    spans: list[Span]
    layers: Floats | None
    """What the emotion head reads."""


_Waiting = tuple[ChannelWindow, EncodedWindow]
_Done = tuple[ChannelWindow, WindowResult]


@dataclass(frozen=True)
class Stages:
    """The stages that one recording's options ask for."""

    transcriber: Transcriber
    diarizer: Diarizer | None
    emotion: SegmentClassifier | None
    job: Job

    @property
    def window_seconds(self) -> float:
        """The longest window that all of them take."""
        limits = (self.transcriber.recogniser.capabilities, self.diarizer, self.emotion)
        return min(stage.window_seconds for stage in limits if stage)

    def encode(self, window: Window) -> EncodedWindow:
        """All that comes before decoding. Stages that read the same encoder share its pass."""
        model = self.transcriber.lead
        encoded, layers = model.open().encode(window, self.job), None
        shared = [encoded.output] if encoded.output else []
        if self.emotion:
            encoder = self.emotion.encoder
            shared.append(output_of(encoder, shared) or encoder.run(window.samples(), self.job))
            layers = shared[-1].layers
        spans = self.diarizer.spans(window, self.job, shared) if self.diarizer else []
        encoded = encoded.without_output()
        del shared
        return EncodedWindow(self.transcriber.draft(encoded, model), spans, layers)

    def provisional_segments(self, passages: list[Passage], spans: list[Span]) -> list[Segment]:
        """A window's words, cut where the voice changes, before it is known whose it is."""
        found = list[Segment]()
        turns = (
            self.diarizer.diarize(spans, SpeakerCount()).turns if self.diarizer and spans else []
        )
        for words, language, *_ in filter(lambda passage: passage.words, passages):
            written = self.transcriber.written_language(language)
            voices = word_speakers(words, turns, written) if turns else [""] * len(words)
            found += (replace(x, language=language) for x in segments(words, voices, written))
        return found

    def run(
        self, windows: Iterator[ChannelWindow], pool: WorkerPool, store: ResumeStore, batch: int
    ) -> Generator[_Done]:
        """The result of each window in order, from the `store` as far as that goes.

        Windows are decoded in batches of up to `batch`, and a round is two batches.
        """
        job, transcriber = self.job, self.transcriber
        warnings: tuple[str, ...] = ()
        while store and (round_ := list(islice(windows, 2 * batch))):
            kept = [found for item in round_ if (found := store.get(item.key))]
            if len(kept) < len(round_):
                windows = chain(iter(round_), windows)
                break
            transcriber.languages.main, warnings = kept[0].language, kept[0].language_warnings
            yield from zip(round_, kept, strict=True)

        with pool.running(job, windows) as windows:
            waiting = pool.map(job, lambda item: (item, self.encode(item.window)), windows)
            if not transcriber.languages.main and (
                first := list(islice(waiting, _LANGUAGE_WINDOWS))
            ):
                sample = [item.draft for _, item in first]
                (warnings,) = pool.map(job, transcriber.detect_language, [sample])
                waiting = chain(iter(first), waiting)  # The iterator lets go of them at its end.
                del first, sample
            for done in pool.map(job, partial(self._decode, warnings), _batches(waiting, batch)):
                for item, result in done:
                    store.put(item.key, result)
                yield from done

    def _decode(self, warnings: tuple[str, ...], batch: list[_Waiting]) -> list[_Done]:
        done, texts = [], self.transcriber.transcribe([item.draft for _, item in batch])
        for (item, (_, spans, layers)), passages in zip(batch, texts, strict=True):
            logits = []
            if self.emotion and layers is not None:
                provisional = self.provisional_segments(passages, spans)
                logits = self.emotion.logits(provisional, item.window, layers)
            result = WindowResult(
                self.transcriber.languages.main, passages, spans, logits, warnings
            )
            done.append((item, result))
        return done


def _batches(waiting: Iterator[_Waiting], size: int) -> Iterator[list[_Waiting]]:
    """The two halves of each round, so that two workers end together.

    Rounding differs a little with a row's place in its batch, so neither the number of workers nor
    where a run resumes may change the batches.
    """
    while taken := list(islice(waiting, 2 * size)):
        yield from filter(None, (taken[: len(taken) // 2], taken[len(taken) // 2 :]))
