"""Where the samples lie in WAV, RF64, Wave64, AIFF and CAF files, whatever their headers say.

These files are lists of chunks, each with a name and a length. A recorder that stops without
warning, saves in steps or writes to a pipe leaves a wrong length on the chunk of samples.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from auricle.audio.inputs import STEP, Input

# Looking further ahead in a pipe, or keeping more metadata, would take too much memory.
_MOST_METADATA_BYTES = 64 * 2**20
_MOST_HEADER_CHUNKS = 1000
# Some writers fill the file up to a whole sector with zeros.
_MOST_PADDING = 4096
_FILE_START = re.compile(
    rb"RIFF....WAVE|RIFX....WAVE|RF64....WAVE|BW64....WAVE|FORM....AIF[FC]|caff\x00\x01\x00\x00|"
    rb"riff\x2e\x91\xcf\x11|fLaC[\x00\x80]\x00\x00\x22|OggS\x00\x02\x00\x00",
    re.DOTALL,
)
_METADATA = re.compile(
    rb"LIST|list|id3 |ID3[ \x02-\x04]|TAG|APET|cue |bext|iXML|axml|_PMX|JUNK|smpl|cart|"
    rb"NAME|AUTH|ANNO|COMT|MARK|APPL|info"
)
_AFTER_SAMPLES = re.compile(_FILE_START.pattern + b"|" + _METADATA.pattern, re.DOTALL)
# The most bytes that `_AFTER_SAMPLES` matches.
_LONGEST_MARK = 12
_NAME = re.compile(rb"[ -~]{4}")


@dataclass(frozen=True)
class _Format:
    """How one of these formats lays out its chunks."""

    start: bytes
    """A pattern for the file's first bytes."""
    first_chunk: int
    header: struct.Struct
    """A chunk's header, which unpacks to its name and its length."""
    alignment: int
    description: bytes
    """The name of the chunk that describes the samples."""
    samples: bytes = b"data"
    preamble: int = 0
    """Bytes between that chunk's header and its first sample."""
    endless: int = 0xFFFFFFFF
    """The length that makes FFmpeg read on to the end."""
    length_counts_header: bool = False


_WAV = _Format(rb"(RIFF|RF64|BW64)....WAVE", 12, struct.Struct("<4sI"), 2, b"fmt ")
_CAF = _Format(rb"caff", 8, struct.Struct(">4sQ"), 1, b"desc", b"data", 4, 2**64 - 1)
_FORMATS = (
    _WAV,
    _CAF,
    _Format(rb"RIFX....WAVE", 12, struct.Struct(">4sI"), 2, b"fmt "),
    _Format(rb"FORM....AIF[FC]", 12, struct.Struct(">4sI"), 2, b"COMM", b"SSND", 8, 0xFFFFFFFE),
    _Format(rb"riff\x2e\x91", 40, struct.Struct("<4s12xQ"), 8, b"fmt ", b"data", 0, 2**48, True),
)


class Chunk(NamedTuple):
    """A metadata chunk: its four-letter name, and its bytes without header or padding."""

    name: bytes
    content: bytes


class _Place(NamedTuple):
    """Where a chunk's content lies, if its header is right."""

    name: bytes
    start: int
    end: int


