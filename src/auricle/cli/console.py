"""Messages and progress bars, which all go to standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from auricle.base.clock import clock
from auricle.base.text import one_line

ProgressCallback = Callable[[float, float | None], None]
"""Takes how much is done and the total, if that is known: seconds of audio, or a batch's files."""


def print_message(message: str) -> None:
    """Print a message to standard error, as one line."""
    print(one_line(message), file=sys.stderr, flush=True)


class MessageHandler(logging.Handler):
    """Hands the text of each record of the log to `show`."""

    def __init__(self, show: Callable[[str], None]) -> None:
        super().__init__()
        self._show = show

    def emit(self, record: logging.LogRecord) -> None:
        """Show one record."""
        self._show(record.getMessage())


def error_message(error: Exception) -> str:
    """The text that the user sees for an exception, without its type or error number."""
    if isinstance(error, MemoryError):
        return "out of memory; try a smaller --model or --batch-size"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror.lower()}" if error.filename else error.strerror
    return str(error)


@contextmanager
def progress_bar(label: str, *, shown: bool) -> Iterator[ProgressCallback]:
    """Show a bar with the time left, on a terminal only. Yields the function that updates it."""
    if not (shown and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.fields[left]}"),
        console=Console(stderr=True, soft_wrap=False),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
    ) as bar:
        task, start = bar.add_task(one_line(label), total=None, left=""), time.monotonic()

        def on_progress(done: float, total: float | None) -> None:
            # Rich would estimate from the gaps between updates, which come in bursts, a batch each.
            left = (time.monotonic() - start) * max(total / done - 1, 0) if total else None
            text = f"{clock(done)} done" if left is None else f"{clock(left)} left"
            bar.update(task, completed=done, total=total, left=text)

        yield on_progress
