"""Samples in a pipe, raw or after a WAV header, read as they come and written back in their form.

FFmpeg would wait for seconds of input before it gave the first sample.
"""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase

import numpy as np

from auricle.audio.blocks import MAX_CHANNELS, RATES
from auricle.base.arrays import Floats
from auricle.errors import AudioError, OptionError, warn
from auricle.options import check_range

# For each of FFmpeg's names: the bytes of a sample, and WAV's code for integers or floats.
_ENCODINGS = {"s16le": (2, 1), "s24le": (3, 1), "s32le": (4, 1), "f32le": (4, 3)}
_EXTENSIBLE = 0xFFFE
_MOST_HEADER_BYTES, _READ_BYTES = 2**24, 2**16
# A writer that cannot go back states no length, or one of about 2 or 4 GB.
_UNKNOWN_LENGTH = 0x7FFF0000


@dataclass(frozen=True)
class SampleForm:
    """How samples lie in bytes. Raises `OptionError` if that is past the limits."""

    rate: int
    channels: int = 1
    encoding: str = "s16le"

    def __post_init__(self) -> None:
        if self.rate not in RATES:
            raise OptionError(f"rate must be {RATES[0]} to {RATES[-1]} Hz, not {self.rate}")
        if self.encoding not in _ENCODINGS:
            raise OptionError(f"encoding must be {', '.join(_ENCODINGS)}, not {self.encoding!r}")
        check_range("channels", self.channels, MAX_CHANNELS)

    @property
    def width(self) -> int:
        """The bytes of one sample."""
        return _ENCODINGS[self.encoding][0]

    @property
    def is_float(self) -> bool:
        """Whether a sample may go past full scale."""
        return self.encoding == "f32le"

    def decoded(self, content: bytes) -> Floats:
        """(samples, channels) at a full scale of 1."""
        if self.is_float:
            return np.frombuffer(content, "<f4").reshape(-1, self.channels)
        parts = np.frombuffer(content, np.uint8).reshape(-1, self.width)
        whole = np.pad(parts, ((0, 0), (4 - self.width, 0))).view("<i4")
        return np.asarray(whole / 2**31, np.float32).reshape(-1, self.channels)

    def encoded(self, samples: Floats) -> bytes:
        """The bytes of (samples, channels)."""
        if self.is_float:
            return samples.astype("<f4").tobytes()
        full = 2 ** (8 * self.width - 1)
        steps = np.rint(samples.ravel().astype(float) * full).clip(-full, full - 1).astype("<i4")
        return bytes(steps.view(np.uint8).reshape(-1, 4)[:, : self.width].tobytes())


def read_wav_header(pipe: BufferedIOBase) -> tuple[bytes, SampleForm, float]:
    """Read up to the first sample. Returns those bytes, the form, and the samples' bytes or inf."""
    header, form = pipe.read(12), None
    if header[:4] not in (b"RIFF", b"RF64") or header[8:] != b"WAVE":
        raise AudioError(
            "-: not WAV; for raw samples give --rate, and --encoding unless it is s16le"
        )
    while len(start := pipe.read(8)) == 8:
        name, length = struct.unpack("<4sI", start)
        if name == b"data" and form:
            return header + start, form, length if 0 < length < _UNKNOWN_LENGTH else math.inf
        if len(header) + length > _MOST_HEADER_BYTES:
            break
        header += start + (content := pipe.read(length + length % 2))
        if name == b"fmt " and len(content) >= 16:
            form = _wav_form(content)
    raise AudioError("-: its WAV header is damaged or cut short")


def _wav_form(chunk: bytes) -> SampleForm:
    code, channels, rate, _, _, bits = struct.unpack_from("<HHIIHH", chunk)
    code = int.from_bytes(chunk[24:26], "little") if code == _EXTENSIBLE else code
    names = [name for name, kind in _ENCODINGS.items() if kind == (bits / 8, code)]
    if not names:
        raise AudioError("-: in a pipe, WAV must hold 16, 24 or 32-bit integers, or 32-bit floats")
    try:
        return SampleForm(rate, channels, names[0])
    except OptionError as error:
        raise AudioError(f"-: its {error}") from error


def arriving(pipe: BufferedIOBase, form: SampleForm, length: float = math.inf) -> Iterator[Floats]:
    """Yield the whole samples of the next `length` bytes, as soon as each has come."""
    held, size = b"", form.width * form.channels
    while length and (content := pipe.read1(int(min(length, _READ_BYTES)))):
        held, length = held + content, length - len(content)
        if whole := len(held) - len(held) % size:
            yield form.decoded(held[:whole])
            held = held[whole:]
    if held:
        warn("-: it ends within a sample, which is left out")
