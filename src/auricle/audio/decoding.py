"""A container's audio track as blocks of samples at its own rate and channel count."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from auricle.audio.blocks import BLOCK_SECONDS, MAX_CHANNELS, RATES, Block, SampleKind
from auricle.audio.clock import LONGEST_GAP, LONGEST_OVERLAP, TOLERANCE, Clock, TimedBlock
from auricle.errors import AudioError, Warnings

# Bare rows of frames. FFmpeg guesses their length from the first frames' bit rate, and only the
# number of bytes tells how long a damaged stretch was.
_BARE = ("mp3", "aac", "loas", "ac3", "eac3", "dts", "amr", "sbc", "g723_1", "spdif")
# In these too, FFmpeg makes up the timestamps.
_UNTIMED = (*_BARE, "wav", "w64", "aiff", "au")
_SAMPLED_PACKETS = 100
# After a jump, a decoder needs some packets before its samples are right.
_RUN_UP_SECONDS = 1.0
_TAG_STARTS = (b"TAG", b"ID3", b"APETAGEX", b"LYRICSBEGIN")


class Track:
    """One audio track of an open container. Only one of its readers may be used, once."""

    def __init__(self, container: InputContainer, stream: av.AudioStream, name: str) -> None:
        self._container, self._stream, self._name = container, stream, name
        if stream.codec_context is None:
            raise AudioError(f"{name}: its audio codec is not supported")
        self.format = container.format.name.partition(",")[0]
        self.bit_rate = stream.codec_context.bit_rate or 0
        self.is_damaged = False
        self.pictures: list[av.Packet[Any]] = []
        """The cover art, which FFmpeg gives before the first samples."""
        self._last_of_others: dict[int, av.Packet[Any]] = {}
        self.last_byte = 0
        """How far into the container the packets read so far reach."""
        self.skipped = 0.0
        """The seconds before the first block that were not decoded."""
        self.first_time = self._origin = (container.start_time or 0) / av.time_base
        """The container's time at the first block's first sample."""

    @property
    def stated_seconds(self) -> float | None:
        """The length that the header claims: good for a progress bar, never for allocating."""
        if self._stream.duration and self._stream.time_base:
            return float(self._stream.duration * self._stream.time_base)
        return self._container.duration / av.time_base if self._container.duration else None

    @property
    def others_seconds(self) -> float:
        """The seconds that the other streams reached, or 0 if this track states its own length."""
        if self._stream.duration and self.format not in ("matroska", "asf"):
            return 0.0
        ends = [
            float(((x.pts or 0) + (x.duration or 0)) * (x.time_base or 0))
            for x in self._last_of_others.values()
        ]
        return max(ends, default=0.0)

    def length_is_guessed(self, size: int | None) -> bool:
        """Whether `stated_seconds` is only the container's `size` over a bit rate."""
        if self.format not in _BARE or size is None:
            return False
        # An MP3 may have a header that counts its frames. It matters when the file is too small.
        return self.format != "mp3" or (self.stated_seconds or 0) * self.bit_rate / 8 < 1.01 * size

    @property
    def stated_layout(self) -> tuple[int, int]:
        """The header's rate and channels, which count only where there are no samples."""
        codec = self._stream.codec_context
        rate, channels = codec.sample_rate, codec.layout.nb_channels
        return rate if rate in RATES else RATES[0], min(max(channels, 1), MAX_CHANNELS)

    @property
    def sample_kind(self) -> SampleKind:
        """The sample format that holds this track without loss. 16 bits do for a lossy codec."""
        codec = self._stream.codec_context
        if codec.name.startswith("pcm_f"):
            return "float"
        return "int24" if codec.format and codec.format.name.startswith(("s32", "s64")) else "int16"

    def counted_seconds(self, most: float) -> float:
        """Add up the packets' lengths, which is far quicker than decoding. Stops past `most` s."""
        unit, total = float(self._stream.time_base or 1), 0
        with suppress(av.FFmpegError):
            for packet in self._container.demux(self._stream):
                if (total := total + (packet.duration or 0)) * unit > most:
                    break
        return total * unit

    def bit_rate_holds(self, size: int) -> bool:
        """Whether the packets in the middle have the bit rate that the length was guessed by."""
        with suppress(av.FFmpegError):
            self._container.seek(size // 2, unsupported_byte_offset=True)
            packets = list(islice(self._container.demux(self._stream), 2, _SAMPLED_PACKETS))
            seconds = sum(x.duration or 0 for x in packets) * float(self._stream.time_base or 1)
            expected = seconds * self.bit_rate / 8
            return abs(sum(x.size for x in packets) - expected) < 0.05 * expected
        return False

    @property
    def index(self) -> int:
        """Its index among all of the container's streams."""
        return self._stream.index

    def blocks(self, warnings: Warnings, start: float = 0.0) -> Iterator[Block]:
        """Decode the track onto the container's clock, with silence for what cannot be decoded.

        Nearly all before `start` seconds is `skipped`.
        """
        packets = self._packets()
        if start > 2 * _RUN_UP_SECONDS:
            packets = self._packets_from(packets, start - _RUN_UP_SECONDS)
        return Clock(warnings).follow(self._timed_blocks(packets, start))

    def _packets_from(
        self, packets: "Iterator[av.Packet[Any]]", time: float
    ) -> "Iterator[av.Packet[Any]]":
        """Pass over the packets before `time`. That is exact, unlike seeking in an MP3."""
        unit, sought = float(self._stream.time_base or 0), False
        if self.format == "mov" and unit:  # Its index is exact, and the picture is most of it.
            with suppress(av.FFmpegError):
                self._container.seek(int((self._origin + time) / unit), stream=self._stream)
                sought = True
        for packet in packets:
            if packet.pts is not None:
                step = packet.pts * unit - self._origin - self.skipped
                if sought or -LONGEST_OVERLAP < step < LONGEST_GAP:
                    self.skipped, sought = self.skipped + step, False
                else:  # The clock was set anew.
                    self._origin += step
            if self.skipped >= time or (packet.pts is None and not packet.duration):
                yield packet
                yield from packets
                return
            self.skipped += (packet.duration or 0) * unit

    def _begin(self, time: float | None, start: float) -> None:
        """Note where the first frame lies. What is missing before it is a gap."""
        if time is not None and self.skipped:
            self.skipped = min(time - self._origin, start)
        elif time is not None and time < self._origin + TOLERANCE:
            self.first_time = time

    def _timed_blocks(
        self, packets: "Iterator[av.Packet[Any]]", start: float
    ) -> Iterator[TimedBlock]:
        fifo, form, seconds, lag = av.AudioFifo(), None, 0.0, 0.0
        stamps: list[tuple[float, float, bool]] = []
        timed = self.format not in _UNTIMED
        for frame, lost in self._frames(packets):
            if form is None:
                self._begin(frame.time, start)
                if self.skipped:  # The decoder lacked what came before.
                    self.is_damaged, lost = False, None
            rate = frame.sample_rate
            if form != (own := (rate, frame.format.name, frame.layout)):
                if rate not in RATES or frame.layout.nb_channels > MAX_CHANNELS:
                    raise AudioError(
                        f"{self._name}: {rate} Hz with {frame.layout.nb_channels} channels is past "
                        f"the limits ({RATES[0]} to {RATES[-1]} Hz, {MAX_CHANNELS} channels)"
                    )
                yield from _drain(fifo, stamps)
                fifo, form = av.AudioFifo(), own
            time = frame.time if timed else None
            lag = (
                lag + (lost or 0) if time is None else time - self._origin - self.skipped - seconds
            )
            stamps.append((seconds, lag, lost is not None))
            seconds += frame.samples / rate
            frame.pts = None
            fifo.write(frame)
            if fifo.samples >= BLOCK_SECONDS * rate:
                yield from _drain(fifo, stamps)
        yield from _drain(fifo, stamps)

    def _frames(
        self, packets: "Iterator[av.Packet[Any]]"
    ) -> Iterator[tuple[av.AudioFrame, float | None]]:
        """Each frame, with about how many seconds were lost just before it, if any."""
        stream, bare = self._stream, self.format in _BARE
        unit, good_bytes, good_seconds = float(stream.time_base or 0), 0, 0.0
        lost: float | None = None
        for packet in packets:
            size, seconds = packet.size, (packet.duration or 0) * unit
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                if bytes(packet).startswith(_TAG_STARTS):
                    continue
                self.is_damaged, frames, lost = True, [], (lost or 0) + seconds
            if bare and seconds:
                # An oversized packet is a damaged stretch, whose bytes tell how long it was.
                by_size = size * good_seconds / max(good_bytes, 1)
                if frames and (by_size < 3 * seconds or size < 2048 or self.format == "spdif"):
                    good_bytes, good_seconds = good_bytes + size, good_seconds + seconds
                elif by_size > seconds:
                    lost = (lost or 0) + by_size - seconds
            for frame in frames:
                if frame.samples:
                    yield frame, lost
                    lost = None

    def _packets(self) -> "Iterator[av.Packet[Any]]":
        """This track's packets. On the way it notes the cover art and the other streams' ends."""
        videos = self._container.streams.video
        covers = [video for video in videos if video.disposition & Disposition.attached_pic]
        try:
            for packet in self._container.demux():
                if (position := packet.pos) is not None:
                    self.last_byte = max(self.last_byte, position + packet.size)
                if packet.stream is self._stream:
                    yield packet
                elif packet.size:
                    self._last_of_others[packet.stream.index] = packet
                    if packet.stream in covers:
                        covers.remove(packet.stream)
                        self.pictures.append(packet)
        except av.FFmpegError:
            self.is_damaged = True


def _channel_names(layout: av.AudioLayout) -> tuple[str, ...]:
    """FFmpeg's names for the channels, such as FL and FR; none if they are only counted."""
    return () if layout.name.endswith(" channels") else tuple(x.name for x in layout.channels)


def _drain(fifo: av.AudioFifo, stamps: list[tuple[float, float, bool]]) -> Iterator[TimedBlock]:
    """Empty the queue of samples and the list of their stamps into one block."""
    if (frame := fifo.read()) is not None:
        (packed,) = av.AudioResampler(format="flt").resample(frame)
        samples = np.asarray(packed.to_ndarray(), np.float32).reshape(packed.samples, -1)
        starts, lags, after_loss = np.array(stamps).T
        stamps.clear()
        block = Block(samples, packed.sample_rate, _channel_names(frame.layout))
        yield TimedBlock(block, starts, lags, after_loss > 0)
