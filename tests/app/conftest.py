import pytest

from tests.app.driving import App


@pytest.fixture
def app(tmp_path):
    yield (running := App(tmp_path / "library").start())
    running.kill()
