"""The bytes of a file, a file object or a pipe, read by position."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from auricle.errors import AudioError

STEP = 65_536
"""How many bytes are read at a time."""
# What is kept of a pipe goes to a temporary file from this many bytes on.
_IN_MEMORY = 4 * 2**20


class Input:
    """A file that can be read anywhere. Positions count from where the file stood."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._origin = file, file.tell()
        file.seek(0, os.SEEK_END)
        self.size: int | None = file.tell() - self._origin
        """The length in bytes. None for a pipe, until `find_size` has read it all."""

    def at(self, position: int, count: int) -> bytes:
        """Read `count` bytes from `position` on, or fewer where the input ends."""
        assert self.size is not None
        if (count := min(count, self.size - position)) <= 0:
            return b""
        self._file.seek(self._origin + position)
        data = self._file.read(count)
        while len(data) < count and (more := self._file.read(count - len(data))):
            data += more
        return data

    def find_size(self) -> None:
        """Read a pipe to its end, so that it has a `size` and can be read anywhere."""

    def start_last_pass(self) -> None:
        """Promise to read the input only once more, in order, so a pipe need not be stored."""

    def release(self, position: int) -> None:
        """Let a pipe, in the last pass, drop the bytes before `position`."""


class _Pipe(Input):
    """A pipe. It keeps all that it reads in `store` until the last pass, then only what is used."""

    def __init__(self, file: IO[bytes], store: IO[bytes]) -> None:
        self._file, self._store, self.size = file, store, None
        self._stored, self._storing, self._ended = 0, True, False
        self._recent, self._length = bytearray(), 0

    def at(self, position: int, count: int) -> bytes:
        while self._length < position + count and not self._ended:
            self._read(min(position + count - self._length, STEP))
        data = b""
        if position < self._stored:
            self._store.seek(position)
            data = self._store.read(count)
        first = position + len(data) - (self._length - len(self._recent))
        return data + self._recent[first : first + count - len(data)] if first >= 0 else data

    def find_size(self) -> None:
        if self._storing:
            while not self._ended:
                self._read(STEP)
            self.size = self._length

    def start_last_pass(self) -> None:
        self._storing = False

    def release(self, position: int) -> None:
        del self._recent[: max(position - (self._length - len(self._recent)), 0)]

    def _read(self, count: int) -> None:
        data = self._file.read(count)
        self._length += len(data)
        self._ended = not data
        if self._storing:
            self._store.seek(self._stored)
            self._stored += self._store.write(data)
        else:
            self._recent += data


@contextmanager
def open_input(source: str | os.PathLike[str] | IO[bytes], name: str) -> Iterator[Input]:
    """Open `source` for reading; `name` is what messages call it."""
    with ExitStack() as stack:
        with reading(name):
            if isinstance(source, str | os.PathLike):
                source = stack.enter_context(Path(source).open("rb"))
            if isinstance(source, io.TextIOBase):
                raise AudioError(f"{name}: opened as text; open it in binary mode")
            if getattr(source, "seekable", bool)():
                data = Input(source)
            else:
                data = _Pipe(source, stack.enter_context(tempfile.SpooledTemporaryFile(_IN_MEMORY)))
        yield data


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the system's errors into ones that name the recording."""
    try:
        yield
    except OSError as error:
        raise AudioError(f"{name}: {(error.strerror or str(error)).lower()}") from error
