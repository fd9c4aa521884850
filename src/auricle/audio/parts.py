"""An input as the files that were joined to make it, each as a file object for FFmpeg.

Nearly every input is one part. Chained Ogg, a recorder that starts a new header now and then,
and `cat` give several, of which FFmpeg alone would often read only the first.
"""

import os
import re
import struct
from collections.abc import Iterator

from auricle.audio.chunks import Chunk, ChunkedFile, after_tags
from auricle.audio.inputs import STEP, Input
from auricle.errors import Warnings

LONGER_THAN_STATED = "longer than its header says; reading all of it"
_OGG_START = rb"OggS\x00\x02\x00{8}"
_ID3_START = rb"ID3[\x02-\x04]\x00[\x00-\xf0][\x00-\x7f]{4}[A-Z]{3}"
# How a file starts, in the formats where that cannot come up within a file by chance.
_STARTS = (
    rb"fLaC[\x00\x80]\x00\x00\x22",
    rb"FLV\x01[\x01\x04\5]\x00\x00\x00\x09",
    rb"TTA1\x01\x00[\x01-\x08]\x00",
    rb"Creative Voice File",
    rb"\x30\x26\xb2\x75\x8e\x66\xcf\x11\xa6\xd9",  # ASF
    rb"\x1a\x45\xdf\xa3(?:[\x80-\xff]|\x01\x00{6}.)\x42\x86\x81",  # Matroska
)
_MP3_FRAME = re.compile(rb"\xff[\xe2-\xe7\xf2-\xf7\xfa-\xff]")
_LONGEST_START = 24
_LARGEST_OGG_PAGE = 65_307
_MP4_FIRST_BOXES = (b"ftyp", b"moov", b"mdat", b"wide")
# IFF, compressed CAF, WavPack, Monkey's Audio and WTV, which FFmpeg cannot read from a pipe.
_NOT_STREAMS = (b"FORM", b"caff", b"wvpk", b"MAC ", b"\xb7\xd8\x00\x20")


class Interruption(Exception):  # noqa: N818
    """Carries Ctrl-C or a signal through FFmpeg as its cause. PyAV passes on only an Exception."""


class Part:
    """One of the joined files, as a file object. It has no name, so FFmpeg goes by its content."""

    is_repaired = False
    """Whether its header's length has been taken out."""

    def __init__(self, data: Input, start: int, chunked: ChunkedFile | None = None) -> None:
        self._data, self.start, self._interrupted = data, start, False
        self.wav_chunks: list[Chunk] = chunked.wav_chunks if chunked else []

    def read(self, size: int) -> bytes:
        """Read up to `size` bytes for FFmpeg. An interrupt is raised as `Interruption`."""
        try:
            return b"" if self._interrupted else self._read(size)
        except Exception:
            raise
        except BaseException as interruption:
            self._interrupted = True  # FFmpeg asks again, and must not wait for a pipe.
            raise Interruption from interruption

    def _read(self, size: int) -> bytes:
        raise NotImplementedError

    def end(self) -> int:
        """The byte of the input at which the next part starts. Call it after reading this one."""
        raise NotImplementedError

    def bytes_after(self, position: int) -> int:
        """How many bytes after `position` in this part may be audio. Call it after reading."""
        return max(self.end() - after_tags(self._data, self.start + position), 0)


class _ByteRange(Part):
    """The input as it is, up to `end` or to a `boundary` that is met while reading."""

    def __init__(
        self,
        data: Input,
        start: int,
        *,
        end: int | None = None,
        boundary: bytes | None = None,
        search_from: int = 0,
        chunked: ChunkedFile | None = None,
    ) -> None:
        super().__init__(data, start, chunked)
        self._position, self._end, self._searched = start, end, search_from
        self._boundary = re.compile(boundary, re.DOTALL) if boundary else None

    def _read(self, size: int) -> bytes:
        position = self._position
        self._data.release(position)
        content = self._data.at(position, size + _LONGEST_START)
        if self._end is None and position <= self._searched < position + size:
            self._search(content, position, size)
        content = content[: size if self._end is None else max(min(self._end - position, size), 0)]
        self._position += len(content)
        return content

    def _search(self, content: bytes, position: int, size: int) -> None:
        found = self._boundary and self._boundary.search(content, self._searched - position)
        if found:
            self._end = position + found.start()
        elif len(content) <= size:
            self._end = position + len(content)
        self._searched = position + size

    def end(self) -> int:
        if self._end is None and self._boundary is None and self._data.size is not None:
            return self._data.size
        while self._end is None:
            self._data.release(self._searched)
            content = self._data.at(self._searched, STEP + _LONGEST_START)
            self._search(content, self._searched, STEP)
        return self._end

    def seekable(self) -> bool:
        return self._data.size is not None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: self.start, os.SEEK_CUR: self._position}
        position = offset + origins.get(whence, self._end or self._data.size or 0)
        if not self.start <= position < 2**63:  # A damaged header asked for it.
            return -1
        self._position = position
        return self.tell()

    def tell(self) -> int:
        return self._position - self.start


