"""Phase one: a recording, window by window and on all cores, in bounded memory."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

from auricle.asr.transcriber import Recogniser
from auricle.audio.channels import separate
from auricle.audio.recording import Progress, Recording
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.windows import Window, pack
from auricle.base.arrays import Floats
from auricle.classification.marks import segment_evidence
from auricle.denoising.stream import NoiseFilter
from auricle.diarization.spans import Span
from auricle.diarization.turns import early_turns
from auricle.diarization.word_speakers import word_speakers
from auricle.options import Options
from auricle.pipeline.networks import Heard, Networks
from auricle.pipeline.resume import Finished, Journal
from auricle.runtime.workers import Lanes
from auricle.transcript import Segment, Word
from auricle.transcript.segmenting import segments

_LANGUAGE_WINDOWS = 8


class Part(NamedTuple):
    side: int | None
    """Its channel, if channels are speakers."""
    window: Window
    report: Callable[[], None]
    """Tells the caller that the work has got this far."""

    @property
    def name(self) -> str:
        return f"{self.side}-{self.window.start}-{self.window.end}"


@dataclass(frozen=True)
class Listening:
    networks: Networks
    recording: Recording
    options: Options
    on_progress: Progress | None = None

    def clear_spans(self) -> Generator[tuple[Part, list[Span]]]:
        """The voices alone."""

        def hear(part: Part) -> tuple[Part, list[Span]]:
            return part, [span for span in self.networks.spans(part.window) if span.clear]

        self.networks.open_for(self.options)
        lanes, parts = Lanes.for_items(self._parts(), self.networks.cores)
        with lanes:
            yield from lanes.map(hear, parts)

    def finished(
        self, recogniser: Recogniser, journal: Journal, batch_size: int
    ) -> Generator[tuple[Part, Finished]]:
        """Words and voices, from the journal as far as it goes."""
        parts = self._parts()
        doubts: tuple[str, ...] = ()
        while journal and (taken := list(islice(parts, 2 * batch_size))):
            kept = [found for part in taken if (found := journal.get(part.name))]
            if len(kept) < len(taken):
                parts = chain(iter(taken), parts)
                break
            recogniser.language, doubts = kept[0].language, kept[0].language_warnings
            yield from zip(taken, kept, strict=True)

        lanes, parts = Lanes.for_items(parts, self.networks.cores)
        with lanes:
            heard = lanes.map(lambda x: (x, self.networks.hear(x.window, self.options)), parts)
            if recogniser.language is None and (sample := list(islice(heard, _LANGUAGE_WINDOWS))):
                doubts = lanes.run(recogniser.detect_language, [item.encoded for _, item in sample])
                heard = chain(iter(sample), heard)  # The iterator lets go of them at its end.
                del sample
            finish = partial(self._finish, recogniser, doubts)
            for batch in lanes.map(finish, _batches(heard, batch_size)):
                for part, finished in batch:
                    journal.put(part.name, finished)
                yield from batch

    def _finish(
        self, recogniser: Recogniser, doubts: tuple[str, ...], batch: list[tuple[Part, Heard]]
    ) -> list[tuple[Part, Finished]]:
        done, found = [], recogniser.recognise([item.encoded for _, item in batch])
        for (part, (_, spans, layers)), words in zip(batch, found, strict=True):
            evidence = []
            if words and layers is not None:
                early = early_segments(words, spans, recogniser.written_language)
                evidence = segment_evidence(early, part.window, layers, self.networks.head)
            done.append((part, Finished(recogniser.language, words, spans, evidence, doubts)))
        return done

    def _parts(self) -> Iterator[Part]:
        recording, asked = self.recording, self.options.channels_as_speakers
        by_channel = asked and recording.layout()[1] > 1
        if asked and not by_channel:
            recording.warnings.add("has one channel, so speakers are told apart by voice")
        with separate(recording) if by_channel else nullcontext([iter(recording)]) as sides:
            for number, blocks in enumerate(sides):
                for window in pack(self.networks.activity.scan(self._denoised(blocks))):
                    done = (number * recording.seconds + window.end) / len(sides)
                    report = partial(self.on_progress or _ignore, done, recording.stated_seconds)
                    yield Part(number if by_channel else None, window, report)

    def _denoised(self, blocks: Iterable[Floats]) -> Iterable[Floats]:
        if not (strength := self.options.denoising_strength):
            return blocks
        cleaner = NoiseFilter(self.networks.denoiser, SAMPLE_RATE, 1, strength)
        return (block[:, 0] for block in cleaner.run(block[:, None] for block in blocks))


def early_segments(words: list[Word], spans: list[Span], language: str | None) -> list[Segment]:
    """Cut where the voice changes, before it is known whose it is."""
    if not spans:
        return segments(words, [None] * len(words), language)
    return segments(words, word_speakers(words, early_turns(spans), language), language)


def _batches(heard: Iterator[tuple[Part, Heard]], size: int) -> Iterator[list[tuple[Part, Heard]]]:
    """In pairs, so that two lanes end together.

    Rounding differs a little with a row's place in its batch, so neither the number of lanes nor
    where a run goes on may change the batches.
    """
    while taken := list(islice(heard, 2 * size)):
        yield from filter(None, (taken[: len(taken) // 2], taken[len(taken) // 2 :]))


def _ignore(done: float, total: float | None) -> None:
    pass
