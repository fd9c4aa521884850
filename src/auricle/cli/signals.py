"""Ending on Ctrl-C, SIGTERM or SIGHUP with no traceback and no partial file."""

import atexit
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = [getattr(signal, x) for x in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, x)]


@contextmanager
def stopping_cleanly() -> Iterator[None]:
    """Each of the signals raises `KeyboardInterrupt`, which every library knows to clean up after.

    The process then exits with 130 after Ctrl-C, and dies by the signal otherwise. A command may
    put its own handlers over these, and a signal that is ignored, as under nohup, stays so.
    """
    received: list[int] = []
    running, report_unraisable = True, sys.unraisablehook

    def interrupt(number: int, frame: FrameType | None) -> None:
        if received or not running or _is_importing(frame):
            _end_now(number)
        received.append(number)
        raise KeyboardInterrupt

    def on_unraisable(event: "sys.UnraisableHookArgs") -> None:
        """An interrupt inside a finaliser or a callback from C would be printed, and forgotten."""
        if received and event.exc_type is KeyboardInterrupt:
            _end_now(received[0])
        report_unraisable(event)

    @atexit.register  # Registered first, it runs after the libraries' own clean-up.
    def end_by_signal() -> None:
        if received:
            _end_now(received[0])

    sys.unraisablehook = on_unraisable
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, interrupt)
    try:
        yield
    except BaseException:  # A library may have turned the interrupt into an error of its own.
        if received:
            sys.exit(128 + received[0])
        raise
    finally:
        running = False


def _is_importing(frame: FrameType | None) -> bool:
    """Extension modules crash, or lose the interrupt, if it is raised while they load."""
    while frame and frame.f_globals.get("__name__") != __package__:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            return True
        frame = frame.f_back
    return False


def _end_now(number: int) -> None:
    # Only if it is loaded can there be partial files, and importing is not safe here.
    if discard := getattr(sys.modules.get("auricle.base.files"), "discard_partials", None):
        discard()
    if number != signal.SIGINT:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(128 + number)
