"""The errors and the warning that Auricle raises on purpose."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

# A message that is too long keeps this many characters of its start, and as many of its end.
_END = 450
_collected = ContextVar[list[str] | None]("collected warnings", default=None)


class AuricleError(Exception):
    """The base class of Auricle's errors. The message is one line that names the cause."""

    def __str__(self) -> str:
        """The message as one line of bounded length, as it may quote a file of any content."""
        line = " ".join(super().__str__().splitlines())
        return line if len(line) <= 2 * _END else f"{line[:_END]} … {line[-_END:]}"


class AudioError(AuricleError):
    """A recording cannot be read."""


class ModelError(AuricleError):
    """A model cannot be found, converted or opened."""


class OptionError(AuricleError, ValueError):
    """An option or a recipe has a value that cannot be used."""


class FormatError(AuricleError, ValueError):
    """A saved transcript or a reference file is malformed."""


class MissingExtraError(AuricleError, ImportError):
    """A feature needs packages that the plain install leaves out."""

    def __init__(self, extra: str, package: str | None) -> None:
        super().__init__(
            f'{package} is not installed. In a clone of Auricle, run: pip install ".[{extra}]"'
        )


class AuricleWarning(UserWarning):
    """The work went on, but the result may not be what was expected."""


def warn(message: str) -> None:
    """Issue an `AuricleWarning`."""
    if (collected := _collected.get()) is None:
        warnings.warn(message, AuricleWarning, stacklevel=2)
    else:
        collected.append(message)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Gather this thread's warnings in place of issuing them. `catch_warnings` would take all."""
    token = _collected.set(found := list[str]())
    try:
        yield found
    finally:
        _collected.reset(token)


class Warnings:
    """The warnings about one recording. Each is given once, and kept for its transcript.

    `name` stands before a message on stderr only: a transcript gets shared, and holds no paths.
    """

    def __init__(self, name: str | None = None) -> None:
        self._prefix = f"{name}: " if name else ""
        self._messages: dict[str, None] = {}

    def add(self, message: str) -> None:
        """Issue a warning and keep it, unless the same one was given before."""
        if message not in self._messages:
            self._messages[message] = None
            warn(self._prefix + message)

    @property
    def messages(self) -> tuple[str, ...]:
        """The warnings so far, in order and without the recording's name."""
        return tuple(self._messages)