class ChunkedFile:
    """A file of chunks that begins at byte `start` of the input. Another may follow it."""

    def __init__(self, data: Input, start: int, format: _Format) -> None:
        self._data, self._start, self._format = data, start, format
        self._samples = _Place(b"", start, start)
        self._room = _MOST_METADATA_BYTES
        self.wav_chunks: list[Chunk] = []
        """The metadata of a WAV file, as far as the file has been read."""
        self.end = start
        """How far the file is known to reach."""

    @classmethod
    def at(cls, data: Input, start: int) -> "ChunkedFile | None":
        """Parse the header at byte `start`.

        Returns None for another format, and for a file whose samples cannot be read without an
        index.
        """
        head = data.at(start, 44)
        format = next((f for f in _FORMATS if re.match(f.start, head, re.DOTALL)), None)
        if format is None or (format is _CAF and head[36:40] == bytes(4)):  # No fixed packet size.
            return None
        file = cls(data, start, format)
        return file if file._find_samples() else None

    @property
    def is_shorter_than_stated(self) -> bool:
        """Whether the input ends before the samples that the header promises. False for a pipe."""
        size, stated = self._data.size, self._samples
        left_open = self._format is _CAF and stated.end - stated.start == _CAF.endless
        return size is not None and stated.end > size and not left_open

    @property
    def is_longer_than_stated(self) -> bool:
        """Whether bytes follow the stated samples. Unless `is_regular`, they are more samples."""
        return self._data.size is not None and self._samples.end < self._data.size

    def is_regular(self) -> bool:
        """Whether only metadata follows the stated samples. If so, `end` is the file's end."""
        size, samples = self._data.size, self._samples
        if size is None or samples.end > size:
            return False
        end, places = self._metadata(samples.end, expected=True)
        # FFmpeg takes a length of zero as unknown, and would play the metadata.
        if not self._file_ends(end) or (places and samples.start == samples.end):
            return False
        self._keep(places)
        self.end = self._past_padding(end)
        return True

    def repaired(self) -> Iterator[bytes]:
        """Yield the header with its length taken out, and then all samples and nothing else."""
        data, format, stated = self._data, self._format, self._samples
        position = stated.start + format.preamble
        header = bytearray(data.at(self._start, position - self._start))
        width = format.header.size - (16 if format.length_counts_header else 4)
        length_at = stated.start - self._start - width
        header[length_at : length_at + width] = format.header.pack(b"", format.endless)[-width:]
        yield bytes(header)
        stated_end, search_from = max(stated.end, position), position
        while True:
            data.release(position)
            piece = data.at(position, STEP + _LONGEST_MARK)
            stop = min(len(piece), STEP)
            if position <= stated_end:
                stop = min(stop, stated_end - position)
            if mark := _AFTER_SAMPLES.search(piece, search_from - position, stop + _LONGEST_MARK):
                stop = min(stop, mark.start())
            yield piece[:stop]
            self.end = position = position + stop
            end, places = self._metadata(position, expected=position == stated_end)
            self._keep(places)
            if self._file_ends(end, padded=position == stated_end or end > position):
                self.end = self._past_padding(end)
                return
            following = self._chunk(end)
            if following and following.name == format.samples and position == stated_end:
                end, stated_end = following.start + format.preamble, following.end
            elif position == stated_end:
                stated_end = -1
            position, search_from = end, end + (end == position)

    def _find_samples(self) -> bool:
        """Walk to the chunk of samples. Returns whether it and a description before it exist."""
        position, places = self._start + self._format.first_chunk, list[_Place]()
        while len(places) < _MOST_HEADER_CHUNKS and (place := self._chunk(position)):
            if place.name == self._format.samples:
                if places and places[0].name == b"ds64":  # RF64 states the length there instead.
                    length = int.from_bytes(self._data.at(places[0].start + 8, 8), "little")
                    place = place._replace(end=place.start + length)
                self._samples = place
                self._keep(places)
                return any(place.name == self._format.description for place in places)
            if place.end - self._start > _MOST_METADATA_BYTES:
                break
            places.append(place)
            position = self._aligned(place.end)
        return False

    def _chunk(self, position: int) -> _Place | None:
        """The chunk whose header is at `position`, or None if those bytes cannot be a header."""
        header = self._format.header
        if len(content := self._data.at(position, header.size)) < header.size:
            return None
        name, length = header.unpack(content)
        if self._format.length_counts_header:  # Wave64, whose names are GUIDs.
            length -= header.size
        elif not _NAME.match(name):
            return None
        start = position + header.size
        return _Place(name, start, start + length) if length >= 0 else None

    def _aligned(self, position: int) -> int:
        """The position after a chunk's padding, which some writers leave out."""
        padding = (self._start - position) % self._format.alignment
        following = self._data.at(position, _LONGEST_MARK) if padding else b""
        return position if _AFTER_SAMPLES.match(following) else position + padding

    def _metadata(self, start: int, *, expected: bool) -> tuple[int, list[_Place]]:
        """The end of the metadata at `start`, and its chunks; `start` itself if samples go on.

        Samples can look like a chunk by chance. So it takes more than one sign: a known name
        where metadata is `expected`, a second chunk, or the end of the file right after it.
        """
        data, places = self._data, list[_Place]()
        position = self._aligned(start) if expected else start
        while not self._file_ends(position) and position - start < _MOST_METADATA_BYTES:
            known = bool(_METADATA.match(data.at(position, 4)))
            if length := tag_length(data, position):
                place: _Place | None = _Place(b"", position, position + length)
            else:
                place = self._chunk(position)
            if place is None or place.name == self._format.samples:
                break
            if place.end - position > (data.size or _MOST_METADATA_BYTES) or not data.at(
                place.end - 1, 1
            ):
                if not (known and (expected or places) and place.end - position < 2**24):
                    break
                return place.end, places  # The file was cut short within its metadata.
            places.append(place)
            position = self._aligned(place.end) if place.name else place.end
        following = self._chunk(position)
        closed = self._file_ends(position) or (following and following.name == self._format.samples)
        named = expected and places and (not places[0].name or _METADATA.match(places[0].name))
        if named or len(places) > 1 or (closed and (places or expected)):
            return position, places
        return start, []

    def _file_ends(self, position: int, *, padded: bool = True) -> bool:
        """Whether the input ends, or another file starts, at `position`."""
        following = self._data.at(
            self._past_padding(position) if padded else position, _LONGEST_MARK
        )
        return not following or bool(_FILE_START.match(following))

    def _past_padding(self, position: int) -> int:
        rest = self._data.at(position, _MOST_PADDING)
        is_padding = len(rest) < 8 or (len(rest) < _MOST_PADDING and not rest.strip(b"\x00"))
        return position + len(rest) * is_padding

    def _keep(self, places: list[_Place]) -> None:
        """Add these chunks of a WAV file to `wav_chunks`, as long as there is room."""
        for name, start, end in places if self._format is _WAV else ():
            if name and end - start < self._room:
                self._room -= end - start + _MOST_PADDING  # Which also limits their number.
                self.wav_chunks.append(Chunk(name, self._data.at(start, end - start)))


def tag_length(data: Input, position: int) -> int:
    """The length of the ID3 or APE tag at `position`, or 0. Taggers add them to any file."""
    head = data.at(position, 32)
    if re.match(rb"ID3[\x02-\x04]\x00.[\x00-\x7f]{4}", head, re.DOTALL):
        length = sum(byte << 7 * place for place, byte in enumerate(head[9:5:-1]))
        return 10 + length + 10 * bool(head[5] & 0x10)
    if head.startswith(b"APETAGEX") and len(head) == 32:
        is_header = bool(head[23] & 0x20)
        return 32 + is_header * int.from_bytes(head[12:16], "little")
    if head.startswith(b"TAG") and len(whole := data.at(position, 128 + _LONGEST_MARK)) >= 128:
        return 128 * (len(whole) == 128 or bool(_AFTER_SAMPLES.match(whole, 128)))
    return 0


def after_tags(data: Input, position: int) -> int:
    """The first position from `position` on that is not within an ID3 or APE tag."""
    while length := tag_length(data, position):
        position += length
    return position
