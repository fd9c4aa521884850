"""What the app's routes refuse, and the plain words in which the page says so."""

import errno
import logging
import sqlite3

from auricle.errors import AuricleError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
DISK_FULL = "The disk is full. Make some room, for example by emptying the bin, and try again."


class NotFoundError(AuricleError):
    """A recording, or a part of one, is not in the library."""


class ConflictError(AuricleError):
    """A change was made to a transcript that has been changed elsewhere since."""


def explained(error: BaseException) -> tuple[int, str]:
    """The HTTP status and the message for an error. An unexpected one is logged."""
    if isinstance(error, AuricleError):
        return {NotFoundError: 404, ConflictError: 409}.get(type(error), 400), str(error)
    if isinstance(error, OSError):
        return (
            (507, DISK_FULL)
            if error.errno in _NO_ROOM
            else (500, f"The disk says: {error.strerror}.")
        )
    if isinstance(error, sqlite3.OperationalError):
        is_full = error.sqlite_errorcode in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE)
        return (507, DISK_FULL) if is_full else (500, f"The library cannot be used: {error}.")
    if isinstance(error, MemoryError):
        return 500, "There is not enough memory. Close other programs, or choose the small model."
    logging.getLogger("auricle").error("unexpected: %r", error)
    return 500, f"Something went wrong inside Auricle ({type(error).__name__})."
