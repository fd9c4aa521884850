"""A recording as a browser needs it: a small MP3, a waveform, and a video's pictures."""

import io
from collections.abc import Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.stream import Disposition

from auricle.audio.media import Media
from auricle.audio.recording import Progress, Source, open_recording
from auricle.audio.spectra import SAMPLE_RATE
from auricle.audio.stretches import bleeped
from auricle.base.arrays import equal_blocks
from auricle.base.clock import Span
from auricle.errors import AudioError

PEAKS_A_SECOND = 20
_MP3_BITS = 32_000
_STILL_WIDTH = 640
# A still is decoded from the key frame before it, but from no further back than this many frames.
_MOST_FRAMES = 300


class Playback(NamedTuple):
    """What a page plays and draws."""

    mp3: bytes
    """Mono, of 14 MB an hour. Every browser plays MP3, and at a fixed bit rate seeks it exactly."""
    peaks: bytes
    """The square root of the largest sample in each 50 ms, from 0 to 255."""


def playback_copy(
    source: Source,
    track: int | None = None,
    spans: Sequence[Span] = (),
    on_progress: Progress | None = None,
) -> Playback:
    """Encode a recording with the `spans` bleeped."""
    content, peaks, step = io.BytesIO(), bytearray(), SAMPLE_RATE // PEAKS_A_SECOND
    with open_recording(source, track=track) as recording, av.open(content, "w", "mp3") as output:
        stream = output.add_stream("libmp3lame", SAMPLE_RATE, {"compression_level": "7"})
        assert isinstance(stream, av.AudioStream)
        stream.codec_context.layout, stream.codec_context.bit_rate = "mono", _MP3_BITS
        blocks = (block[:, None] for block in equal_blocks(recording, 2 * SAMPLE_RATE))
        for block in bleeped(blocks, SAMPLE_RATE, spans):
            frame = av.AudioFrame.from_ndarray(samples := block.clip(-1, 1).T, "flt", "mono")
            frame.sample_rate = SAMPLE_RATE
            output.mux(stream.encode(frame))
            largest = np.maximum.reduceat(np.abs(samples[0]), np.arange(0, len(block), step))
            peaks += (255 * np.sqrt(largest)).astype(np.uint8).tobytes()
            if on_progress:
                on_progress(recording.seconds, recording.stated_seconds)
        if recording.seconds:
            output.mux(stream.encode(None))
    return Playback(content.getvalue(), bytes(peaks))


def still(path: Path, time: float) -> bytes | None:
    """A video's picture at `time` seconds as a JPEG, or None if the file has no moving picture."""
    with open_recording(path) as recording:
        assert isinstance(recording.origin, Media)
        with recording.origin.again() as container:
            moving = (
                x for x in container.streams.video if not x.disposition & Disposition.attached_pic
            )
            if (stream := next(moving, None)) is None or stream.codec_context is None:
                return None
            time, frame = time + (container.start_time or 0) / av.time_base, None
            try:
                container.seek(round(time * av.time_base))
                for _, frame in zip(range(_MOST_FRAMES), container.decode(stream), strict=False):
                    if (frame.time or 0) >= time:
                        break
                return None if frame is None else _jpeg(frame)
            except av.FFmpegError as error:
                raise AudioError(f"{path}: its picture cannot be decoded") from error


def _jpeg(frame: av.VideoFrame) -> bytes:
    codec = av.CodecContext.create("mjpeg", "w")
    assert isinstance(codec, av.VideoCodecContext)
    codec.width = min(frame.width, _STILL_WIDTH)
    codec.height = max(frame.height * codec.width // frame.width, 2)
    codec.pix_fmt, codec.time_base, codec.qmax = "yuvj420p", Fraction(1), 6
    small = frame.reformat(codec.width, codec.height, "yuvj420p")
    small.pts = None
    return b"".join(map(bytes, [*codec.encode(small), *codec.encode(None)]))
