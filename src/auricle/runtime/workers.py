"""A piece of work for each core, which is faster than all cores on every operator."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import chain, islice, pairwise
from typing import Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class _Place(threading.local):
    """Where the current thread stands."""

    abandoned: tuple[threading.Event, ...] = ()
    """One for the lanes or the relay that it belongs to, and for those that started them."""
    baton: threading.Event | None = None


_here = _Place()


class Cores:
    """What the lanes of all recordings that are under way take turns on."""

    def __init__(self, count: int) -> None:
        self.count, self.users = count, set[object]()
        self._free, self._queue = threading.Semaphore(count), threading.Lock()

    def run(self, work: Callable[[T], R], item: T) -> R:
        with self._queue:  # Or a lane would take its core back before one that waits wakes up.
            self._free.acquire()
        try:
            return work(item)
        finally:
            self._free.release()


class Lanes:
    """Threads whose sessions each use one core. With a count of one, the caller does the work."""

    def __init__(self, cores: Cores, count: int) -> None:
        self.count, self._cores, self._pool = count, cores, _Pool(count)

    @classmethod
    def for_items(cls, items: Iterator[T], cores: Cores) -> tuple[Self, Iterator[T]]:
        """A lane for each core, and the items again.

        Few items are better served by all cores together, as batches of them fill few lanes; but
        not in a relay, nor while the cores have other work.
        """
        items = _passing_baton(items)
        enough = 0 if _here.abandoned else max(4 * cores.count - 6, 0)
        first = list(islice(items, enough))
        together = len(first) < enough and not cores.users
        return cls(cores, 1 if together else cores.count), chain(iter(first), items)

    def __enter__(self) -> Self:
        self._cores.users.add(self)
        return self

    def __exit__(self, *_: object) -> None:
        self._cores.users.remove(self)
        self._pool.abandon()

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """In order, and no further ahead than keeps the lanes busy."""
        if self.count == 1:
            yield from map(work, items)
            return
        started: deque[Future[R]] = deque()
        for item in items:
            started.append(self._pool.submit(self._cores.run, work, item))
            while started and (len(started) > self.count or started[0].done()):
                yield started.popleft().result()
        while started:
            yield started.popleft().result()

    def run(self, work: Callable[[T], R], item: T) -> R:
        (result,) = self.map(work, [item])
        return result


@contextmanager
def relay(work: Callable[[T], R], items: Sequence[T], count: int) -> Iterator[deque[Future[R]]]:
    """Up to `count` recordings at once, so that no core rests while one of them ends.

    Each begins when the one before has handed all of its windows to its lanes.
    """

    def leg(item: T, before: threading.Event, own: threading.Event) -> R:
        before.wait()
        _here.baton = own
        try:
            stop_if_abandoned()
            return work(item)
        finally:
            own.set()

    batons, pool = [threading.Event() for _ in range(len(items) + 1)], _Pool(count)
    batons[0].set()
    try:
        legs = zip(items, pairwise(batons), strict=True)
        yield deque(pool.submit(leg, item, *pair) for item, pair in legs)
    finally:
        pool.abandon()


def threads_here(threads: int) -> int:
    """How many of the `threads` that it was given a session may use now."""
    return 1 if _here.abandoned else threads


def stop_if_abandoned() -> None:
    """End a lane's work early if nobody waits for it any more."""
    if any(event.is_set() for event in _here.abandoned):
        raise CancelledError


class _Pool(ThreadPoolExecutor):
    def __init__(self, count: int) -> None:
        self._abandoned = threading.Event()
        events = (*_here.abandoned, self._abandoned)
        super().__init__(count, "auricle-lane", setattr, (_here, "abandoned", events))

    def abandon(self) -> None:
        self._abandoned.set()
        self.shutdown(cancel_futures=True)


def _passing_baton(items: Iterator[T]) -> Iterator[T]:
    yield from items
    if _here.baton:
        _here.baton.set()
