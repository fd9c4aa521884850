"""What an operator sets and watches: models, origins, the environment, the log and the probes."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2 as httpx
import pytest

from auricle.errors import OptionError
from auricle.server import models
from auricle.server.access import Access
from tests.helpers import EXAMPLE, silence, write_media
from tests.server.fakes import ROUTE, FakePipeline, fake_server
from tests.server.running import serving, until

SITE = "https://app.example.test"


@pytest.fixture
def files(tmp_path):
    return {"file": ("Anna.wav", write_media(tmp_path / "a.wav", silence(0.1)).read_bytes())}


def test_a_request_chooses_among_the_operators_models(monkeypatch, files, tmp_path):
    aliases = ["whisper-1=tiny", f"ours={tmp_path}"]
    client, calls = fake_server(monkeypatch, others=["small"], aliases=aliases)
    for name in ("", "small", "whisper-1", "gpt-4o-transcribe-2025-01-01", "ours"):
        assert client.post(ROUTE, data={"model": name}, files=files).status_code == 200
    assert [call["model"] for call in calls] == ["base", "small", "tiny", "base", str(tmp_path)]
    refused = client.post(ROUTE, data={"model": "turbo"}, files=files)
    assert refused.status_code == 404
    assert str(tmp_path) not in refused.text + client.get("/v1/models").text


@pytest.mark.parametrize("aliases", [["tiny"], ["=tiny"], ["a=tiny", "a=small"], ["base=tiny"]])
def test_an_unclear_alias_is_refused(aliases):
    with pytest.raises(OptionError, match=r"NAME=MODEL|would name both"):
        models.ServedModels({"model": "base"}, aliases=aliases)


def test_languages_are_checked_and_whisper_1_ignores_a_stream_it_cannot_give(monkeypatch, files):
    client, calls = fake_server(monkeypatch)

    def status(**fields):
        return client.post(ROUTE, data=fields, files=files).status_code

    assert (status(languages=["de", "en"]), calls[0]["language"]) == (200, "de,en")
    assert status(languages=["de", "xx"], language="de") == 400
    assert status(languages=["de", "fr"], language="en") == 400
    assert status(model="whisper-1", response_format="srt", stream="true") == 200


@pytest.mark.parametrize("key", [None, "secret"])
def test_only_the_allowed_origins_pages_can_read_answers(monkeypatch, key):
    def allowed(origin, *origins):
        client, _ = fake_server(monkeypatch, Access(key, origins=origins))
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        asking["Access-Control-Request-Headers"] = "authorization,x-stainless-os"
        sent = {"Origin": origin, "Authorization": "Bearer secret"}
        answers = client.options(ROUTE, headers=asking), client.get("/v1/models", headers=sent)
        return {
            x.is_success and x.headers.get("Access-Control-Allow-Origin") == origin for x in answers
        }

    assert allowed(SITE) == allowed(f"{SITE}:8443", SITE) == {False}
    assert allowed(SITE, f"{SITE.upper()}:443/") == {True}


@pytest.mark.parametrize("origin", ["*", "example.test", f"{SITE}/page", "null"])
def test_what_is_no_safe_origin_is_refused(origin):
    with pytest.raises(OptionError, match="--allow-origin"):
        Access(None, origins=[origin])


def test_a_fault_is_logged_with_its_place_and_without_its_words(monkeypatch, files, capsys):
    monkeypatch.setattr(FakePipeline, "stream", lambda *_, **__: {}["Anna"])
    answer = fake_server(monkeypatch, log="json")[0].post(ROUTE, files=files)
    line = json.loads(log := capsys.readouterr().err)
    assert (line["id"], line["status"]) == (answer.headers["X-Request-Id"], 500)
    assert line["cause"].startswith("KeyError at test_operating.py:")
    assert "Anna" not in log + answer.text


def test_it_is_alive_while_the_models_load_and_requests_wait_for_them(monkeypatch, files):
    client, calls = fake_server(monkeypatch)
    (loaded := client.app.state.service.loaded).clear()
    monkeypatch.setattr(loaded, "wait", lambda: asyncio.to_thread(done.wait))
    done = threading.Event()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(lambda: client.post(ROUTE, files=files))
        until(lambda: "auricle_requests_held 1" in client.get("/metrics").text)
        assert [client.get(x).status_code for x in ("/health", "/ready")] == [200, 503]
        assert not calls
        loaded.set()
        done.set()
        assert answer.result().status_code == client.get("/ready").status_code == 200


@pytest.mark.slow
def test_the_environment_sets_it_up_and_the_log_keeps_no_secret(tmp_path):
    (key := tmp_path / "key").write_text("\ufeffsecret\r\n", "utf-8")
    settings = {"AURICLE_SERVE_LOG": "json", "AURICLE_SERVE_ALIAS": "a=base whisper-1=tiny"}
    with serving(tmp_path, AURICLE_API_KEY_FILE=str(key), **settings) as server:
        file = ("Anna.flac", EXAMPLE.read_bytes()[:200_000])
        answer = server.client.audio.transcriptions.create(file=file, model="whisper-1")
        assert ("Thanks" in answer.text, bool(answer.warnings)) == (True, True)
        assert httpx.get(f"{server.url}/v1/models/Anna?api_key=secret").status_code == 401
        assert httpx.get(f"{server.url}/ready").status_code == 200
    log = server.log()[server.log().index('{"message"') :]
    _, first, *others = map(json.loads, log.splitlines())
    assert (first["id"], first["model"], len(others)) == (answer._request_id, "whisper-1", 2)
    assert not any(word in log for word in ("secret", "Anna", "Thanks"))


@pytest.mark.slow
def test_a_model_that_cannot_be_opened_ends_it_with_one_line(tmp_path):
    command = [sys.executable, "-m", "auricle", "serve", "--port", "0", "--model", tmp_path]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (ended.returncode, len(ended.stderr.splitlines())) == (1, 1)
    assert "config.json" in ended.stderr
