"""An audio or video file: which track to read, and all of that track from every part."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from functools import cached_property

import av
from av.container import InputContainer
from av.stream import Disposition

from auricle.audio.blocks import Block, is_finite
from auricle.audio.chunks import after_tags
from auricle.audio.clock import DAMAGED
from auricle.audio.containers import open_container
from auricle.audio.decoding import Track
from auricle.audio.inputs import STEP, Input, reading
from auricle.audio.mixing import speech_seconds
from auricle.audio.parts import LONGER_THAN_STATED, Part, part_at
from auricle.audio.tags import Tags, read_tags
from auricle.errors import AudioError, Warnings

Guard = Callable[[Iterable[Block]], Iterable[Block]]
"""Passes a track's blocks on, and may raise to stop the work."""

# Less than this may be the detector's slip on a click or a note.
_ENOUGH_SPEECH_SECONDS = 1.0
# FFmpeg's readers of these stop where the header or index does. The others read to the end.
_STOP_AS_STATED = ("mov", "caf", "aiff", "asf", "ape", "tta", "wv", "voc", "iff", "dsf", "mpc8")
# Joining files is a normal use of these.
_JOINABLE = ("ogg", "mp3")
# A guessed length is checked only from here on; below, nothing depends on it.
_CHECKED_SECONDS = 60


class _DiscardedWarnings(Warnings):
    """Drops the warnings of a look ahead at the file. Those that matter recur when it is read."""

    def add(self, message: str) -> None:
        pass


