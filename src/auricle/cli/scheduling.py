"""Scheduling the files of one call, so that the next begins while the last is still decoded."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from auricle.cli.console import ProgressCallback, progress_bar
from auricle.cli.options import STDIN
from auricle.runtime.workers import Job, overlapping_jobs
from auricle.transcript import Transcript


@contextmanager
def scheduled(
    files: Sequence[str],
    run: Callable[[str, ProgressCallback, Job | None], Transcript],
    threads: int | None,
    quiet: bool,
) -> Iterator[Callable[[str], Transcript]]:
    """Yield a function that waits for a file's transcript under a progress bar.

    It must be called with the files in their order. They overlap if there is one for each thread.
    """
    from auricle.runtime.sessions import thread_count

    files, count, bars = (
        list(dict.fromkeys(files)),
        thread_count(threads),
        dict[str, ProgressCallback](),
    )
    # A thread that waits on a pipe could not be interrupted.
    overlap = 1 < count <= len(files) and all(x != STDIN and _is_not_a_pipe(x) for x in files)

    def run_ahead(file: str, job: Job) -> Transcript:
        return run(file, lambda done, total: bars.get(file, lambda *_: None)(done, total), job)

    with ExitStack() as stack:

        @cache
        def futures() -> deque[Future[Transcript]]:
            return stack.enter_context(overlapping_jobs(run_ahead, files, count))

        def transcript(file: str) -> Transcript:
            with progress_bar(Path(file).name, shown=not quiet) as bars[file]:
                try:
                    return futures().popleft().result() if overlap else run(file, bars[file], None)
                finally:
                    del bars[file]

        yield transcript


def _is_not_a_pipe(file: str) -> bool:
    return os.path.isfile(file) or not os.path.exists(file)  # noqa: PTH110, PTH113  (never raise)
