"""Messages and progress, all on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from auricle.base.clock import clock
from auricle.base.text import one_line

Move = Callable[[float, float | None], None]


def print_message(message: str) -> None:
    print(one_line(message), file=sys.stderr, flush=True)


def describe(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; try a smaller --model or --batch-size"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror.lower()}" if error.filename else error.strerror
    return str(error)


@contextmanager
def progress_bar(label: str, *, shown: bool) -> Iterator[Move]:
    """A bar with the time left, on a terminal only. Yields the function that moves it."""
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

        def move(done: float, total: float | None) -> None:
            # Rich would estimate from the gaps between updates, which come in bursts, a batch each.
            left = (time.monotonic() - start) * max(total / done - 1, 0) if total else None
            text = f"{clock(done)} done" if left is None else f"{clock(left)} left"
            bar.update(task, completed=done, total=total, left=text)

        yield move
