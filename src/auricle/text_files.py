"""Reading users' text files."""

import gzip
import re
import zlib
from pathlib import Path

from auricle.errors import FormatError, warn

MAX_TEXT_BYTES = 256 * 2**20

_UTF_16 = ("utf-16", "utf-16-le", "utf-16-be")
_WESTERN = "cp1252"
# Windows' other code pages are only recognised, in order to refuse them by name: in a short file,
# no detector tells them apart well enough to read them.
_LATIN_AND_CJK = ("cp1250", "cp1254", "cp1257", "cp932", "cp949", "gb18030", "big5")
_OTHER_ALPHABETS = ("cp1251", "cp1253", "cp1255", "cp1256", "cp874")
# A guess counts if it has this share of the best one's confidence. One or two accented letters say
# little, and often put a neighbouring code page just ahead of Windows-1252.
_LIKELY_SHARE = 0.6


def read_text(path: Path) -> str:
    r"""A user's text file, gzipped or not, in UTF-8, UTF-16 or Windows-1252. Lines end in "\n"."""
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
    encoding = _encoding(content)
    try:
        text = content.decode(encoding if encoding in (*_UTF_16, _WESTERN) else "utf-8")
    except UnicodeDecodeError as error:
        line = len(content[: error.start + 1].splitlines())
        cause = (
            f"its encoding is not supported (it looks like {encoding.replace('cp', 'Windows-')})"
            if encoding.startswith(_LATIN_AND_CJK + _OTHER_ALPHABETS)
            else f"line {line} has a byte (0x{content[error.start]:02X}) that is not valid "
            f"in the encoding {error.encoding.upper()}"
        )
        raise FormatError(f"{path}: {cause}; save it as UTF-8 text") from error
    if "\0" in text:
        raise FormatError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
    if encoding == _WESTERN:
        warn(f"{path}: not UTF-8, so read as Windows-1252; if that is wrong, save it as UTF-8")
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n")


def _encoding(content: bytes) -> str:
    """chardet's guess, with Windows-1252 preferred among the likely ones."""
    import chardet

    # A lone "é" is not a Greek or Russian word of one letter, though chardet may think so.
    others = _LATIN_AND_CJK + (_OTHER_ALPHABETS if re.search(rb"[\xa1-\xff]{2}", content) else ())
    guesses = chardet.detect_all(
        content,
        ignore_threshold=True,
        max_bytes=len(content) + 1,
        compat_names=False,
        include_encodings=("ascii", "utf-8", "utf-8-sig", *_UTF_16, _WESTERN, *others),
    )
    least = _LIKELY_SHARE * guesses[0]["confidence"]
    likely = [guess["encoding"] or "utf-8" for guess in guesses if guess["confidence"] >= least]
    if likely[0] in _UTF_16:
        return likely[0]
    if _is_mainly_utf8(content):
        return "utf-8"
    western = content.decode(_WESTERN, "replace")
    return _WESTERN if any(content.decode(x, "replace") == western for x in likely) else likely[0]


def _is_mainly_utf8(content: bytes) -> bool:
    """chardet takes UTF-8 with one stray byte for a code page, which would garble all the rest."""
    valid = content.decode("utf-8", "ignore")
    stray_bytes = len(content) - len(valid.encode())
    return len(valid) - len(valid.encode("ascii", "ignore")) >= stray_bytes
