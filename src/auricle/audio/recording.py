"""Any input as a stream: as the models take it (16 kHz, mono, no DC offset), or as it is."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from auricle.audio.blocks import BLOCK_SECONDS, MAX_CHANNELS, RATES, Block, SampleKind, is_finite
from auricle.audio.inputs import open_input, reading
from auricle.audio.media import Guard, Media, has_audio_track
from auricle.audio.mixing import mix_down, mix_piece
from auricle.audio.resampling import resample, resample_each
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.tags import Tags
from auricle.base.arrays import Floats
from auricle.base.clock import Span, clock
from auricle.errors import AudioError, Warnings

Progress = Callable[[float, float | None], None]
"""Called with the seconds of audio done, and the total if the file states one."""

MAX_HOURS = 48
"""The longest recording that is read."""


@dataclass
class Recording:
    """An open input. Iterating over it, once, yields float32 blocks of 16 kHz mono."""

    name: str
    """What messages call it."""
    stated_seconds: float | None
    """Its length as far as that is known before decoding."""
    blocks: Iterable[Block]
    """The decoded audio, at its own rate and channel count."""
    warnings: Warnings
    origin: Media | NDArray[Any]
    """The open file, or the (samples, channels) array."""
    stated_rate: int = SAMPLE_RATE
    """The sample rate in Hz, if `origin` is an array."""
    seconds: float = 0.0
    """The seconds of audio that have been read so far."""
    start: float = 0.0
    """The time in the file of the first sample."""
    end: float | None = None
    """The time in the file at which reading stops."""

    @property
    def part(self) -> Span | None:
        """The times between which it has been read, if it was not to be read whole."""
        is_whole = not self.start and self.end is None
        return None if is_whole else (round(self.start, 3), round(self.start + self.seconds, 3))

    @property
    def duration(self) -> float:
        """The length of the whole file in seconds. Call it after iterating."""
        reached = round(self.start + self.seconds, 3)
        stopped = self.end is not None and reached > self.end - 0.001
        return max(reached, round(self.stated_seconds or 0, 3)) if stopped else reached

    @property
    def expected_seconds(self) -> float | None:
        """How much there is to read, as far as that is known before decoding."""
        ends = [end for end in (self.stated_seconds, self.end) if end is not None]
        return max(min(ends) - self.start, 0) if ends else None

    def __iter__(self) -> Iterator[Floats]:
        for rate, blocks in groupby(self.blocks, key=lambda block: block.rate):
            mono = mix_down(map(self._checked, blocks), self.warnings)
            yield from resample(mono, rate, SAMPLE_RATE)

    def guard(self, guard: Guard) -> None:
        """Pass all that is decoded through `guard`, also in the search for a track with speech."""
        self.blocks = guard(self.blocks)
        if isinstance(self.origin, Media):
            self.origin.guard = guard

    def layout(self) -> tuple[int, int]:
        """The sample rate and channel count at the start. Call it before iterating."""
        if first := self._first_block():
            return first.rate, first.samples.shape[1]
        if isinstance(self.origin, Media):
            return self.origin.track.stated_layout
        return self.stated_rate, self.origin.shape[1]

    def channel_names(self) -> tuple[str, ...]:
        """FFmpeg's names of the channels, if the file has any. Call it before iterating."""
        return first.channel_names if (first := self._first_block()) else ()

    def tags(self) -> Tags:
        """The file's tags, chapters and cover art; none for an array. Call it before iterating."""
        self._first_block()
        return self.origin.tags() if isinstance(self.origin, Media) else Tags()

    @property
    def sample_kind(self) -> SampleKind:
        """The sample format that holds this recording without loss."""
        if isinstance(self.origin, Media):
            return self.origin.track.sample_kind
        if self.origin.dtype.kind == "f":
            return "float"
        return "int24" if self.origin.dtype == np.int32 else "int16"

    def unmixed(self) -> Iterator[Floats]:
        """Yield (samples, channels) blocks, all at the rate and channel count of `layout`."""
        rate, channels = self.layout()
        for own, blocks in groupby(self.blocks, key=lambda b: (b.rate, b.samples.shape[1])):
            checked = map(self._checked, blocks)
            if own != (rate, channels):
                self.warnings.add("its rate or channels change midway; the first are kept")
            if own[1] == channels:
                parts = (block.samples for block in checked)
            else:
                mono = mix_down(checked, self.warnings)
                parts = (np.repeat(part[:, None], channels, 1) for part in mono)
            yield from parts if own[0] == rate else resample_each(parts, channels, own[0], rate)

    def _first_block(self) -> Block | None:
        """Decode the first block without consuming it. None if there are no samples."""
        first = list(islice(rest := iter(self.blocks), 1))
        self.blocks = chain(first, rest)
        return first[0] if first else None

    def _checked(self, block: Block) -> Block:
        check_finite(block.samples, self.name)
        self.seconds += len(block.samples) / block.rate
        if self.seconds > MAX_HOURS * 3600:
            raise _too_long(self.name)
        return block


