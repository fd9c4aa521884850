"""Hearing the files of one call, the end of each beside the start of the next."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from auricle.cli.console import Move, progress_bar
from auricle.cli.options import STDIN
from auricle.transcript import Transcript


@contextmanager
def overlapped(
    files: Sequence[str], hear: Callable[[str, Move], Transcript], threads: int | None, quiet: bool
) -> Iterator[Callable[[str], Transcript]]:
    """Yields what gives each file's transcript under a progress bar, if asked in their order."""
    from auricle.runtime.sessions import thread_count
    from auricle.runtime.workers import relay

    files, count, bars = list(dict.fromkeys(files)), thread_count(threads), dict[str, Move]()
    # A thread that waits on a pipe could not be interrupted.
    together = 1 < count <= len(files) and all(x != STDIN and _is_no_pipe(x) for x in files)

    def hear_ahead(file: str) -> Transcript:
        return hear(file, lambda done, total: bars.get(file, lambda *_: None)(done, total))

    with ExitStack() as stack:

        @cache
        def begun() -> deque[Future[Transcript]]:
            return stack.enter_context(relay(hear_ahead, files, count))

        def transcript(file: str) -> Transcript:
            with progress_bar(Path(file).name, shown=not quiet) as bars[file]:
                try:
                    return begun().popleft().result() if together else hear(file, bars[file])
                finally:
                    del bars[file]

        yield transcript


def _is_no_pipe(file: str) -> bool:
    return os.path.isfile(file) or not os.path.exists(file)  # noqa: PTH110, PTH113  (never raise)
