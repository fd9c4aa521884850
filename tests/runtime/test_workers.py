import threading
from concurrent.futures import CancelledError
from itertools import count, islice

import numpy as np
import pytest

from auricle.runtime import workers
from auricle.runtime.graph import Graph
from auricle.runtime.sessions import Session
from auricle.runtime.workers import Cores, Lanes


def test_lanes_work_at_once_each_on_one_thread_and_keep_the_order():
    meeting = threading.Barrier(2, timeout=60)

    def work(item):
        meeting.wait()
        return item, workers.threads_here(8)

    with Lanes(Cores(2), 2) as pool:
        assert list(pool.map(work, range(6))) == [(item, 1) for item in range(6)]
    assert workers.threads_here(8) == 8


def test_an_endless_input_is_read_only_a_little_ahead():
    numbers = count()
    with Lanes(Cores(2), 2) as pool:
        assert list(islice(pool.map(str, numbers), 3)) == ["0", "1", "2"]
    assert next(numbers) <= 6


@pytest.mark.parametrize(
    ("items", "threads", "wanted"), [(1, 2, 1), (2, 2, 2), (9, 4, 1), (10, 4, 4)]
)
def test_few_items_get_one_lane(items, threads, wanted):
    pool, again = Lanes.for_items(iter(range(items)), Cores(threads))
    assert (pool.count, list(again)) == (wanted, list(range(items)))


def test_a_failure_arrives_and_stops_the_other_lane():
    started, stopped = threading.Event(), []

    def work(item):
        if item == 0:
            started.wait(60)
            raise KeyboardInterrupt
        started.set()
        try:
            while True:
                workers.stop_if_abandoned()
        except CancelledError:
            stopped.append(item)

    with pytest.raises(KeyboardInterrupt), Lanes(Cores(2), 2) as pool:
        list(pool.map(work, range(2)))
    assert stopped == [1]


@pytest.mark.filterwarnings("ignore:.*is damaged")
def test_a_small_graph_is_built_once_and_again_if_it_is_damaged(own_cache):
    built = []

    def build():
        built.append(graph := Graph())
        graph.output("y", graph.op("Neg", graph.input("x", [1])))
        return graph.serialise()

    for damaged, builds in ((False, 1), (False, 1), (True, 2)):
        if damaged:
            (path,) = own_cache.rglob("minus.onnx")
            path.write_bytes(path.read_bytes().replace(b"Neg", b"Abs"))  # It still opens.
        assert Session.kept("minus", build).run(x=np.ones(1, "f4")) == [-1]
        assert len(built) == builds


def test_few_items_get_every_lane_while_the_cores_have_other_work():
    cores = Cores(2)
    with Lanes(cores, 2):
        assert Lanes.for_items(iter([0]), cores)[0].count == 2
    assert Lanes.for_items(iter([0]), cores)[0].count == 1


def through_lanes(work, items, cores):
    pool, items = Lanes.for_items(iter(items), cores)
    with pool:
        return list(pool.map(work, items))


def test_a_relay_overlaps_recordings_within_the_cores_and_survives_a_failure():
    cores, running, most, read = Cores(2), set(), [], []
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

    def recording(name):
        if name == "c":
            raise ValueError(name)
        return through_lanes(piece, windows(name), cores)

    with workers.relay(recording, "abcd", 2) as results:
        assert [x.exception() is None and x.result() for x in results] == [
            [0, 1, 2], [0, 1, 2], False, [0, 1, 2],
        ]  # fmt: skip
    assert "".join(read) == "aaabbbddd"
    assert max(most) == 2


def test_leaving_a_relay_stops_its_lanes_and_begins_no_more():
    cores, started, begun = Cores(2), threading.Event(), []

    def endless(_):
        started.set()
        while True:
            workers.stop_if_abandoned()

    def recording(name):
        begun.append(name)
        return through_lanes(endless, count(), cores)

    with workers.relay(recording, "abc", 2) as results:
        started.wait(60)
    assert isinstance(results[0].exception(), CancelledError)
    assert begun == ["a"]
    assert not cores.users
