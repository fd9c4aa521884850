"""Reading users' text, and writing that never leaves half a file under the final name."""

import codecs
import gzip
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import IO, BinaryIO, cast

from auricle.errors import FormatError

MAX_TEXT_BYTES = 256 * 2**20


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """Open a hidden file that takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def atomic_files(folder: Path) -> Iterator[Path]:
    """Give a hidden folder, whose files move into `folder` once all of them are whole."""
    partial = folder / f".{uuid.uuid4().hex}.partial"
    partial.mkdir(parents=True)
    try:
        yield partial
        files = [path for path in partial.rglob("*") if path.is_file()]
        for path in files:
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        for path in files:
            (target := folder / path.relative_to(partial)).parent.mkdir(exist_ok=True)
            path.replace(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 with the same line ends on every system."""
    with atomic_file(path) as file:
        file.write(text.encode("utf-8", "replace"))


def named(file: IO[bytes], name: str) -> IO[bytes]:
    """A temporary file to read, under the name that messages should call it by."""
    methods = {method: getattr(file, method) for method in ("read", "seek", "tell", "seekable")}
    return cast(IO[bytes], SimpleNamespace(name=name, **methods))


def read_text(path: Path) -> str:
    """A user's text file, gzipped or not, in the encodings that editors and spreadsheets save."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content: bytes = file.read(MAX_TEXT_BYTES + 1)
    except (OSError, EOFError) as error:
        raise FormatError(
            f"{path}: {str(getattr(error, 'strerror', None) or error).lower()}"
        ) from error
    if len(content) > MAX_TEXT_BYTES:
        raise FormatError(f"{path}: larger than the limit of {MAX_TEXT_BYTES // 2**20} MiB")
    if content.startswith(b"PK\x03\x04"):
        raise FormatError(f"{path}: an office program's own format; save it as CSV or text")
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")  # What Excel writes in western Windows.