Source = str | os.PathLike[str] | IO[bytes] | NDArray[Any] | Recording
"""A path, a binary file object (a pipe too), an array of samples, or any of them opened."""


@contextmanager
def open_recording(
    source: Source,
    *,
    sample_rate: int | None = None,
    track: int | None = None,
    start: float = 0.0,
    end: float | None = None,
) -> Iterator[Recording]:
    """Open a source. `sample_rate` describes an array; `track` picks an audio track of a file.

    Only what lies from `start` to `end`, in seconds, is read.
    """
    if isinstance(source, Recording):
        yield source
        return
    name = source_name(source)
    warnings = Warnings(name)
    if isinstance(source, np.ndarray):
        rate = SAMPLE_RATE if sample_rate is None else sample_rate
        samples = checked_array(source, rate)
        blocks = _part(_array_blocks(samples[round(start * rate) :], int(rate)), name, start, end)
        yield Recording(
            name, len(samples) / rate, blocks, warnings, samples, int(rate), start=start, end=end
        )
        return
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise AudioError(
            f"cannot read a {type(source).__name__}: give a path, a binary file object "
            "(io.BytesIO for bytes) or a NumPy array"
        )
    most = MAX_HOURS * 3600
    with open_input(source, name) as data, ExitStack() as stack:
        with reading(name):
            media = Media(data, name, warnings, track, most, stack)
            stated = media.stated_seconds()
            # Refuse now, and not after hours of work. The header alone may be wrong.
            is_file = isinstance(source, str | os.PathLike) and data.size is not None
            if is_file and (stated or 0) > most and media.counted_seconds() > most:
                raise _too_long(name)
        blocks = _part(media.blocks(start), name, start, end)
        yield Recording(name, stated, blocks, warnings, media, start=start, end=end)


def _part(blocks: Iterable[Block], name: str, start: float, end: float | None) -> Iterator[Block]:
    """The blocks, which begin at `start`, up to `end`."""
    reached = start
    for block in blocks:
        if end is not None and (left := round((end - reached) * block.rate)) < len(block.samples):
            yield from [replace(block, samples=block.samples[:left])] if left > 0 else []
            return
        reached += len(block.samples) / block.rate
        yield block
    if start and reached == start:
        raise AudioError(f"{name}: it ends before the start that was given, {clock(start)}")


def has_sound(path: Path) -> bool:
    """Whether this is a file with an audio track that can be read. It looks at the header only."""
    try:
        if not path.is_file():
            return False
        with open_input(path, str(path)) as data:
            return has_audio_track(data, str(path))
    except (AudioError, OSError):
        return False


def _too_long(name: str) -> AudioError:
    return AudioError(f"{name}: longer than the limit of {MAX_HOURS} hours")


def source_name(source: Source) -> str:
    """What messages call the source."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return "array" if isinstance(source, np.ndarray) else str(getattr(source, "name", "stream"))


def read_audio(source: Source, *, sample_rate: int | None = None) -> Floats:
    """Read a whole recording into memory, as float32 (samples,) of 16 kHz mono."""
    with open_recording(source, sample_rate=sample_rate) as recording:
        return np.concatenate([np.zeros(0, np.float32), *recording])


def as_mono(array: NDArray[Any], rate: int) -> Floats:
    """Check a piece of a live stream, of any length, and mix it to float32 (samples,)."""
    check_finite(samples := as_floats(checked_array(np.asarray(array), rate)), "live audio")
    return mix_piece(samples)


def check_finite(samples: Floats, name: str) -> None:
    """Raise `AudioError`, naming the recording, if a sample is NaN, infinite or absurdly large."""
    if not is_finite(samples):
        raise AudioError(f"{name}: has NaN, infinite or absurdly large samples")


def checked_array(array: NDArray[Any], rate: int) -> NDArray[Any]:
    """A user's array as (samples, channels). Raises `AudioError` for a bad rate, type or shape."""
    if rate not in RATES:
        raise AudioError(f"array: sample_rate must be {RATES[0]} to {RATES[-1]} Hz, not {rate}")
    if array.dtype.kind != "f" and array.dtype not in (np.uint8, np.int16, np.int32):
        raise AudioError(f"array: samples must be float, int16, int32 or uint8, not {array.dtype}")
    if array.ndim == 1:
        return array[:, None]
    if array.ndim != 2 or not 1 <= array.shape[1] <= MAX_CHANNELS:
        raise AudioError(
            f"array: shape must be (samples,) or (samples, channels), not {array.shape}"
        )
    return array


def as_floats(samples: NDArray[Any]) -> Floats:
    """Convert integer or float samples to float32 at a full scale of 1."""
    scale = 1.0 if samples.dtype.kind == "f" else 2.0 ** (1 - 8 * samples.dtype.itemsize)
    floats: Floats = samples.astype(np.float32) * np.float32(scale) - (samples.dtype == np.uint8)
    return floats


def _array_blocks(samples: NDArray[Any], rate: int) -> Iterator[Block]:
    for start in range(0, len(samples), BLOCK_SECONDS * rate):
        yield Block(as_floats(samples[start : start + BLOCK_SECONDS * rate]), rate)
