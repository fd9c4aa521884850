"""Keeping glibc's heap small. With another C library these do nothing."""

import ctypes
import sys
import time

_ARENA_MAX = -8  # M_ARENA_MAX in malloc.h.
_TRIM_SECONDS = 3.0
_C = ctypes.CDLL(None) if sys.platform == "linux" else None
_trimmed = time.monotonic()


def share() -> None:
    """Make all threads use one malloc arena. Each thread's own would stay at its own peak."""
    if mallopt := getattr(_C, "mallopt", None):
        mallopt(_ARENA_MAX, 1)


def trim() -> None:
    """Give free pages back to the system, at most every few seconds.

    The small things that are kept of a window split the holes that its large ones leave, so the
    heap would else grow by megabytes a minute.
    """
    global _trimmed
    if time.monotonic() - _trimmed > _TRIM_SECONDS and (
        release := getattr(_C, "malloc_trim", None)
    ):
        _trimmed = time.monotonic()
        release(0)