class Media:
    """An open file. `number` counts audio tracks from 1; without it, one with speech is chosen."""

    def __init__(
        self,
        data: Input,
        name: str,
        warnings: Warnings,
        number: int | None,
        most_seconds: float,
        stack: ExitStack,
    ) -> None:
        """No search reads more than `most_seconds`. `stack` closes the file."""
        self._most_seconds = most_seconds
        self._data, self._name, self._warnings = data, name, warnings
        self._part, self._container = stack.enter_context(self._opened(0, warnings))
        self._streams = streams = self._container.streams.audio
        if not streams:
            raise AudioError(f"{name}: has no audio track")
        self._labels = [
            f"{index} ({stream.language})" if stream.language not in (None, "und") else str(index)
            for index, stream in enumerate(streams, 1)
        ]
        if number is not None and not 1 <= number <= len(streams):
            raise AudioError(f"{name}: no audio track {number}; it has {', '.join(self._labels)}")
        default = next((i for i, x in enumerate(streams) if x.disposition & Disposition.default), 0)
        self._default = default if number is None else number - 1
        self._has_choice = number is None and len(streams) > 1
        others = [i for i in range(len(streams)) if i != default] if self._has_choice else []
        self._candidates = [i for i in (self._default, *others) if streams[i].codec_context]
        self._first = self._track_of(self._container, (self._candidates or [self._default])[0])
        self.guard: Guard = iter
        """Applied to each track that is searched for speech."""

    @cached_property
    def track(self) -> Track:
        """The track that is read. Choosing it may take a pass over each."""
        return self._track_of(self._container, self._index)

    def tags(self) -> Tags:
        """The file's tags. Cover art is among them only once the first block has been decoded."""
        stream = self._streams[self._index]
        return read_tags(self._container, stream, self.track.pictures, self._part.wav_chunks)

    def stated_seconds(self) -> float | None:
        """The length in seconds, as well as it can be told without decoding."""
        track, size = self._first, self._data.size
        if self._part.is_repaired:
            return 8 * size / track.bit_rate if size and track.bit_rate else None
        stated = track.stated_seconds
        if size and (stated or 0) > _CHECKED_SECONDS and track.length_is_guessed(size):
            with self._reopened() as again:
                if not again.bit_rate_holds(size):
                    return self.counted_seconds()
        return stated

    def counted_seconds(self) -> float:
        """The length in seconds, by adding up the lengths of the packets."""
        with self._reopened() as track:
            return track.counted_seconds(self._most_seconds)

    def blocks(self, start: float = 0.0) -> Iterator[Block]:
        """Decode the chosen track from `start` seconds on, through all parts. Call it only once."""
        track = self.track
        self._data.start_last_pass()
        yield from self._read(self._part, track, self._index, self._warnings, start)

    @contextmanager
    def again(self) -> Iterator[InputContainer]:
        """The file opened once more, to read its other streams beside the track."""
        with self._opened(0, _DiscardedWarnings()) as (_, container):
            yield container

    @cached_property
    def _index(self) -> int:
        """The index of the track to read: the default one, unless another has more speech."""
        if not self._has_choice:
            return self._default
        found: dict[int, float] = {}
        for index in self._candidates:
            with suppress(AudioError), closing(self._blocks_to_search(index)) as blocks:
                found[index] = speech_seconds(self.guard(blocks), _ENOUGH_SPEECH_SECONDS)
            if found.get(index, 0) >= _ENOUGH_SPEECH_SECONDS:
                break
        chosen = max(found, key=found.__getitem__, default=self._candidates[0])
        others = ", ".join(x for index, x in enumerate(self._labels) if index != chosen)
        fault = (
            "is silent or has next to no speech" if self._default in found else "cannot be decoded"
        )
        why = f"audio track {self._labels[self._default]} {fault}; " * (chosen != self._default)
        self._warnings.add(
            f"{why}using audio track {self._labels[chosen]}; --track chooses another: {others}"
        )
        return chosen

    def _blocks_to_search(self, index: int) -> Generator[Block]:
        with self._opened(0, _DiscardedWarnings()) as (part, container):
            left = self._most_seconds
            for block in self._read(
                part, self._track_of(container, index), index, _DiscardedWarnings()
            ):
                if (left := left - len(block.samples) / block.rate) < 0:
                    break
                if is_finite(block.samples):
                    yield block

    def _read(
        self, part: Part, track: Track, index: int, warnings: Warnings, start: float = 0.0
    ) -> Iterator[Block]:
        """Yield the track of the first part, and then that of each further one."""
        data, total, damaged = self._data, 0.0, False
        with ExitStack() as stack, reading(self._name):
            while True:
                seconds = 0.0
                for block in track.blocks(warnings, start - total):
                    early = round((start - total - track.skipped - seconds) * block.rate)
                    seconds += len(block.samples) / block.rate
                    if early <= 0:
                        yield block
                    elif early < len(block.samples):
                        yield replace(block, samples=block.samples[early:])
                seconds += track.skipped
                total, damaged, end = total + seconds, damaged or track.is_damaged, part.end()
                more = bool(data.at(after_tags(data, end), 1))
                if total:
                    self._report(part, track, seconds, warnings, is_last=not more)
                stack.close()
                if not more:
                    break
                try:
                    part, container = stack.enter_context(self._opened(end, warnings))
                    if track.format not in _JOINABLE:
                        warnings.add(LONGER_THAN_STATED)
                    track = self._track_of(container, index)
                except AudioError:
                    warnings.add(_unread_warning(self._size_from(end), end, total))
                    break
        if damaged and not total:
            raise AudioError(f"{self._name}: damaged; none of its audio could be decoded")

    def _report(
        self, part: Part, track: Track, seconds: float, warnings: Warnings, *, is_last: bool
    ) -> None:
        """Warn of what is missing from a part that has been read."""
        size = None if self._data.size is None else part.end() - part.start
        unknown = part.is_repaired or track.format == "wav" or track.length_is_guessed(size)
        # FFmpeg may have taken the length of an earlier part from the end of a later one.
        stated = track.stated_seconds if is_last and not unknown else None
        left = part.bytes_after(track.last_byte) if track.format in _STOP_AS_STATED else 0
        # An index or padding is small beside the audio: under a second's worth, or under 1%.
        if track.last_byte and left > track.last_byte * max(0.5 / max(seconds, 0.5), 0.01) + 4096:
            warnings.add(_unread_warning(left, track.last_byte, seconds))
        elif stated and max(seconds, track.others_seconds) < stated - 1:
            warnings.add(f"cut short; read {seconds:.1f} s of a stated {stated:.1f} s")
        elif track.is_damaged:
            warnings.add(DAMAGED)

    def _size_from(self, start: int) -> int:
        if self._data.size is not None:
            return self._data.size - start
        position = start
        while True:
            self._data.release(position)
            if not (count := len(self._data.at(position, STEP))):
                return position - start
            position += count

    def _track_of(self, container: InputContainer, index: int) -> Track:
        streams: tuple[av.AudioStream, ...] = container.streams.audio
        if not streams:
            raise AudioError(f"{self._name}: has no audio track")
        return Track(container, streams[index if index < len(streams) else 0], self._name)

    @contextmanager
    def _opened(self, start: int, warnings: Warnings) -> Iterator[tuple[Part, InputContainer]]:
        with reading(self._name):
            part = part_at(self._data, start, warnings)
        with open_container(self._data, part, self._name) as container:
            yield part, container

    @contextmanager
    def _reopened(self) -> Iterator[Track]:
        with self.again() as container:
            yield self._track_of(container, self._candidates[0])


def has_audio_track(data: Input, name: str) -> bool:
    """Whether the header shows an audio track that can be decoded."""
    with open_container(data, part_at(data, 0, _DiscardedWarnings()), name) as container:
        return any(x.codec_context and x.codec_context.sample_rate for x in container.streams.audio)


def _unread_warning(left: int, read: int, seconds: float) -> str:
    """The warning for `left` bytes, when `read` bytes gave `seconds`."""
    return (
        f"{left:,} bytes after the end that its header states could not be read; "
        f"as audio they would last about {seconds * left / max(read, 1):.1f} s"
    )
