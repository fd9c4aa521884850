"""Any input as a stream: as the models hear it (16 kHz, mono, no DC offset), or as it is."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, groupby, islice, tee
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

import av
import numpy as np
from numpy.typing import NDArray

from auricle.audio.containers import open_container
from auricle.audio.decoding import BLOCK_SECONDS, MAX_CHANNELS, RATES, Block, SampleKind, Track
from auricle.audio.spectra import SAMPLE_RATE
from auricle.errors import AudioError, Warnings
from auricle.numeric import Floats

Progress = Callable[[float, float | None], None]
"""Called with the seconds of audio done, and the total if the file states one."""

MAX_HOURS = 48
_LARGEST_SAMPLE = 2.0**32


@dataclass
class Recording:
    """An open input, to be iterated over once."""

    name: str
    stated_seconds: float | None
    blocks: Iterable[Block]
    stated_layout: tuple[int, int]
    sample_kind: SampleKind
    warnings: Warnings
    seconds: float = 0.0
    """How much has been read so far."""

    def __iter__(self) -> Iterator[Floats]:
        for rate, blocks in groupby(self.blocks, key=lambda block: block.rate):
            mono = (_downmix(self._checked(block)) for block in blocks)
            yield from resample(mono, rate, SAMPLE_RATE)

    def layout(self) -> tuple[int, int]:
        """The rate and the channels that the recording starts with. Ask before reading it."""
        first = list(islice(rest := iter(self.blocks), 1))
        self.blocks = chain(first, rest)
        return (first[0].rate, first[0].samples.shape[1]) if first else self.stated_layout

    def unmixed(self) -> Iterator[Floats]:
        """(samples, channels) blocks in that `layout`, to which any later one is converted."""
        rate, channels = self.layout()
        for own, blocks in groupby(self.blocks, key=lambda b: (b.rate, b.samples.shape[1])):
            parts: Iterator[Floats] = map(self._checked, blocks)
            if own != (rate, channels):
                self.warnings.add("its rate or channels change midway; the first are kept")
            if own[1] != channels:
                parts = (np.repeat(_downmix(part)[:, None], channels, 1) for part in parts)
            yield from parts if own[0] == rate else resample_each(parts, channels, own[0], rate)

    def _checked(self, block: Block) -> Floats:
        check_finite(block.samples, self.name)
        self.seconds += len(block.samples) / block.rate
        if self.seconds > MAX_HOURS * 3600:
            raise _too_long(self.name)
        return block.samples


Source = str | os.PathLike[str] | IO[bytes] | NDArray[Any] | Recording
"""A path, a binary file object (a pipe too), an array of samples, or any of them opened."""


@contextmanager
def open_recording(
    source: Source, *, sample_rate: int | None = None, track: int | None = None
) -> Iterator[Recording]:
    """Open a source. `sample_rate` describes an array; `track` picks an audio track of a file."""
    if isinstance(source, Recording):
        yield source
        return
    name = source_name(source)
    warnings = Warnings(name)
    if isinstance(source, np.ndarray):
        rate = SAMPLE_RATE if sample_rate is None else sample_rate
        samples = checked_array(source, rate)
        blocks, layout = _array_blocks(samples, int(rate)), (int(rate), samples.shape[1])
        whole: SampleKind = "int24" if samples.dtype == np.int32 else "int16"
        kind: SampleKind = "float" if samples.dtype.kind == "f" else whole
        yield Recording(name, len(samples) / rate, blocks, layout, kind, warnings)
        return
    if not isinstance(source, str | os.PathLike) and not hasattr(source, "read"):
        raise AudioError(
            f"cannot read a {type(source).__name__}: give a path, a binary file object "
            "(io.BytesIO for bytes) or a NumPy array"
        )
    with open_container(source, name, warnings) as container:
        audio, most = Track(container, name, warnings, track), MAX_HOURS * 3600
        # Refuse now, and not after hours of work. The header alone may be wrong.
        is_file = isinstance(source, str | os.PathLike) and Path(source).is_file()
        if is_file and (audio.stated_seconds or 0) > most:
            with open_container(source, name, warnings) as again:
                if Track(again, name, warnings, track).lasts_beyond(most):
                    raise _too_long(name)
        yield Recording(
            name,
            audio.stated_seconds,
            audio.blocks(),
            audio.stated_layout,
            audio.sample_kind,
            warnings,
        )


def _too_long(name: str) -> AudioError:
    return AudioError(f"{name}: longer than the limit of {MAX_HOURS} hours")


def source_name(source: Source) -> str:
    """What messages call the source."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return "array" if isinstance(source, np.ndarray) else str(getattr(source, "name", "stream"))


