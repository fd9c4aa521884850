"""A piece of work for each core, which is faster than all cores on every operator."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")

_lane = threading.local()


class Lanes:
    """Threads whose sessions each use one core. With a count of one, the caller does the work."""

    def __init__(self, count: int) -> None:
        self.count, self._abandoned = count, threading.Event()
        self._pool = ThreadPoolExecutor(
            count, "auricle-lane", setattr, (_lane, "abandoned", self._abandoned)
        )

    @classmethod
    def for_items(cls, items: Iterator[T], threads: int) -> tuple[Self, Iterator[T]]:
        """A lane for each thread if there are items enough, and the items again.

        Few items are better served by all threads together, as batches of them fill few lanes.
        """
        first = list(islice(items, enough := max(4 * threads - 6, 0)))
        return cls(threads if len(first) == enough else 1), chain(iter(first), items)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        self._pool.shutdown(cancel_futures=True)

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """In order, and no further ahead than keeps the lanes busy."""
        if self.count == 1:
            yield from map(work, items)
            return
        started: deque[Future[R]] = deque()
        for item in items:
            started.append(self._pool.submit(work, item))
            while started and (len(started) > self.count or started[0].done()):
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    def run(self, work: Callable[[T], R], item: T) -> R:
        (result,) = self.map(work, [item])
        return result


def threads_here(threads: int) -> int:
    """How many of the `threads` that it was given a session may use now."""
    return 1 if hasattr(_lane, "abandoned") else threads


def stop_if_abandoned() -> None:
    """End a lane's work early if nobody waits for it any more."""
    if hasattr(_lane, "abandoned") and _lane.abandoned.is_set():
        raise CancelledError
