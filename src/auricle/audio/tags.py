"""What a file says about its recording: tags, chapters, cover art and timecode."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple

import av
from av.container import InputContainer

from auricle.audio.chunks import Chunk

# These describe how the old file was encoded, and would be untrue of a new one.
_TECHNICAL = re.compile(
    r"encoder|(major|compatible)_brands?|minor_version|handler_name|vendor_id|itunsmpb|tlen|"
    r"(duration|bps|number_of_frames|number_of_bytes|_statistics_.*)(-\w+)?|"
    r"waveformatextensible_channel_mask"
)
_TIMECODE = re.compile(r"(\d\d):(\d\d):(\d\d)([:;.])(\d+)")
# The text fields of a broadcast WAV's `bext` chunk, under the names that FFmpeg writes them by.
_BEXT_FIELDS = {
    "description": slice(0, 256),
    "originator": slice(256, 288),
    "origination_date": slice(320, 330),
    "origination_time": slice(330, 338),
}


class Chapter(NamedTuple):
    """A titled place in a recording."""

    start: Fraction
    """In seconds."""
    title: str


@dataclass(frozen=True)
class Tags:
    """A recording's metadata, which denoising carries over to the new file."""

    texts: dict[str, str] = field(default_factory=dict)
    """Text tags by FFmpeg's names. `time_reference` is the timecode, in samples since midnight."""
    chapters: Sequence[Chapter] = ()
    pictures: "Sequence[av.Packet[Any]]" = ()
    """The cover art, which can be used only while its container is open."""
    wav_chunks: Sequence[Chunk] = ()
    """All the metadata of a WAV file. In a pipe, what follows the samples joins as it is read."""


def read_tags(
    container: InputContainer,
    track: av.AudioStream,
    pictures: "Sequence[av.Packet[Any]]",
    wav_chunks: Sequence[Chunk],
) -> Tags:
    """The file's tags, and those of its `track` that the file does not overrule."""
    found = [*track.metadata.items(), *container.metadata.items()]
    texts = {
        name.lower(): text
        for name, text in found
        if not _TECHNICAL.fullmatch(name.lower()) and (name, text) != ("language", "und")
    }
    for name, content in wav_chunks:
        if name == b"bext":
            fields = {key: _text(content[place]) for key, place in _BEXT_FIELDS.items()}
            texts |= {key: text for key, text in fields.items() if text}
    for video in container.streams.video:
        if timecode := video.metadata.get("timecode", texts.get("timecode")):
            texts.setdefault("timecode", timecode)
            if (seconds := _timecode_seconds(timecode, video.guessed_rate)) is not None:
                samples = round(seconds * track.codec_context.sample_rate)
                texts.setdefault("time_reference", str(samples))
    origin = Fraction(max(container.start_time or 0, 0), av.time_base)
    if container.format.name == "mp3":  # Its start is the encoder's delay, which chapters omit.
        origin = Fraction(0)
    chapters = [
        Chapter(
            max(x["start"] * (x["time_base"] or 0) - origin, Fraction(0)),
            x["metadata"].get("title", ""),
        )
        for x in container.chapters()
    ]
    return Tags(texts, sorted(chapters), pictures, wav_chunks)


def _text(content: bytes) -> str:
    return content.partition(b"\0")[0].decode("utf-8", "replace")


def _timecode_seconds(timecode: str, frame_rate: Fraction | None) -> Fraction | None:
    """An SMPTE timecode in seconds, or None if it is malformed.

    With `;` it is drop-frame, which leaves out the first frame numbers of nine minutes in ten.
    """
    if not frame_rate or not (match := _TIMECODE.fullmatch(timecode)):
        return None
    minutes, whole_rate = 60 * int(match[1]) + int(match[2]), round(frame_rate)
    frames = (60 * minutes + int(match[3])) * whole_rate + int(match[5])
    if match[4] != ":":
        frames -= whole_rate // 15 * (minutes - minutes // 10)
    return frames / frame_rate
