"""Opening a part of an input as a media container, and nothing but that input."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any

import av
from av.container import InputContainer

from auricle.audio.inputs import Input, reading
from auricle.audio.parts import Interruption, Part
from auricle.errors import AudioError

# FFmpeg also has readers (hls, concat, dash, sdp and more) that open whatever their input names.
_DEMUXERS = (
    "aa,aac,ac3,ac4,act,adx,aiff,amr,ape,asf,au,avi,avr,bonk,caf,codec2,dhav,dsf,dss,dts,dtshd,dv,"
    "eac3,epaf,flac,flv,gsm,gxf,hcom,iff,ifv,ilbc,ircam,ivr,lc3,live_flv,loas,lxf,matroska,mlp,mmf,"
    "mov,mp3,mpc,mpc8,mpeg,mpegts,mxf,nistsphere,nsp,nsv,nut,nuv,ogg,oma,osq,pvf,qcp,qoa,rka,rm,"
    "sds,shn,sox,spdif,swf,tak,truehd,tta,voc,vqf,w64,wav,wsd,wtv,wv,wve,xwma"
)
# Formats without a header, as telephone systems store them. Only the file's name tells them:
# its extension gives FFmpeg's reader, and the rate where the format does not fix one.
_HEADERLESS: dict[str, tuple[str, int | None]] = {
    **dict.fromkeys((".ul", ".ulaw", ".mulaw", ".pcmu", ".g711u"), ("mulaw", 8_000)),
    **dict.fromkeys((".al", ".alaw", ".pcma", ".g711a"), ("alaw", 8_000)),
    **dict.fromkeys((".g722", ".722"), ("g722", None)),
    **dict.fromkeys((".g723", ".g723_1", ".tco", ".rco"), ("g723_1", None)),
    **dict.fromkeys((".sbc", ".msbc"), ("sbc", None)),
    **{f".sln{khz}": ("s16le", khz * 1000) for khz in (12, 16, 24, 32, 48, 96, 192)},
    ".sln": ("s16le", 8_000),
    ".sln44": ("s16le", 44_100),
    ".gsm": ("gsm", None),
    ".g728": ("g728", None),
    ".g729": ("g729", None),
    ".aptx": ("aptx", None),
    ".aptxhd": ("aptx_hd", None),
}
_SIGNATURE = re.compile(
    rb"RIFF|RF64|riff|FORM|caff|fLaC|OggS|ID3[\x02-\x04]|\.snd|#!AMR|NIST_1A|....ftyp|\x1aE\xdf\xa3|"
    rb"\x89PNG|\xff\xd8\xff[\xe0\xe1]..(JFIF|Exif)|%PDF|PK\x03\x04",
    re.DOTALL,
)
_PLAYLIST_MARKS = (b"#extm3u", b"ffconcat", b"[playlist]", b"file ", b"http://", b"https://")
_HEAD_BYTES = 4096
# Tags need not be UTF-8. PyAV 19 allows that by itself, and no longer takes the keyword.
_ANY_TAGS: dict[str, Any] = (
    {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
)


@contextmanager
def open_container(data: Input, part: Part, name: str) -> Iterator[InputContainer]:
    """Open `part` of `data` for reading; `name` is what messages call it."""
    try:
        with _open(data, part, name) as container:
            yield container
    except Interruption as interruption:
        raise (interruption.__cause__ or interruption) from None


def _open(data: Input, part: Part, name: str) -> InputContainer:
    with reading(name):
        head = data.at(part.start, _HEAD_BYTES)
        if not head:
            raise AudioError(f"{name}: the file is empty")
        if head.removeprefix(b"\xef\xbb\xbf").lstrip().lower().startswith(_PLAYLIST_MARKS):
            raise AudioError(
                f"{name}: a playlist, not a recording; give the media files themselves"
            )
        format, rate = _headerless_format(name, head)
        options = {"format_whitelist": format or _DEMUXERS, "protocol_whitelist": "none"}
        if rate:
            options["sample_rate"] = str(rate)
        if part.is_repaired:
            options["ignore_length"] = "1"
        file: Any = part
        try:
            container: InputContainer = av.open(
                file, "r", format, container_options=options, **_ANY_TAGS
            )
        except (av.FFmpegError, ValueError) as error:
            raise AudioError(f"{name}: not audio or video, or its header is damaged") from error
    return container


def _headerless_format(name: str, head: bytes) -> tuple[str | None, int | None]:
    """FFmpeg's reader and the sample rate for a format without a header, by the file's name.

    Any bytes would play in such a format, so a signature or text overrules the name.
    """
    is_text = re.search(rb"[ \n]", head) and not re.search(
        rb"[\x00-\x08\x0e-\x1a\x7f\xf8-\xff]", head
    )
    if is_text or _SIGNATURE.match(head):
        return None, None
    return _HEADERLESS.get(PurePath(name).suffix.lower(), (None, None))
