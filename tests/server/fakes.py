"""The server in this process, around a pipeline that only notes what it is asked."""

from types import SimpleNamespace

from starlette.testclient import TestClient

from auricle import Transcript
from auricle.pipeline.stream import Stream
from auricle.server import service
from auricle.server.access import Access
from auricle.server.app import create_app

ROUTE = "/v1/audio/transcriptions"
UPLOAD_BYTES = 50_000


class FakePipeline:
    def __init__(self):
        self.calls = []

    def prepare(self, **_):
        pass

    def stream(self, recording, on_progress, **keywords):
        def no_segments():
            yield from ()
            return Transcript()

        self.calls.append(keywords)
        return Stream(no_segments())

    def live(self, **keywords):
        self.calls.append(keywords)
        return SimpleNamespace(follow=lambda samples: [], warnings=[])


def fake_server(monkeypatch):
    """A client of a keyless server, and the keywords of each call that reaches its pipeline."""
    pipeline = FakePipeline()
    monkeypatch.setattr(service, "Pipeline", lambda **_: pipeline)
    monkeypatch.setattr(service, "Denoiser", lambda: None)
    limits = service.Limits(UPLOAD_BYTES, seconds=60, queue=1, live=1, workers=1)
    app = create_app(service.Service({"model": "base"}, limits, Access(None)))
    return TestClient(app, "http://127.0.0.1"), pipeline.calls
