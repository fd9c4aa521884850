"""A container's audio track as blocks of samples at its own rate and channel count."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from auricle.errors import AudioError, Warnings
from auricle.numeric import Floats

BLOCK_SECONDS = 2
RATES = range(4_000, 768_001)
MAX_CHANNELS = 64
# Smaller steps in the timestamps are rounding; larger ones are a clock that was set anew.
_SHORTEST_GAP, _LONGEST_GAP = 0.05, 3600.0
# These have no timestamps, so only the number of bytes tells how long a damaged stretch was.
_UNTIMED = ("mp3", "aac")

SampleKind = Literal["int16", "int24", "float"]


@dataclass(frozen=True)
class Block:
    samples: Floats
    """(frames, channels) float32, full scale 1."""
    rate: int


class Track:
    """One audio track of an open container. `number` counts audio tracks from 1."""

    def __init__(
        self, container: InputContainer, name: str, warnings: Warnings, number: int | None = None
    ) -> None:
        self._container, self._name, self._warnings = container, name, warnings
        self._stream = _choose(container, name, warnings, number)
        if self._stream.codec_context is None:
            raise AudioError(f"{name}: its audio codec is not supported")
        self._damage = 0
        self._lost_seconds = 0.0

    @property
    def stated_seconds(self) -> float | None:
        """What the header claims: good for a progress bar, never for allocating."""
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def stated_layout(self) -> tuple[int, int]:
        """The header's rate and channels, which count only where there are no samples."""
        codec = self._stream.codec_context
        rate, channels = codec.sample_rate, codec.layout.nb_channels
        return rate if rate in RATES else RATES[0], min(max(channels, 1), MAX_CHANNELS)

    @property
    def sample_kind(self) -> SampleKind:
        """What holds its samples without loss. 16 bits do for a lossy codec."""
        codec = self._stream.codec_context
        if codec.name.startswith("pcm_f"):
            return "float"
        return "int24" if codec.format and codec.format.name.startswith(("s32", "s64")) else "int16"

    def lasts_beyond(self, seconds: float) -> bool:
        """By its packets, which is far quicker than decoding them. It uses up the track."""
        left = seconds / float(self._stream.time_base or 1)
        with suppress(av.FFmpegError):
            for packet in self._container.demux(self._stream):
                if (left := left - (packet.duration or 0)) < 0:
                    return True
        return False

    def blocks(self) -> Iterator[Block]:
        """All that can be decoded, with silence in place of what cannot."""
        fifo, layout, seconds = av.AudioFifo(), None, 0.0
        origin = (self._container.start_time or 0) / av.time_base
        for frame in self._frames():
            rate, gap = frame.sample_rate, self._lost_seconds
            if frame.time is not None:
                gap += frame.time - origin - seconds
            if abs(gap) > _LONGEST_GAP or gap < -_SHORTEST_GAP:
                origin, gap = origin + gap, 0.0
            if gap > _SHORTEST_GAP or layout != (rate, frame.format.name, frame.layout.name):
                if rate not in RATES or frame.layout.nb_channels > MAX_CHANNELS:
                    raise AudioError(
                        f"{self._name}: {rate} Hz with {frame.layout.nb_channels} channels is past "
                        f"the limits ({RATES[0]} to {RATES[-1]} Hz, {MAX_CHANNELS} channels)"
                    )
                yield from _drain(fifo)
                fifo, layout = av.AudioFifo(), (rate, frame.format.name, frame.layout.name)
            if gap > _SHORTEST_GAP:
                self._damage += seconds > 0
                yield from _silence(gap, rate, frame.layout.nb_channels)
                seconds += gap
            seconds += frame.samples / rate
            frame.pts = None
            fifo.write(frame)
            if fifo.samples >= BLOCK_SECONDS * rate:
                yield from _drain(fifo)
        yield from _drain(fifo)
        self._report(seconds)

    def _frames(self) -> Iterator[av.AudioFrame]:
        untimed = self._container.format.name in _UNTIMED
        good_bytes, good_seconds = 0, 0.0
        try:
            for packet in self._container.demux(self._stream):
                try:
                    frames = self._stream.decode(packet)
                except av.FFmpegError:
                    self._damage += 1
                    frames = []
                if untimed and packet.duration and packet.time_base:
                    counted = float(packet.duration * packet.time_base)
                    by_size = packet.size * good_seconds / max(good_bytes, 1)
                    if frames and (by_size < 3 * counted or packet.size < 2048):
                        good_bytes, good_seconds = good_bytes + packet.size, good_seconds + counted
                    else:
                        self._lost_seconds += max(by_size - counted, 0.0)
                yield from frames
        except av.FFmpegError:
            self._damage += 1
        except OSError as error:
            raise AudioError(f"{self._name}: reading failed: {error}") from error

    def _report(self, seconds: float) -> None:
        stated = self.stated_seconds if self._container.format.name not in ("wav", "aac") else None
        if self._damage and not seconds:
            raise AudioError(f"{self._name}: damaged; none of its audio could be decoded")
        if stated and seconds < stated - 1:
            self._warnings.add(f"cut short; read {seconds:.1f} s of a stated {stated:.1f} s")
        elif self._damage:
            self._warnings.add("damaged or incomplete; what is missing is taken as silence")


def _choose(
    container: InputContainer, name: str, warnings: Warnings, number: int | None
) -> av.AudioStream:
    tracks = container.streams.audio
    if not tracks:
        raise AudioError(f"{name}: has no audio track")
    names = [
        f"{index} ({track.language})" if track.language not in (None, "und") else str(index)
        for index, track in enumerate(tracks, 1)
    ]
    if number is not None:
        if not 1 <= number <= len(tracks):
            raise AudioError(f"{name}: no audio track {number}; it has {', '.join(names)}")
        return tracks[number - 1]
    default = next((i for i, t in enumerate(tracks) if t.disposition & Disposition.default), 0)
    if len(tracks) > 1:
        chosen = names.pop(default)
        warnings.add(f"using audio track {chosen}; --track chooses another: {', '.join(names)}")
    return tracks[default]


def _drain(fifo: av.AudioFifo) -> Iterator[Block]:
    if (frame := fifo.read()) is not None:
        for packed in av.AudioResampler(format="flt").resample(frame):
            samples = np.asarray(packed.to_ndarray(), np.float32)
            yield Block(samples.reshape(packed.samples, -1), packed.sample_rate)


def _silence(seconds: float, rate: int, channels: int) -> Iterator[Block]:
    total, step = round(seconds * rate), BLOCK_SECONDS * rate
    for start in range(0, total, step):
        yield Block(np.zeros((min(step, total - start), channels), np.float32), rate)
