"""Writing a stream of samples as WAV or FLAC."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from auricle.audio.blocks import SampleKind
from auricle.audio.recording import Source, open_recording
from auricle.audio.stretches import bleeped
from auricle.audio.tagging import FlacTagger, WavTagger
from auricle.audio.tags import Tags
from auricle.base.arrays import Floats
from auricle.base.clock import Span
from auricle.base.files import atomic_file
from auricle.errors import AudioError, OptionError, Warnings

AUDIO_FORMATS = ("wav", "flac")
# The most that the format can state.
_FLAC_CHANNELS, _FLAC_RATE = 8, 655_350
_WAV_CODECS = {"int16": "pcm_s16le", "int24": "pcm_s24le", "float": "pcm_f32le"}
_FRAME_FORMATS = {"int16": "s16", "int24": "s32", "float": "flt"}
# The loudspeakers that WAV and FLAC can name, in the order that they store them in.
_SPEAKERS = "FL FR FC LFE BL BR FLC FRC BC SL SR TC TFL TFC TFR TBL TBC TBR".split()  # noqa: SIM905


def sample_kind(path: Path, wanted: SampleKind) -> SampleKind:
    """The sample format nearest to `wanted` that the file format of `path` can store."""
    return "int24" if _format(path) == "flac" and wanted == "float" else wanted


def write_audio(
    path: Path,
    blocks: Iterable[Floats],
    rate: int,
    channels: int,
    kind: SampleKind,
    *,
    channel_names: tuple[str, ...] = (),
    tags: Tags | None = None,
    warnings: Warnings | None = None,
) -> None:
    """Write (samples, channels) blocks. A WAV file past 4 GB becomes RF64.

    `warnings` is told of the tags and channel names that the format cannot hold.
    """
    format, kind, warnings = _format(path), sample_kind(path, kind), warnings or Warnings()
    if format == "flac" and (channels > _FLAC_CHANNELS or rate > _FLAC_RATE):
        raise AudioError(f"{path}: FLAC cannot hold {channels} channels at {rate} Hz; use WAV")
    layout, order = _layout(channels, channel_names, warnings)
    tagger = (FlacTagger if format == "flac" else WavTagger)(tags or Tags(), rate, warnings)
    options = {"fflags": "+bitexact", **tagger.options}
    with atomic_file(path) as file:
        # FFmpeg opens the file itself: PyAV turns a full disk under a file object into tracebacks.
        with av.open(f"file:{file.name}", "w", format, container_options=options) as output:
            stream = output.add_stream("flac" if format == "flac" else _WAV_CODECS[kind], rate)
            assert isinstance(stream, av.AudioStream)
            codec = stream.codec_context
            codec.layout, codec.format = layout, _FRAME_FORMATS[kind]
            tagger.start(output)
            written = 0
            for block in blocks:
                stored = _stored(block[:, order], kind).reshape(1, -1)
                frame = av.AudioFrame.from_ndarray(stored, _FRAME_FORMATS[kind], codec.layout.name)
                frame.sample_rate, frame.pts = rate, written
                written += len(block)
                output.mux(stream.encode(frame))
            output.mux(stream.encode(None))
        with Path(file.name).open("r+b") as whole:
            tagger.finish(whole)


def _layout(
    channels: int, names: tuple[str, ...], warnings: Warnings
) -> tuple[str, list[int] | slice]:
    """FFmpeg's name for the layout to write, and the channels in the order that it needs."""
    if len(set(names).intersection(_SPEAKERS)) == channels:
        ordered = sorted(names, key=_SPEAKERS.index)
        order = [names.index(name) for name in ordered]
        return "+".join(ordered), slice(None) if order == sorted(order) else order
    if names and channels > 2:
        warnings.add(f"its channels keep their order, but not their names ({', '.join(names)})")
    return {1: "mono", 2: "stereo"}.get(channels, f"{channels} channels"), slice(None)


def write_bleeped(
    source: Source, path: Path, spans: Sequence[Span], track: int | None = None
) -> None:
    """Copy one audio track with the `spans` bleeped, and no tags, as those may hold names."""
    with open_recording(source, track=track) as recording:
        rate, channels = recording.layout()
        blocks, names = bleeped(recording.unmixed(), rate, spans), recording.channel_names()
        write_audio(path, blocks, rate, channels, recording.sample_kind, channel_names=names)


def _format(path: Path) -> str:
    if (format := path.suffix.lower()[1:]) not in AUDIO_FORMATS:
        raise OptionError(f"{path}: audio is written as .wav, as .flac or in its own container")
    return format


def _stored(samples: Floats, kind: SampleKind) -> NDArray[Any]:
    """Convert samples to what the encoder takes. 24 bits stand in the top of an int32."""
    if kind == "float":
        return np.ascontiguousarray(samples, np.float32)
    full = 2**15 if kind == "int16" else 2**23
    steps = np.rint(samples * full).clip(-full, full - 1)
    return steps.astype(np.int16, "C") if kind == "int16" else steps.astype(np.int32, "C") << 8
