import weakref
from concurrent.futures import CancelledError

import numpy as np
import onnxruntime
import pytest

from auricle import Pipeline
from auricle.errors import ModelError, OptionError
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


@pytest.mark.parametrize(("threads", "held"), [([1, 1], 1), ([2, 1, 2], 2)])
def test_a_graph_stays_open_only_for_numbers_of_threads_that_were_used(threads, held, monkeypatch):
    alive, open_ = weakref.WeakSet(), onnxruntime.InferenceSession

    def noted(*arguments, **keywords):
        alive.add(opened := open_(*arguments, **keywords))
        return opened

    monkeypatch.setattr(onnxruntime, "InferenceSession", noted)
    graph = Graph()
    graph.output("y", graph.op("Neg", graph.input("x", [1])))
    session = Session(graph.serialise(), threads=2)
    for count in threads:
        assert session.run(Job(count), x=np.ones(1, "f4")) == [-1]
    assert len(alive) == held


@pytest.fixture
def cuda(monkeypatch):
    """A build that lists CUDA, and runs on the CPU what it is given. Returns what it opened."""
    opened = []

    class Cuda(onnxruntime.InferenceSession):
        def __init__(self, graph, options, providers, **keywords):
            super().__init__(graph, options, ["CPUExecutionProvider"], **keywords)
            self.get_providers = lambda: providers
            if providers == ["CUDAExecutionProvider"]:
                opened.append(graph)

    names = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: names)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Cuda)
    return opened


@pytest.mark.parametrize("name", ["cuda", "CUDAExecutionProvider"])
def test_a_provider_runs_the_recogniser_in_float32(name, cuda, a):
    transcript = Pipeline("tiny", provider=name).transcribe(a[0], speakers="off")
    assert transcript.text.startswith("Thanks for coming in today")
    assert {path.stem for path in cuda} == {"front", "back", "step"}
    assert all(path.parent.name.endswith("-float32") for path in cuda)


def test_a_provider_that_is_absent_is_refused_before_any_model_is_opened():
    with pytest.raises(OptionError, match=r"provider tpu is not in this build .* which has .*cpu"):
        Pipeline("no such model", provider="TPU")


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_does_not_start_is_no_silent_fallback(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CANNExecutionProvider"])
    graph = Graph()
    graph.output("y", graph.op("Neg", graph.input("x", [1])))
    with pytest.raises(ModelError, match="CANNExecutionProvider did not start"):
        Session(graph.serialise(), provider="cann")
