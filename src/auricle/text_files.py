"""Reading users' text files."""

import codecs
import gzip
import zlib
from pathlib import Path

from auricle.errors import FormatError

MAX_TEXT_BYTES = 256 * 2**20


def read_text(path: Path) -> str:
    """A user's text file, gzipped or not, in the encodings that editors and spreadsheets save."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content: bytes = file.read(MAX_TEXT_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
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
