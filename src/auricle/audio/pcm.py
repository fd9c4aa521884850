"""Raw PCM on its way from a pipe, a microphone or a socket to the thread that transcribes it."""

import threading
from collections.abc import Iterator

import numpy as np

from auricle.audio.blocks import MAX_CHANNELS, RATES
from auricle.audio.recording import as_floats
from auricle.base.arrays import Floats
from auricle.errors import OptionError
from auricle.options import check_range

ENCODINGS = {"s16le": "<i2", "f32le": "<f4"}
"""NumPy's type for each of FFmpeg's names of a raw sample format."""
# The queue is full at whichever comes first.
_MOST_SECONDS, _MOST_BYTES = 30, 32 * 2**20
# After this long without a sample, the reader is told that the input has stalled.
_STALL_SECONDS = 1.5
# What a writer and the system's buffer may hold when the input is ended, and the time to get it.
_BYTES_ON_THE_WAY, _GRACE_SECONDS = 2**18, 0.3


class PcmQueue:
    """A queue into which one thread puts bytes, and from which another takes samples."""

    def __init__(self, rate: int, channels: int = 1, encoding: str = "s16le") -> None:
        if rate not in RATES:
            raise OptionError(f"rate must be {RATES[0]} to {RATES[-1]} Hz, not {rate}")
        if encoding not in ENCODINGS:
            raise OptionError(f"encoding must be {' or '.join(ENCODINGS)}, not {encoding!r}")
        self.rate = rate
        self._channels = check_range("channels", channels, MAX_CHANNELS)
        self._type = np.dtype(ENCODINGS[encoding])
        self._frame = channels * self._type.itemsize
        self._most = min(_MOST_SECONDS * rate * self._frame, _MOST_BYTES)
        self._held, self._closed, self._changed = bytearray(), False, threading.Condition()

    def put(self, data: bytes) -> None:
        """Add bytes. It waits while the queue is full, so memory is bounded and nothing is lost."""
        with self._changed:
            self._changed.wait_for(lambda: self._closed or len(self._held) < self._most)
            self._held += b"" if self._closed else data
            self._changed.notify_all()

    def close(self) -> None:
        """End the input. What is queued can still be taken, and later bytes are dropped."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def close_soon(self) -> None:
        """Close once the samples that are already on their way have come in."""
        with self._changed:
            self._most += _BYTES_ON_THE_WAY
            self._changed.notify_all()
        threading.Timer(_GRACE_SECONDS, self.close).start()

    def __iter__(self) -> Iterator[Floats | None]:
        """Yield all that has arrived, as (samples, channels), or None when the input stalls."""
        while True:
            with self._changed:
                self._changed.wait_for(
                    lambda: self._closed or len(self._held) >= self._frame, _STALL_SECONDS
                )
                whole = len(self._held) - len(self._held) % self._frame
                data, closed = bytes(self._held[:whole]), self._closed
                del self._held[:whole]
                self._changed.notify_all()
            if closed and not data:
                return
            yield (
                as_floats(np.frombuffer(data, self._type).reshape(-1, self._channels))
                if data
                else None
            )
