"""Opening a file, a file object or a pipe as a media container, and nothing but that input."""

import io
import os
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import av
from av.container import InputContainer

from auricle.errors import AudioError, Warnings

# FFmpeg also has readers (hls, concat, dash, sdp and more) that open whatever their input names.
_DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dsf,dss,dts,eac3,flac,flv,matroska,mov,mp3,mpc,mpc8,"
    "mpeg,mpegts,mxf,nistsphere,nut,ogg,oma,rm,sox,tak,truehd,tta,voc,w64,wav,wv"
)
_PLAYLIST_MARKS = (b"#extm3u", b"ffconcat", b"[playlist]", b"file ", b"http://", b"https://")
_HEAD_BYTES = 4096
_LARGEST_OGG_PAGE = 65_307
# Tags need not be UTF-8. PyAV 19 allows that by itself, and no longer takes the keyword.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


class _InterruptedError(Exception):
    """Carries Ctrl-C through FFmpeg, as PyAV passes on only an Exception."""


class _Input:
    """A byte stream whose head was already read. It has no name, so content decides the format."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._origin = file.tell() if getattr(file, "seekable", bool)() else None
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (more := file.read(_HEAD_BYTES - len(self.head))):
            self.head += more
        self._unread = self.head
        self.size = self.seek(0, os.SEEK_END) if self.seekable() else None
        if self.seekable():
            self.seek(0)

    def read(self, size: int = _HEAD_BYTES) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        try:
            return data or self._file.read(size)
        except KeyboardInterrupt as interrupt:
            self._file = io.BytesIO()  # FFmpeg asks again, and must not wait.
            raise _InterruptedError from interrupt

    def seekable(self) -> bool:
        return self._origin is not None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        assert self._origin is not None
        self._unread = b""
        try:
            self._file.seek(offset + self._origin * (whence == os.SEEK_SET), whence)
        except (OSError, ValueError, OverflowError):  # A damaged header asked for it.
            return -1
        return self.tell()

    def tell(self) -> int:
        return self._file.tell() - (self._origin or 0)


@contextmanager
def open_container(
    source: str | os.PathLike[str] | IO[bytes], name: str, warnings: Warnings
) -> Iterator[InputContainer]:
    """Open `source` for reading; `name` is what messages call it."""
    try:
        with ExitStack() as stack:
            yield stack.enter_context(_open(source, name, warnings, stack))
    except _InterruptedError:
        raise KeyboardInterrupt from None


def _open(
    source: str | os.PathLike[str] | IO[bytes], name: str, warnings: Warnings, stack: ExitStack
) -> InputContainer:
    try:
        data = _open_bytes(source, name, stack)
        options = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
        if _wav_length_is_unreliable(data, warnings):
            options["ignore_length"] = "1"
        if _ogg_is_cut_short(data):
            warnings.add("cut short; reading what is there")
        stream: Any = data
        container: InputContainer = av.open(stream, "r", container_options=options, **_ANY_TAGS)
        return container
    except av.FFmpegError as error:
        raise AudioError(f"{name}: not audio or video, or its header is damaged") from error
    except OSError as error:
        raise AudioError(f"{name}: {(error.strerror or str(error)).lower()}") from error


def _open_bytes(source: str | os.PathLike[str] | IO[bytes], name: str, stack: ExitStack) -> _Input:
    if isinstance(source, str | os.PathLike):
        source = stack.enter_context(Path(source).open("rb"))  # noqa: SIM115
    if isinstance(source, io.TextIOBase):
        raise AudioError(f"{name}: opened as text; open it in binary mode")
    data = _Input(source)
    if not data.head:
        raise AudioError(f"{name}: the file is empty")
    if data.head.removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(_PLAYLIST_MARKS):
        raise AudioError(f"{name}: a playlist, not a recording; give the media files themselves")
    if not data.seekable() and data.head[4:8] == b"ftyp":  # MP4 may keep its index at the end.
        spool = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        shutil.copyfileobj(data, spool)
        spool.seek(0)
        return _Input(spool)
    return data


def _wav_length_is_unreliable(data: _Input, warnings: Warnings) -> bool:
    """Whether to read a WAV file to its end. Warns where its header and its size disagree."""
    head = data.head
    if head[:4] not in (b"RIFF", b"RF64") or head[8:12] != b"WAVE":
        return False
    position = 12
    while position + 8 <= len(head):
        kind, length = struct.unpack_from("<4sI", head, position)
        if kind == b"data" and head[12:16] == b"ds64":  # RF64 states the length there instead.
            length = int.from_bytes(head[28:36], "little")
        position += 8 + length + length % 2
        if kind == b"data":
            break
    else:
        return False
    if data.size is None:  # A writer cannot go back in a pipe to correct the length.
        return True
    if position > data.size + 1:
        warnings.add("shorter than its header says (cut short, or saved from a pipe)")
        return True
    data.seek(position)
    following = data.read(8)
    data.seek(0)
    if len(following) < 8 or following.startswith((b"ID3", b"TAG")):
        return False
    kind, length = struct.unpack("<4sI", following)
    if kind.strip().replace(b"_", b"").isalnum() and position + length <= data.size:
        return False  # A further chunk, such as tags.
    warnings.add("longer than its header says; reading all of it")
    return True


def _ogg_is_cut_short(data: _Input) -> bool:
    """Ogg states no length, but a whole stream ends in a complete page that is marked as last."""
    if data.size is None or not data.head.startswith(b"OggS"):
        return False
    data.seek(max(data.size - _LARGEST_OGG_PAGE, 0))
    tail = data.read(_LARGEST_OGG_PAGE)
    data.seek(0)
    page = tail[tail.rfind(b"OggS") :]
    if len(page) < 27:
        return True
    segment_sizes = page[27 : 27 + page[26]]
    return not page[5] & 4 or len(page) < 27 + page[26] + sum(segment_sizes)
