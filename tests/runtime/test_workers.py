import threading
from concurrent.futures import CancelledError
from itertools import count, islice

import pytest

from auricle.runtime.workers import Job, WorkerPool, overlapping_jobs


def through(pool, job, work, items):
    with pool.running(job, iter(items)) as items:
        return list(pool.map(job, work, items))


def until_cancelled(job, started):
    started.set()
    assert job.cancelled.wait(60)
    job.raise_if_cancelled()


def test_workers_run_at_once_each_on_one_thread_and_keep_the_order():
    meeting, job = threading.Barrier(2, timeout=60), Job(2)

    def work(item):
        meeting.wait()
        return item, job.threads

    assert through(WorkerPool(2), job, work, range(6)) == [(item, 1) for item in range(6)]
    assert not job.cancelled.is_set()


def test_an_endless_input_is_read_only_a_little_ahead():
    numbers, pool, job = count(), WorkerPool(2), Job(2)
    with pool.running(job, numbers) as items:
        assert list(islice(pool.map(job, str, items), 3)) == ["0", "1", "2"]
    assert next(numbers) <= 6


@pytest.mark.parametrize(
    ("items", "size", "threads"), [(1, 2, 2), (2, 2, 1), (9, 4, 4), (10, 4, 1)]
)
def test_a_short_job_keeps_all_threads_for_each_operator(items, size, threads):
    job = Job(size)
    found = through(WorkerPool(size), job, lambda x: (x, threading.current_thread()), range(items))
    assert ([item for item, _ in found], job.threads) == (list(range(items)), threads)
    assert (found[0][1] is threading.current_thread()) == (threads == size)


def test_a_short_job_goes_to_the_workers_while_they_have_other_work():
    pool, beside, alone = WorkerPool(2), Job(2), Job(2)
    with pool.running(Job(2), iter(range(5))):
        through(pool, beside, str, [0])
    through(pool, alone, str, [0])
    assert (beside.threads, alone.threads) == (1, 2)


def test_a_failure_arrives_and_stops_the_other_worker():
    started, stopped, job = threading.Event(), [], Job(2)

    def work(item):
        if item == 0:
            started.wait(60)
            raise KeyboardInterrupt
        with pytest.raises(CancelledError):
            until_cancelled(job, started)
        stopped.append(item)

    with pytest.raises(KeyboardInterrupt):
        through(WorkerPool(2), job, work, range(2))
    assert stopped == [1]


def test_jobs_overlap_within_the_cores_and_survive_a_failure():
    pool, running, most, read = WorkerPool(2), set(), [], []
    meeting = threading.Barrier(2, timeout=60)

    def windows(name):
        for number in range(3):
            read.append(name)
            yield name, number

    def piece(item):
        running.add(item)
        most.append(len(running))
        if item in {("a", 2), ("b", 0)}:
            meeting.wait()
        running.remove(item)
        return item[1]

    def recording(name, job):
        if name == "c":
            raise ValueError(name)
        return through(pool, job, piece, windows(name))

    with overlapping_jobs(recording, "abcd", 2) as results:
        assert [x.exception() is None and x.result() for x in results] == [
            [0, 1, 2], [0, 1, 2], False, [0, 1, 2],
        ]  # fmt: skip
    assert "".join(read) == "aaabbbddd"
    assert max(most) == 2


def test_leaving_cancels_the_jobs_and_begins_no_more():
    pool, started, begun = WorkerPool(2), threading.Event(), []

    def recording(name, job):
        begun.append(name)
        return through(pool, job, lambda _: until_cancelled(job, started), count())

    with overlapping_jobs(recording, "abc", 2) as results:
        started.wait(60)
    assert isinstance(results[0].exception(), CancelledError)
    assert begun == ["a"]
