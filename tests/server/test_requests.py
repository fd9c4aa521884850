"""What a request may and may not make the pipeline do."""

import json
import os
from typing import get_type_hints

import pytest

from auricle.options import LiveOptions, ModelOptions, TranscribeOptions, declarations
from auricle.server.responses import warnings_header
from tests.helpers import silence, write_media
from tests.server.fakes import ROUTE, UPLOAD_BYTES, fake_server

NAMING_PATHS = {"model", "speaker_model", "speaker_network", "voice_store", "voices"}


@pytest.fixture
def server(monkeypatch):
    return fake_server(monkeypatch)


@pytest.fixture
def files(tmp_path):
    return {"file": ("a.wav", write_media(tmp_path / "a.wav", silence(0.1)).read_bytes())}


def test_fields_become_options_by_our_names_and_openais(server, files):
    client, calls = server
    fields = {"languages[]": "German", "prompt": "Hi.", "keywords[]": ["etcd", "Zoë"]}
    fields |= {"emotion": "1", "denoise": "false", "speakers": "2-3", "beam_size": "5"}
    assert client.post("/v1/audio/translations", data=fields, files=files).status_code == 200
    wanted = {"language": "de", "prompt": "Hi.", "task": "translate", "speakers": "2-3"}
    wanted |= {"vocabulary": ("etcd", "Zoë")}
    wanted |= {"emotion": True, "denoise": False, "beam_size": None}
    assert {name: calls[0][name] for name in wanted} == wanted


@pytest.mark.parametrize(("format", "speakers"), [("json", "off"), ("diarized_json", "auto")])
def test_speakers_are_on_only_for_a_format_that_shows_them(server, files, format, speakers):
    client, calls = server
    client.post(ROUTE, data={"response_format": format}, files=files)
    assert calls[0]["speakers"] == speakers


@pytest.mark.parametrize(("name", "text"), [("emotion", "yes"), ("stream", "2"), ("track", "-1")])
def test_a_field_of_the_wrong_type_is_named(server, files, name, text):
    response = server[0].post(ROUTE, data={name: text}, files=files)
    assert (response.status_code, response.json()["error"]["param"]) == (400, name)


@pytest.mark.parametrize("group", [TranscribeOptions, LiveOptions, ModelOptions])
def test_no_option_that_names_a_path_is_open_to_requests(group):
    for name, hint in get_type_hints(group).items():
        option = declarations(group)[name]
        if option.path or os.PathLike.__name__ in str(hint) or name in NAMING_PATHS:
            assert not option.in_requests, name


def test_a_path_in_a_request_never_reaches_the_pipeline(server, files, tmp_path):
    client, calls = server
    fields = dict.fromkeys(NAMING_PATHS, str(tmp_path)) | {"speakers": "auto"}
    assert client.post(ROUTE, data=fields, files=files).status_code == 404
    assert client.post(ROUTE, data=fields | {"model": "base"}, files=files).status_code == 200
    del fields["model"]
    with client.websocket_connect("ws://127.0.0.1/v1/live", params=fields) as socket:
        assert socket.receive_json() == {"type": "done"}
    assert [call["speakers"] for call in calls] == ["auto", "auto"]
    assert str(tmp_path) not in repr(calls)


def test_another_host_gets_no_work_done(server, files):
    client, calls = server
    response = client.post(ROUTE, files=files, headers={"Host": "example.test"})
    assert (response.status_code, response.json()["error"]["code"]) == (403, "site_not_allowed")
    assert calls == []


@pytest.mark.parametrize("stated", [True, False], ids=["stated length", "chunked"])
@pytest.mark.parametrize(("size", "status"), [(UPLOAD_BYTES, 200), (UPLOAD_BYTES + 1, 413)])
@pytest.mark.filterwarnings("ignore:.*longer than its header")
def test_an_upload_may_be_as_large_as_the_limit(server, files, stated, size, status):
    head = b'--edge\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
    tail = b"\r\n--edge--\r\n"
    body = (head + files["file"][1]).ljust(size - len(tail), b"\0") + tail
    headers = {"Content-Type": "multipart/form-data; boundary=edge"}
    response = server[0].post(ROUTE, content=body if stated else iter([body]), headers=headers)
    assert response.status_code == status


def test_the_header_of_warnings_is_one_short_line():
    text = warnings_header(["Grüße\r\n" * 20] * 100)["X-Auricle-Warnings"]
    assert (text.isascii(), text.isprintable(), len(text) < 4000) == (True, True, True)
    *kept, last = json.loads(text)
    assert last == f"and {100 - len(kept)} more warnings"
