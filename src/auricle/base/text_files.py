"""Reading users' text files."""

import gzip
import zlib
from math import inf
from pathlib import Path

from auricle.errors import FormatError, warn

MAX_TEXT_BYTES = 256 * 2**20

# In order of preference. Nearly any bytes are valid Windows-1252, so it comes last.
_ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
# charset-normalizer's own limit on the share of characters that are unlikely in real text.
_MOST_CHAOS = 0.2


def read_text(path: Path) -> str:
    r"""Read a text file, gzipped or not, in UTF-8, UTF-16 or Windows-1252. Lines end in "\n"."""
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
    from charset_normalizer import from_bytes

    matches = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False
    )
    match = min(matches, key=lambda x: _ENCODINGS.index(x.encoding), default=None)
    western = match is not None and match.encoding == "cp1252"
    if match is None or "\0" in str(match) or (western and match.chaos > _MOST_CHAOS):
        raise FormatError(
            f"{path}: its encoding is not UTF-8, UTF-16 or Windows-1252, or it has stray bytes; "
            "save it as UTF-8"
        )
    if western:
        warn(f"{path}: not UTF-8, so read as Windows-1252; if that is wrong, save it as UTF-8")
    return str(match).replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")
