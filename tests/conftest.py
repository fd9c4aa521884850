import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from auricle import Pipeline
from auricle.diarization import segmentation
from auricle.errors import ModelError
from tests.app.browsers import launched
from tests.helpers import speech

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def is_refusal(error):
    return "HTTP 403" in str(error) or "not found on the hub" in str(error)


@cache
def segmentation_refusal():
    """What the hub said, if it refuses the segmentation model."""
    try:
        segmentation.segmentation_graph()
    except ModelError as error:
        return str(error) if is_refusal(error) else None


def pytest_sessionstart():
    segmentation_refusal()  # Before any test has pointed the library elsewhere.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Skip a test that failed for want of the real segmentation model, if the hub refuses it."""
    report = yield
    if report.failed and (refusal := segmentation_refusal()):
        said = report.longreprtext + report.capstdout + report.capstderr
        if segmentation.REPOSITORY in said:
            report.outcome, report.longrepr = "skipped", (str(item.path), 0, refusal)
    return report


@pytest.fixture(scope="session")
def pipeline():
    """A pipeline on the real whisper-base and the real segmentation model."""
    return Pipeline("base")


@pytest.fixture(scope="session")
def auto():
    """The default pipeline, on the real Parakeet. Tests that take it are slow."""
    try:
        (default := Pipeline()).prepare()
    except ModelError as error:
        if is_refusal(error):
            pytest.skip(f"the hub refuses Parakeet: {error}")
        raise
    return default


@pytest.fixture(params=["pipeline", pytest.param("auto", marks=pytest.mark.slow)])
def either(request):
    """A pipeline of each family in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def a():
    """About 10 s of one voice, and its text."""
    return speech(0, 2, 4)


@pytest.fixture(scope="session")
def b():
    """About 10 s of another."""
    return speech(3, 5)


@pytest.fixture(scope="session")
def data():
    if not (folder := os.environ.get("AURICLE_DATA")) or not Path(folder).is_dir():
        pytest.skip("AURICLE_DATA does not name the folder of test recordings")
    return Path(folder)


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AURICLE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request):
    """Each headless browser in turn, from the PATH."""
    with launched(request.param) as running:
        if running is None:
            pytest.skip(f"{request.param} is not installed")
        yield running
