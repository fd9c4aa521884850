"""The segments of a recording as they are ready, and the transcript that they end in."""

from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby, islice
from typing import Self

from auricle.asr.decoders import Passage
from auricle.asr.omissions import Omissions
from auricle.audio.recording import Recording
from auricle.classification.segments import SegmentEmotions
from auricle.diarization.attribution import SpeakerAttribution
from auricle.diarization.turns import covering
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
        self._emotions = stages.emotion and SegmentEmotions(stages.emotion.head)
        self._passages, self._omissions = list[Passage](), Omissions()

    def add(self, item: ChannelWindow, result: WindowResult) -> Iterable[Segment]:
        """Take the next window, and return its provisional segments."""
        words = [word for passage in result.passages for word in passage.words]
        self._omissions.add(
            item.window, words, verbatim=self._stages.transcriber.task == "transcribe"
        )
        for message in filter(None, (passage.warning for passage in result.passages)):
            self._recording.warnings.add(message)
        if not words:  # It was not speech after all.
            return []
        for message in result.language_warnings:
            self._recording.warnings.add(message)
        self._passages += (passage for passage in result.passages if passage.words)
        if self._speakers:
            self._speakers.add(item.channel, result.spans, words)
        provisional = self._stages.provisional_segments(result.passages, result.spans)
        return self._emotions.add(provisional, result.logits) if self._emotions else provisional

    def finish(
        self, asked_language: str | None, other_models: Mapping[str, tuple[str, ...]]
    ) -> Transcript:
        """Give the words their speakers, and cut them into segments anew."""
        transcriber, warnings = self._stages.transcriber, self._recording.warnings
        words, turns = [word for x in self._passages for word in x.words], list[Turn]()
        language = self._most_spoken() if words or "," in (asked_language or "") else asked_language
        if self._speakers:
            words, turns = self._speakers.finish(warnings, transcriber.written_language(language))
        found = list(self._segments(words))
        if self._emotions:
            found = self._emotions.carried_to(found)
        if omitted := self._omissions.message():
            warnings.add(omitted)
        elif not words:
            warnings.add("no speech found")
        recognisers = tuple(dict.fromkeys(passage.model for passage in self._passages))
        return Transcript(
            tuple(sorted(found, key=lambda segment: segment.start)),
            covering(turns, found),
            language,
            self._recording.duration,
            # Sorted, as threads may meet them in any order.
            tuple(sorted({*warnings.messages, *transcriber.warnings.messages})),
            {"words": recognisers or (transcriber.lead.name,), **other_models},
            self._recording.part,
        )

    def _most_spoken(self) -> str | None:
        seconds = defaultdict[str | None, float](float)
        for passage in self._passages:
            seconds[passage.language] += sum(word.end - word.start for word in passage.words)
        return max(seconds, key=seconds.__getitem__, default=None)

    def _segments(self, words: list[Word]) -> Iterator[Segment]:
        """`words` are those of the passages, with their speakers. No segment mixes languages."""
        remaining = iter(words)
        for language, passages in groupby(self._passages, lambda passage: passage.language):
            own = list(islice(remaining, sum(len(passage.words) for passage in passages)))
            written = self._stages.transcriber.written_language(language)
            for segment in segments(own, [word.speaker for word in own], written):
                yield replace(segment, language=language)
