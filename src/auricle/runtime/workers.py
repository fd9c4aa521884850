"""Worker threads that each run whole windows on one core.

That is faster than all cores on every operator, where threads wait for each other, above all in a
decoder's small products.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Job:
    """The work on one recording. Every call of a model gets it.

    `threads` is how many an operator may use. A job that runs beside others has one.
    """

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self.cancelled = threading.Event()
        """Set it, from any thread, to stop the work at its next call of a model."""
        self.input_read = threading.Event()
        """Set once all of its windows are with the workers."""

    def raise_if_cancelled(self) -> None:
        """Raise `CancelledError` if nobody waits for the result any more."""
        if self.cancelled.is_set():
            raise CancelledError


class WorkerPool:
    """A thread for each core, shared by all jobs under way. None is kept between jobs."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._lock = threading.Lock()
        self._executor: ThreadPoolExecutor | None = None
        self._unfinished: dict[Job, set[Future[Any]]] = {}

    @contextmanager
    def running(self, job: Job, windows: Iterator[T]) -> Iterator[Iterator[T]]:
        """Take on a job, and give its windows back. Leaving ends what is left of its work.

        Batches of a few windows would leave workers idle. So a short job that is alone keeps its
        threads, and `map` then does its work in the calling thread.
        """
        windows = _noting_end(windows, job)
        enough = max(4 * job.threads - 6, 0)
        first = list(islice(windows, enough))
        with self._lock:
            if len(first) == enough or self._unfinished:
                job.threads = 1
            self._executor = self._executor or ThreadPoolExecutor(self.size, "auricle-worker")
            self._unfinished[job] = set()
        windows = chain(iter(first), windows)  # The iterator lets go of them at its end.
        del first
        try:
            yield windows
        finally:
            self._release(job)

    def map(self, job: Job, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Like the built-in `map`, reading no further ahead than keeps the workers busy."""
        if job.threads == self.size:
            yield from map(work, items)
            return
        assert self._executor is not None, "the job must be running"
        started, unfinished = deque[Future[R]](), self._unfinished[job]
        for item in items:
            started.append(self._executor.submit(work, item))
            unfinished.add(started[-1])
            started[-1].add_done_callback(unfinished.discard)
            while started and (len(started) > self.size or started[0].done()):
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    def _release(self, job: Job) -> None:
        if left := [future for future in self._unfinished[job].copy() if not future.done()]:
            job.cancelled.set()
        try:
            wait([future for future in left if not future.cancel()])
        finally:
            with self._lock:
                del self._unfinished[job]
                if not self._unfinished and self._executor:
                    self._executor.shutdown(wait=False)
                    self._executor = None


@contextmanager
def overlapping_jobs(
    work: Callable[[T, Job], R], items: Sequence[T], count: int
) -> Iterator[deque[Future[R]]]:
    """Run a job for each item, up to `count` at once, so that no core rests while one ends.

    Each begins when the one before has read all of its input, which keeps the memory near that of
    one job. Leaving cancels those that are not done.
    """
    jobs = [Job() for _ in items]

    def run(index: int) -> R:
        try:
            if index:
                jobs[index - 1].input_read.wait()
            jobs[index].raise_if_cancelled()
            return work(items[index], jobs[index])
        finally:
            jobs[index].input_read.set()

    executor = ThreadPoolExecutor(count, "auricle-job")
    try:
        yield deque(executor.submit(run, index) for index in range(len(jobs)))
    finally:
        for job in reversed(jobs):
            job.cancelled.set()
        executor.shutdown(cancel_futures=True)


def _noting_end(windows: Iterator[T], job: Job) -> Iterator[T]:
    yield from windows
    job.input_read.set()
