from concurrent.futures import CancelledError

import numpy as np
import pytest

from auricle.runtime.graph import Graph
from auricle.runtime.sessions import Session
from auricle.runtime.workers import Job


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


def test_a_cancelled_job_runs_no_graph():
    graph, job = Graph(), Job(2)
    graph.output("y", graph.op("Neg", graph.input("x", [1])))
    session = Session(graph.serialise())
    assert session.run(job, x=np.ones(1, "f4")) == [-1]
    job.cancelled.set()
    with pytest.raises(CancelledError):
        session.run(job, x=np.ones(1, "f4"))
