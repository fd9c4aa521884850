"""The segments of a recording as they are ready, and the transcript that they end in."""

from collections.abc import Generator, Iterable
from typing import Self

from auricle.asr.omissions import Omissions
from auricle.audio.recording import Recording
from auricle.classification.segments import SegmentEmotions
from auricle.diarization.attribution import SpeakerAttribution
from auricle.pipeline.reader import ChannelWindow
from auricle.pipeline.resume import WindowResult
from auricle.pipeline.stages import Stages
from auricle.transcript import Segment, Transcript, Turn, Word
from auricle.transcript.segmenting import segments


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


class TranscriptBuilder:
    """Phase two: gathers the results of a recording's windows, and makes its transcript."""

    def __init__(
        self, recording: Recording, stages: Stages, speakers: SpeakerAttribution | None
    ) -> None:
        self._recording, self._stages, self._speakers = recording, stages, speakers
        self._emotions = stages.emotion and SegmentEmotions(stages.emotion.head.card.classes)
        self._words, self._omissions = list[Word](), Omissions()

    def add(self, item: ChannelWindow, result: WindowResult) -> Iterable[Segment]:
        """Take the next window, and return its provisional segments."""
        verbatim = self._stages.transcriber.task == "transcribe"
        self._omissions.add(item.window, result.words, verbatim=verbatim)
        if not result.words:  # It was not speech after all.
            return []
        for message in result.language_warnings:
            self._recording.warnings.add(message)
        self._words += result.words
        if self._speakers:
            self._speakers.add(item.channel, result.spans, result.words)
        provisional = self._stages.provisional_segments(result.words, result.spans)
        return self._emotions.add(provisional, result.logits) if self._emotions else provisional

    def finish(self, asked_language: str | None) -> Transcript:
        """Give the words their speakers, and cut them into segments anew."""
        transcriber, warnings = self._stages.transcriber, self._recording.warnings
        language, words, turns = transcriber.written_language, self._words, list[Turn]()
        if self._speakers:
            words, turns = self._speakers.finish(warnings, language)
        found = segments(words, [word.speaker for word in words], language)
        if self._emotions:
            found = self._emotions.carried_to(found)
        if omitted := self._omissions.message():
            warnings.add(omitted)
        elif not words:
            warnings.add("no speech found")
        return Transcript(
            tuple(sorted(found, key=lambda segment: segment.start)),
            tuple(turns),
            transcriber.language if words else asked_language,
            round(self._recording.seconds, 3),
            # Sorted, as threads may meet them in any order.
            tuple(sorted({*warnings.messages, *transcriber.warnings.messages})),
        )
