"""What the hub and the two caches can do wrong is mended, or named."""

import os
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.running.checks import FROM_THE_HUB
from tests.running.hub import serving

pytestmark = pytest.mark.slow


@contextmanager
def failing_hub(status, code=None):
    """A hub or a proxy on loopback that has one answer to everything."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            self.send_response(status)
            self.send_header("Content-Length", "0")
            if code:
                self.send_header("X-Error-Code", code)
            self.end_headers()

        do_GET = do_HEAD = do_CONNECT = answer  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def at(address):
    """The library has read HF_ENDPOINT before a run begins."""
    return f"""
from huggingface_hub import constants as c
c.HUGGINGFACE_CO_URL_TEMPLATE = c.HUGGINGFACE_CO_URL_TEMPLATE.replace(c.ENDPOINT, {address!r})
c.ENDPOINT = {address!r}"""


def failure(outcome):
    assert (outcome.status, len(outcome.messages)) == (1, 1), outcome.messages
    return outcome.messages[0]


@pytest.fixture(scope="module")
def command(clip):
    return ["transcribe", clip, *FROM_THE_HUB, "-o", "out", "-f", "txt"]


@pytest.fixture(scope="module")
def used_once(run, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("used")
    assert run(folder, *command).status == 0
    shutil.rmtree(folder / "out")
    return folder


@pytest.fixture
def used(used_once, tmp_path):
    return shutil.copytree(used_once, tmp_path / "used", symlinks=True)


def downloaded(folder, name):
    (path,) = folder.glob(f"hf/**/snapshots/*/{name}")
    return path


def zero_the_middle(path):
    content, status = bytearray(path.read_bytes()), path.stat()
    content[len(content) // 3 : len(content) // 3 * 2] = bytes(len(content) // 3)
    path.write_bytes(content)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (403, "GatedRepo", "gated"),
        (401, None, "check the name"),
        (404, "RepoNotFound", "check the name"),
        (403, None, "refused access"),
        (503, None, "HTTP 503"),
    ],
)
def test_an_http_error_is_named(run, command, tmp_path, status, code, cause):
    with failing_hub(status, code) as address:
        assert cause in failure(run(tmp_path, *command, before=at(address)))


def test_a_proxy_that_refuses_is_named(run, command, tmp_path):
    with failing_hub(407) as proxy:
        hub = at(proxy.replace("http:", "https:"))
        assert "proxy refused" in failure(
            run(tmp_path, *command, before=hub, env={"HTTPS_PROXY": proxy})
        )


def test_no_network_is_named(run, command, tmp_path):
    assert "network did not reach" in failure(run(tmp_path, *command, offline=True))


def test_weights_in_another_format_are_named(run, command, small_whisper, tmp_path):
    folder = shutil.copytree(small_whisper, tmp_path / "repository")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with serving(folder) as address:
        line = failure(run(tmp_path, *command, before=at(address)))
    assert "no safetensors weights, only pytorch_model.bin" in line


def test_a_missing_generation_config_is_fetched_or_named(run, command, used):
    downloaded(used, "generation_config.json").unlink()
    assert "lacks its generation_config.json" in failure(run(used, *command, offline=True))
    assert run(used, *command).messages == []
    assert downloaded(used, "generation_config.json").exists()


def test_a_model_without_a_generation_config_warns(run, command, small_whisper, tmp_path):
    folder = shutil.copytree(small_whisper, tmp_path / "repository")
    (folder / "generation_config.json").unlink()
    with serving(folder) as address:
        assert run(tmp_path, *command, before=at(address)).status == 0
    again = run(tmp_path, *command, offline=True)
    assert (again.status, again.connections) == (0, [])
    assert "no generation_config.json" in again.messages[0]


@pytest.mark.parametrize("name", ["step.data", "activity*.onnx"])
def test_a_damaged_graph_is_built_again_offline(run, command, used, name):
    zero_the_middle(next(used.glob(f"cache/*/{name}")))
    outcome = run(used, *command, offline=True)
    assert (outcome.status, outcome.connections) == (0, [])
    assert ["damaged" in message for message in outcome.messages] == [True]
    assert "Hello." in (used / "out" / "a.txt").read_text()


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json"])
def test_a_damaged_download_is_never_converted(run, command, used, small_whisper, name):
    shutil.rmtree(next(used.glob("cache/whisper-*int8")))
    zero_the_middle(downloaded(used, name))
    assert f"{name} is damaged" in failure(run(used, *command, offline=True))
    assert not list(used.glob("cache/whisper-*int8"))
    assert "downloaded again" in run(used, *command).messages[0]
    assert downloaded(used, name).read_bytes() == (small_whisper / name).read_bytes()
    assert "Hello." in (used / "out" / "a.txt").read_text()


def test_an_edited_setting_stays(run, command, used):
    downloaded(used, "generation_config.json").write_text(edit := '{"is_multilingual": true }')
    assert run(used, *command).messages == []
    assert downloaded(used, "generation_config.json").read_text() == edit
