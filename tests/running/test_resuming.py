"""A long recording that is interrupted goes on from its finished windows."""

import numpy as np
import pytest

from auricle import Pipeline
from auricle.audio.recording import read_audio
from auricle.pipeline import pipeline
from auricle.pipeline.stages import Stages
from tests.helpers import EXAMPLE, write_media

KEYWORDS = {"emotion": True, "language": "en"}
pytestmark = pytest.mark.slow


@pytest.fixture
def interrupted(tmp_path, monkeypatch):
    """Three windows, of which two are done. Also gives a list that grows with each one encoded."""
    monkeypatch.setattr(pipeline, "SHORTEST_SECONDS", 0)
    monkeypatch.setattr("auricle.pipeline.resume_folders.cache_root", lambda: tmp_path)
    path = write_media(tmp_path / "a.wav", np.tile(read_audio(EXAMPLE), 3)[: 70 * 16_000])
    model, reports = Pipeline("base", threads=2, batch_size=1, resume=True), []

    def interrupt(*report):
        reports.append(report)
        if len(reports) == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.transcribe(path, on_progress=interrupt, **KEYWORDS)
    encoded, encode = [], Stages.encode
    monkeypatch.setattr(Stages, "encode", lambda *given: encoded.append(1) or encode(*given))
    return model, path, encoded


def test_a_rerun_does_only_the_rest_and_equals_an_unbroken_run_on_one_thread(interrupted):
    model, path, encoded = interrupted
    resumed = model.transcribe(path, **KEYWORDS)
    assert len(encoded) == 1
    assert not list(path.parent.glob("unfinished/*"))
    assert resumed == Pipeline("base", threads=1, batch_size=1).transcribe(path, **KEYWORDS)
    assert len(encoded) == 4
    assert len(resumed.speakers) == 2