def read_audio(source: Source, *, sample_rate: int | None = None) -> Floats:
    """A whole recording in memory, as 16 kHz mono."""
    with open_recording(source, sample_rate=sample_rate) as recording:
        return np.concatenate([np.zeros(0, np.float32), *recording])


class Resampler:
    """Of a mono stream, without delay or seams."""

    def __init__(self, rate: int, new_rate: int) -> None:
        self._rate, self._inner = rate, av.AudioResampler("flt", "mono", new_rate)

    def push(self, block: Floats | None) -> list[Floats]:
        """None ends the stream."""
        frame = None
        if block is not None:
            if not len(block):
                return []
            frame = av.AudioFrame.from_ndarray(
                np.asarray(block, np.float32, "C")[None], "flt", "mono"
            )
            frame.sample_rate = self._rate
        return [np.asarray(out.to_ndarray()[0]) for out in self._inner.resample(frame)]


def resample(blocks: Iterable[Floats], rate: int, new_rate: int) -> Iterator[Floats]:
    resampler = Resampler(rate, new_rate)
    for block in chain(blocks, [None]):
        yield from resampler.push(block)


def resample_each(
    blocks: Iterable[Floats], channels: int, rate: int, new_rate: int
) -> Iterator[Floats]:
    streams = [
        resample(map(itemgetter((..., channel)), copy), rate, new_rate)
        for channel, copy in enumerate(tee(blocks, channels))
    ]
    return (np.stack(parts, axis=1) for parts in zip(*streams, strict=True))


def as_mono(array: NDArray[Any], rate: int) -> Floats:
    """A piece of a live stream. It may be too short to tell an offset or a channel's phase by."""
    check_finite(samples := as_floats(checked_array(np.asarray(array), rate)), "live audio")
    mono: Floats = samples.mean(axis=1)
    return mono


def _downmix(samples: Floats) -> Floats:
    """The mean of the channels, after turning over those that would cancel the loudest."""
    channels = np.ascontiguousarray(samples.T)
    channels = channels - channels.mean(axis=1, keepdims=True)
    if len(channels) > 1:
        norms = np.linalg.norm(channels, axis=1)
        products = (channels * channels[norms.argmax()]).sum(axis=1)
        channels[products < -0.3 * norms * norms.max()] *= -1
    mono: Floats = channels.mean(axis=0)
    return mono


def check_finite(samples: Floats, name: str) -> None:
    if not np.abs(samples).max(initial=0) <= _LARGEST_SAMPLE:
        raise AudioError(f"{name}: has NaN, infinite or absurdly large samples")


def checked_array(array: NDArray[Any], rate: int) -> NDArray[Any]:
    """A user's samples as (samples, channels)."""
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
    """float32 at a full scale of one."""
    scale = 1.0 if samples.dtype.kind == "f" else 2.0 ** (1 - 8 * samples.dtype.itemsize)
    floats: Floats = samples.astype(np.float32) * np.float32(scale) - (samples.dtype == np.uint8)
    return floats


def _array_blocks(samples: NDArray[Any], rate: int) -> Iterator[Block]:
    for start in range(0, len(samples), BLOCK_SECONDS * rate):
        yield Block(as_floats(samples[start : start + BLOCK_SECONDS * rate]), rate)
