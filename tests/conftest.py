import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

from auricle import Pipeline
from auricle.errors import ModelError
from tests.helpers import speech

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def pipeline():
    """A pipeline on the real whisper-base."""
    return Pipeline("base")


@pytest.fixture(scope="session")
def auto():
    """The default pipeline, on the real Parakeet. Tests that take it are slow."""
    try:
        (default := Pipeline()).prepare()
    except ModelError as error:
        if "HTTP 403" in str(error) or "not found on the hub" in str(error):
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


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium, from the PATH."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield driver.chromium.launch(executable_path=program, args=[offline])
