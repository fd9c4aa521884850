"""Giving a new WAV or FLAC file the tags of the recording that it was made from."""

import io
import os
import struct
from collections.abc import Iterable
from typing import Any, BinaryIO

import av
from av.container import OutputContainer
from av.stream import Disposition

from auricle.audio.chunks import Chunk
from auricle.audio.tags import Tags
from auricle.errors import Warnings

# These chunks describe the old samples or their place in the file: format, peaks, sums, padding.
_STALE_CHUNKS = (
    *(b"fmt ", b"fact", b"ds64", b"PEAK", b"levl", b"MD5 ", b"ovwf", b"DGDA", b"ResU"),
    *(b"JUNK", b"junk", b"PAD ", b"FLLR", b"elm1"),
)
# FFmpeg reads these into tags and chapters.
_READ_CHUNKS = (b"LIST", b"bext", b"cue ", b"id3 ", b"ID3 ")
_TEXT_CHUNKS = {b"iXML": "ixml", b"axml": "axml", b"_PMX": "xmp"}
_PICTURE_CODECS = ("mjpeg", "png", "gif", "bmp", "tiff", "webp")
# FLAC states the length of a picture, and of all tags together, in 24 bits.
_LARGEST_BLOCK = 2**24 - 2**16
_MOST_FLAC_CHAPTERS = 1000


class FlacTagger:
    """Writes tags and chapters into a FLAC file as Vorbis comments, and cover art as pictures."""

    def __init__(self, tags: Tags, rate: int, warnings: Warnings) -> None:
        self._tags, self._warnings, self._known = tags, warnings, len(tags.wav_chunks)
        self.options: dict[str, str] = {}

    def start(self, output: OutputContainer) -> None:
        """Write the header of `output`, which has its audio stream."""
        tags, texts = self._tags, dict(self._tags.texts)
        if "comment" in texts and texts.get("description", texts["comment"]) != texts["comment"]:
            texts["summary"] = texts.pop("description")  # FFmpeg writes both as DESCRIPTION.
        for name, content in tags.wav_chunks:
            if name in _TEXT_CHUNKS:
                texts[_TEXT_CHUNKS[name]] = content.rstrip(b"\0").decode("utf-8", "replace")
            elif name not in _READ_CHUNKS:
                self._warn_lost([name])
        if len(tags.chapters) > _MOST_FLAC_CHAPTERS:
            self._warnings.add(f"not kept in FLAC: chapters after the first {_MOST_FLAC_CHAPTERS}")
        for number, (start, title) in enumerate(tags.chapters[:_MOST_FLAC_CHAPTERS]):
            minutes, milliseconds = divmod(round(1000 * start), 60_000)
            time = f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
            texts |= {f"CHAPTER{number:03}": time, f"CHAPTER{number:03}NAME": title}
        _write_header(output, texts, tags.pictures, self._warnings)

    def finish(self, file: BinaryIO) -> None:
        """Warn of WAV chunks that a pipe gave only after its samples, too late for the header."""
        self._warn_lost(name for name, _ in self._tags.wav_chunks[self._known :])

    def _warn_lost(self, names: Iterable[bytes]) -> None:
        for name in names:
            if name not in _STALE_CHUNKS:
                self._warnings.add(f"not kept in FLAC: its WAV chunk {name.decode().strip()}")


