"""A copy of a file with new samples in one audio track. All other streams are copied untouched."""

import heapq
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from auricle.audio.media import Media
from auricle.base.arrays import Floats
from auricle.base.files import atomic_file
from auricle.errors import AudioError, Warnings

# FFmpeg's writer for each of its readers, where the two have different names.
_MUXERS = {"aac": "adts", "mpeg": "vob", "live_flv": "flv", "loas": "latm"}
# FFmpeg's own encoders of these are experimental or absent.
_ENCODERS = {"mp3": "libmp3lame", "opus": "libopus", "vorbis": "libvorbis"}
# For each channel. The old encoder may have made do with less than FFmpeg's can.
_FEWEST_BITS = 32_000
_SAMPLED_PACKETS, _ROUGHLY = 3000, 0.8
_MP3_RATES = [1000 * x for x in (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)]


def write_remuxed(
    path: Path, media: Media, blocks: Iterable[Floats], layout: tuple[int, int], warnings: Warnings
) -> None:
    """Write the (samples, channels) `blocks`, whose `layout` is a rate and a channel count.

    They take the place of the `media`'s track, in its codec and at its times.
    """
    bits = _bit_rate(media)
    with media.again() as source, atomic_file(path) as file:
        format = _muxer(source, path)
        try:
            options = {"movflags": "+faststart"} if format in ("mov", "mp4") else {}
            # By its name, as PyAV turns a full disk under a file object into tracebacks.
            with av.open(f"file:{file.name}", "w", format, container_options=options) as output:
                copies = _add_streams(output, source, media.track.index, (*layout, bits), warnings)
                audio = copies.pop(media.track.index)
                _interleave(
                    output, _encoded(audio, media, blocks, layout[0]), _copied(source, copies)
                )
        except (av.FFmpegError, ValueError) as error:
            if isinstance(error, OSError):
                raise
            cause = getattr(error, "strerror", None) or error
            raise AudioError(
                f"{path}: cannot be written as {format} ({cause}); use WAV or FLAC"
            ) from error


def _bit_rate(media: Media) -> int:
    """The track's bits a second. Some containers state none, or that of the first frame."""
    measured = 0
    with media.again() as source, suppress(av.FFmpegError):
        packets = list(islice(source.demux(source.streams[media.track.index]), _SAMPLED_PACKETS))
        if seconds := sum((x.duration or 0) * (x.time_base or 0) for x in packets):
            measured = round(8 * sum(x.size for x in packets) / seconds)
    stated = media.track.bit_rate
    return stated if stated > _ROUGHLY * measured else measured


def _muxer(source: InputContainer, path: Path) -> str:
    reader = source.format.name.partition(",")[0]
    if reader == "mov":
        return "mov" if source.metadata.get("major_brand", "qt").startswith("qt") else "mp4"
    if reader == "matroska" and path.suffix.lower() == ".webm":
        return "webm"
    return _MUXERS.get(reader, reader)


def _add_streams(
    output: OutputContainer,
    source: InputContainer,
    index: int,
    form: tuple[int, int, int],
    warnings: Warnings,
) -> dict[int, Any]:
    """The new stream for each of the source's, in their order, with their tags and the chapters."""
    output.metadata.update(source.metadata)
    output.set_chapters(source.chapters())
    copies: dict[int, Any] = {}
    for old in source.streams:
        if old.index == index:
            assert isinstance(old, av.AudioStream)
            new: Any = _audio_stream(output, old, *form, warnings)
        elif old.type == "data" or (old.type != "attachment" and old.codec_context is None):
            # The writer makes the tracks for a timecode and for chapters anew.
            if "timecode" not in old.metadata and not source.chapters():
                warnings.add(f"not kept: its stream {old.index}, which holds data of another kind")
            continue
        else:
            new = output.add_stream_from_template(old, opaque=True)
            new.time_base = old.time_base
        new.metadata.update(old.metadata)
        new.disposition = old.disposition.value
        copies[old.index] = new
    return copies


def _audio_stream(
    output: OutputContainer,
    old: av.AudioStream,
    rate: int,
    channels: int,
    bits: int,
    warnings: Warnings,
) -> av.AudioStream:
    """An encoder like the one that made `old`, or else the container's usual one."""
    given = old.codec_context
    name = given.codec.canonical_name
    usable = (x for x in (_ENCODERS.get(name), name) if x and _can_encode(x))
    if (encoder := next(usable, None)) is None:
        warnings.add(
            f"its audio is written as {(encoder := output.default_audio_codec)}, not {name}"
        )
    codec = av.Codec(encoder, "w")
    rates = codec.audio_rates or [rate]
    stream = output.add_stream(encoder, min(rates, key=lambda x: abs(x - rate)), {"strict": "-2"})
    assert isinstance(stream, av.AudioStream)
    context = stream.codec_context
    is_named = not given.layout.name.endswith(" channels") and given.layout.nb_channels == channels
    context.layout = given.layout.name if is_named else f"{channels}c"
    forms = [x.name for x in codec.audio_formats or ()]
    alike = (x for x in forms if given.format and x.removesuffix("p") == given.format.packed.name)
    context.format = next(alike, forms[0])
    if not codec.lossless:
        context.bit_rate = max(bits, _FEWEST_BITS * channels * (name in ("aac", "opus")))
        if name == "mp3":  # A variable rate's mean is none of those that a frame can have.
            context.bit_rate = min((x for x in _MP3_RATES if x >= bits), default=_MP3_RATES[-1])
    return stream


def _can_encode(name: str) -> bool:
    try:
        av.Codec(name, "w")
    except ValueError:
        return False
    return True


def _encoded(
    stream: av.AudioStream, media: Media, blocks: Iterable[Floats], rate: int
) -> "Iterator[av.Packet[Any]]":
    blocks = iter(blocks)
    first = list(islice(blocks, 1))  # Only then is the track's first time known.
    position = round(media.track.first_time * rate)
    for block in chain(first, blocks):
        samples = np.ascontiguousarray(block, np.float32).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(samples, "flt", stream.layout.name)
        frame.sample_rate, frame.time_base, frame.pts = rate, Fraction(1, rate), position
        position += len(block)
        yield from stream.encode(frame)
    yield from stream.encode(None)


def _copied(source: InputContainer, copies: dict[int, Any]) -> "Iterator[av.Packet[Any]]":
    for packet in source.demux() if copies else ():
        if packet.size and packet.stream.index in copies:
            packet.stream = copies[packet.stream.index]
            yield packet


def _interleave(
    output: OutputContainer, audio: "Iterator[av.Packet[Any]]", others: "Iterator[av.Packet[Any]]"
) -> None:
    """Hand the writer both in the order of their times, so that it holds little."""

    def time(packet: "av.Packet[Any]") -> Fraction:
        stamp = packet.pts if packet.dts is None else packet.dts
        return Fraction(-1) if stamp is None else stamp * (packet.time_base or Fraction(0))

    output.start_encoding()
    for packet in heapq.merge(others, audio, key=time):
        output.mux(packet)