class _Mp4(_ByteRange):
    """An MP4 file, a list of boxes. Its index may be at the end, so a pipe is read whole first."""

    def __init__(self, data: Input, start: int) -> None:
        data.find_size()
        self._media: list[tuple[int, int]] = []
        position, names, end = start, set[bytes](), data.size
        while end and len(head := data.at(position, 16)) == 16:
            length, name, long_length = struct.unpack(">I4sQ", head)
            length = {0: end - position, 1: long_length}.get(length, length)
            if name == b"ftyp" and b"moov" in names:
                end = position
                break
            if length < 8 or not re.fullmatch(rb"[ -~\xa9]{4}", name):
                self._media.append((after_tags(data, position), end))
                break
            if name == b"mdat":
                self._media.append((position, min(position + length, end)))
            names.add(name)
            position += length
        super().__init__(data, start, end=end, search_from=start)

    def bytes_after(self, position: int) -> int:
        return sum(max(end - max(start, self.start + position), 0) for start, end in self._media)


class _Repaired(Part):
    """A file of chunks whose header states a wrong length, served without that length."""

    is_repaired = True

    def __init__(self, data: Input, start: int, chunked: ChunkedFile) -> None:
        super().__init__(data, start, chunked)
        self._chunked, self._held = chunked, b""
        self._pieces: Iterator[bytes] = filter(None, chunked.repaired())
        self._left = 0

    def _read(self, size: int) -> bytes:
        held = self._held or next(self._pieces, b"")
        self._held = held[size:]
        return held[:size]

    def end(self) -> int:
        self._left += sum(map(len, self._pieces))
        return self._chunked.end

    def bytes_after(self, position: int) -> int:
        self.end()
        return self._left


def part_at(data: Input, start: int, warnings: Warnings) -> Part:
    """The file that begins at `start` in the input."""
    if chunked := ChunkedFile.at(data, start):
        if chunked.is_regular():
            return _ByteRange(data, start, end=chunked.end, chunked=chunked)
        if chunked.is_shorter_than_stated:
            warnings.add("shorter than its header says (cut short, or saved from a pipe)")
        elif chunked.is_longer_than_stated:
            warnings.add(LONGER_THAN_STATED)
        return _Repaired(data, start, chunked)
    content = after_tags(data, start)
    head = data.at(content, _LONGEST_START)
    if head[4:8] in _MP4_FIRST_BOXES:
        return _Mp4(data, start)
    if head.startswith(_NOT_STREAMS):
        data.find_size()
    if head.startswith(b"OggS"):
        if not start and _ogg_is_cut_short(data):
            warnings.add("cut short; reading what is there")
        return _ByteRange(
            data, start, boundary=_OGG_START, search_from=_after_first_pages(data, content)
        )
    boundary = next((x for x in _STARTS if re.match(x, head, re.DOTALL)), None)
    if _MP3_FRAME.match(head):
        boundary = _ID3_START
    return _ByteRange(data, start, boundary=boundary, search_from=content + 1)


def _after_first_pages(data: Input, position: int) -> int:
    """The position after the first page of each Ogg stream. These all stand at the file's start."""
    first = position
    while re.match(_OGG_START, head := data.at(position, 27 + 255)) and len(head) > 27:
        position += _ogg_page_length(head)
    return max(position, first + 1)


def _ogg_page_length(page: bytes) -> int:
    return 27 + page[26] + sum(page[27 : 27 + page[26]])


def _ogg_is_cut_short(data: Input) -> bool:
    """Whether an Ogg file lacks its end: a complete page that is marked as the last."""
    if data.size is None:
        return False
    tail = data.at(max(data.size - _LARGEST_OGG_PAGE, 0), _LARGEST_OGG_PAGE)
    page = tail[tail.rfind(b"OggS") :]
    return len(page) < 27 or not page[5] & 4 or len(page) < _ogg_page_length(page)