class WavTagger:
    """Copies a WAV file's own chunks, or else writes INFO, bext, cue points and an ID3 tag."""

    def __init__(self, tags: Tags, rate: int, warnings: Warnings) -> None:
        self._tags, self._rate, self._warnings = tags, rate, warnings
        self._from_wav = bool(tags.wav_chunks)
        timed = "time_reference" in tags.texts and not self._from_wav
        self.options = {"rf64": "auto", "write_bext": str(int(timed))}

    def start(self, output: OutputContainer) -> None:
        """Write the header of `output`, which has its audio stream."""
        texts = {} if self._from_wav else self._tags.texts
        _write_header(output, texts, (), self._warnings)

    def finish(self, file: BinaryIO) -> None:
        """Append the chunks that FFmpeg does not write, and state the file's new length."""
        chunks = self._tags.wav_chunks if self._from_wav else self._new_chunks()
        content = b"".join(_packed(chunk) for chunk in chunks if chunk.name not in _STALE_CHUNKS)
        if not content:
            return
        file.seek(0)
        is_rf64, size = file.read(4) == b"RF64", file.seek(0, os.SEEK_END)
        content = bytes(size % 2) + content
        length = size + len(content) - 8
        if length >= 2**32 and not is_rf64:
            self._warnings.add("its tags are not kept: they would take the WAV file past 4 GB")
            return
        file.write(content)
        file.seek(20 if is_rf64 else 4)
        file.write(length.to_bytes(8 if is_rf64 else 4, "little"))

    def _new_chunks(self) -> list[Chunk]:
        tags, texts = self._tags, dict(self._tags.texts)
        chunks = [
            Chunk(name, texts.pop(key).encode("utf-8", "replace"))
            for name, key in _TEXT_CHUNKS.items()
            if key in texts
        ]
        if tags.chapters:
            chunks += self._cue_points()
        if texts or tags.pictures:  # INFO has room for only a few tags, and for no picture.
            content = io.BytesIO()
            options = {"fflags": "+bitexact", "write_xing": "0"}
            with av.open(content, "w", "mp3", container_options=options) as only_tag:
                only_tag.add_stream("libmp3lame")
                _write_header(only_tag, texts, tags.pictures, self._warnings)
            chunks.append(Chunk(b"id3 ", content.getvalue()))
        return chunks

    def _cue_points(self) -> list[Chunk]:
        points, labels = [], []
        for number, (start, title) in enumerate(self._tags.chapters, 1):
            if (sample := round(start * self._rate)) >= 2**32:
                self._warnings.add("not kept in WAV: chapters past the 2^32nd sample")
                break
            points.append(struct.pack("<II4s8xI", number, sample, b"data", sample))
            label = struct.pack("<I", number) + title.encode("utf-8", "replace") + b"\0"
            labels.append(_packed(Chunk(b"labl", label)))
        return [
            Chunk(b"cue ", struct.pack("<I", len(points)) + b"".join(points)),
            Chunk(b"LIST", b"adtl" + b"".join(labels)),
        ]


def _write_header(
    output: OutputContainer,
    texts: dict[str, str],
    pictures: "Iterable[av.Packet[Any]]",
    warnings: Warnings,
) -> None:
    """Write the header of `output` with these tags and pictures."""
    room = _LARGEST_BLOCK
    for name, text in texts.items():
        if (size := len(f"{name}={text}".encode("utf-8", "replace")) + 4) > room or "=" in name:
            warnings.add(f"not kept: its tag {name[:40]}")
            continue
        if "\ufffd" in text:
            warnings.add(f"its tag {name[:40]} is not UTF-8, so some of its letters are lost")
        room, output.metadata[name] = room - size, text
    packets = []
    for picture in pictures:
        source = picture.stream
        codec = source.codec_context
        usable = codec and codec.name in _PICTURE_CODECS and codec.width and codec.height
        if not usable or picture.size > _LARGEST_BLOCK:
            warnings.add("not kept: a picture that is damaged, too large or of an unknown kind")
            continue
        packet = av.Packet(bytes(picture))
        packet.stream = stream = output.add_stream_from_template(source, opaque=True)
        stream.disposition = Disposition.attached_pic.value
        # FLAC refuses a picture that is called a 32x32 icon and is none.
        stream.metadata.update(x for x in source.metadata.items() if "32x32" not in x[1])
        packets.append(packet)
    output.start_encoding()
    output.mux(packets)


def _packed(chunk: Chunk) -> bytes:
    length = len(chunk.content)
    return chunk.name + struct.pack("<I", length) + chunk.content + bytes(length % 2)
