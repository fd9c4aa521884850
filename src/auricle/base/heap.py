"""Keeping glibc's heap small. With another C library these do nothing."""

import ctypes
import sys
import time

_ARENA_MAX, _TRIM_SECONDS = -8, 3.0
_C = ctypes.CDLL(None) if sys.platform == "linux" else None
_trimmed = time.monotonic()


def share() -> None:
    """One heap for the whole process. Each thread's own would stay at its own peak."""
    if mallopt := getattr(_C, "mallopt", None):
        mallopt(_ARENA_MAX, 1)


def trim() -> None:
    """Give free pages back, every few seconds.

    The small things that are kept of a window split the holes that its large ones leave, so the
    heap would else grow by megabytes a minute.
    """
    global _trimmed
    if time.monotonic() - _trimmed > _TRIM_SECONDS and (
        release := getattr(_C, "malloc_trim", None)
    ):
        _trimmed = time.monotonic()
        release(0)
