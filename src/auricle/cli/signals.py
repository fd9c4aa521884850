"""Ending on Ctrl-C, SIGTERM or SIGHUP with no traceback and no partial file."""

import atexit
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = [getattr(signal, x) for x in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, x)]


class _Handler:
    """Raises `KeyboardInterrupt` at the first signal, or ends the process if that would fail."""

    def __init__(self) -> None:
        self.received: int | None = None
        self.running = True
        self._report_unraisable = sys.unraisablehook

    def on_signal(self, number: int, frame: FrameType | None) -> None:
        if self.received or not self.running or _is_importing(frame):
            _end_now(number)
        self.received = number
        raise KeyboardInterrupt

    def on_unraisable(self, event: "sys.UnraisableHookArgs") -> None:
        """An interrupt inside a finaliser or a callback from C would be printed, and forgotten."""
        if self.received and event.exc_type is KeyboardInterrupt:
            _end_now(self.received)
        self._report_unraisable(event)

    def on_exit(self) -> None:
        if self.received:
            _end_now(self.received)


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Make each signal raise `KeyboardInterrupt`, which every library knows to clean up after.

    The process then exits with 130 after Ctrl-C, and dies by the signal otherwise. A command may
    put its own handlers over these, and a signal that is ignored, as under nohup, stays so.
    """
    handler = _Handler()
    atexit.register(handler.on_exit)  # Registered first, it runs after the libraries' own clean-up.
    sys.unraisablehook = handler.on_unraisable
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handler.on_signal)
    try:
        yield
    except BaseException:  # A library may have turned the interrupt into an error of its own.
        if handler.received:
            sys.exit(128 + handler.received)
        raise
    finally:
        handler.running = False


def _is_importing(frame: FrameType | None) -> bool:
    """Whether `frame` is inside an import, where an interrupt can crash an extension or be lost."""
    while frame and frame.f_globals.get("__name__") != __package__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _end_now(number: int) -> None:
    """Delete the partial files, and end the process as the signal would have."""
    # Only if it is loaded can there be partial files, and importing is not safe here.
    if discard := getattr(sys.modules.get("auricle.base.files"), "discard_partials", None):
        discard()
    if number != signal.SIGINT:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(128 + number)
