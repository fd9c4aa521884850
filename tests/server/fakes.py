"""The server in this process, around a pipeline that only notes what it is asked."""

from types import SimpleNamespace

from starlette.testclient import TestClient

from auricle import Transcript
from auricle.pipeline.stream import Stream
from auricle.server import models, service
from auricle.server.access import Access
from auricle.server.app import create_app

ROUTE = "/v1/audio/transcriptions"
UPLOAD_BYTES = 50_000


class FakePipeline:
    def __init__(self, model, calls):
        self.model, self.calls = model, calls

    def stream(self, recording, on_progress, **keywords):
        def no_segments():
            yield from ()
            return Transcript()

        self.calls.append(keywords | {"model": self.model})
        return Stream(no_segments())

    def live(self, **keywords):
        self.calls.append(keywords | {"model": self.model})
        return SimpleNamespace(follow=lambda samples: [], warnings=[])


def fake_server(monkeypatch, access=None, log="none", **served):
    """A client of a keyless server, and the keywords of each call that reaches its pipeline."""
    calls = []
    monkeypatch.setattr(models, "Pipeline", lambda model: FakePipeline(model, calls))
    monkeypatch.setattr(service, "Denoiser", lambda: None)
    limits = service.Limits(UPLOAD_BYTES, seconds=60, queue=1, live=1, workers=1)
    served = models.ServedModels({"model": "base"}, **served)
    made = service.Service(served, limits, access or Access(None))
    made.loaded.set()
    return TestClient(create_app(made, log), "http://127.0.0.1"), calls
