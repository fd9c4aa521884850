import threading
from concurrent.futures import CancelledError
from itertools import count, islice

import numpy as np
import pytest

from auricle.models import lanes
from auricle.models.graph import Graph
from auricle.models.lanes import Cores, Lanes
from auricle.models.sessions import Session


def test_lanes_work_at_once_each_on_one_thread_and_keep_the_order():
    meeting = threading.Barrier(2, timeout=60)

    def work(item):
        meeting.wait()
        return item, lanes.threads_here(8)

    with Lanes(Cores(2), 2) as pool:
        assert list(pool.map(work, range(6))) == [(item, 1) for item in range(6)]
    assert lanes.threads_here(8) == 8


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
                lanes.stop_if_abandoned()
        except CancelledError:
            stopped.append(item)

    with pytest.raises(KeyboardInterrupt), Lanes(Cores(2), 2) as pool:
        list(pool.map(work, range(2)))
    assert stopped == [1]


def test_a_small_graph_is_built_once_and_again_if_it_is_damaged(own_cache):
    built = []

    def build():
        built.append(graph := Graph())
        graph.output("y", graph.op("Neg", graph.input("x", [1])))
        return graph.serialise()

    for damaged, builds in ((False, 1), (False, 1), (True, 2)):
        if damaged:
            (own_cache / "graphs" / "minus.onnx").write_bytes(b"rubbish")
        assert Session.kept("minus", build).run(x=np.ones(1, "f4")) == [-1]
        assert len(built) == builds
