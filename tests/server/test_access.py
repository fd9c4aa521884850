import socket

import pytest
from starlette.requests import HTTPConnection

from auricle.errors import AuricleError, OptionError
from auricle.server.access import Access
from auricle.server.errors import RequestError
from auricle.server.serving import bind

PROXIED = {"hosts": ["Speech.example.test"]}


def status(host, origin=None, **settings):
    given = {b"host": host, b"origin": origin}
    headers = [(name, value.encode()) for name, value in given.items() if value is not None]
    try:
        Access(None, **settings).check(HTTPConnection({"type": "http", "headers": headers}))
    except RequestError as error:
        return error.status
    return 200


@pytest.mark.parametrize("host", ["127.0.0.1:8000", "LOCALHOST", "[::1]:80", "a.localhost:1"])
def test_this_machines_own_names_and_pages_are_served(host):
    assert status(host) == status(host, f"http://{host}") == 200


@pytest.mark.parametrize(
    "host",
    ["example.test", "localhost.example.test", "127.0.0.1.example.test", "x@localhost", "[", ""],
)
@pytest.mark.parametrize("settings", [{}, PROXIED, {"keyless": True}])
def test_another_sites_name_is_refused(host, settings):
    assert status(host, **settings) == status(host, f"http://{host}", **settings) == 403


@pytest.mark.parametrize("origin", ["http://example.test", "null", "http://localhost:3000", ""])
def test_another_sites_page_is_refused(origin):
    assert status("localhost:8000", origin) == status("localhost:8000", origin, **PROXIED) == 403


def test_an_operator_can_allow_names_and_addresses():
    for host in ("speech.example.test", "127.0.0.1:8000"):  # A proxy may pass on either.
        assert status(host, "https://speech.example.test", **PROXIED) == 200
    assert (status("192.0.2.1:8000"), status("192.0.2.1:8000", keyless=True)) == (403, 200)
    with pytest.raises(OptionError, match="takes a name"):
        Access(None, ["*"])


@pytest.mark.parametrize("host", ["0.0.0.0", "", "0", "192.0.2.1"])
def test_beyond_loopback_it_starts_only_with_a_key_or_consent(host, monkeypatch):
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: "listening")
    with pytest.raises(OptionError, match="--api-key"):
        bind(host, 0, Access(None, **PROXIED))
    assert bind(host, 0, Access("key")) == bind(host, 0, Access(None, keyless=True))


def test_a_taken_port_is_named():
    with bind("localhost", 0, Access(None)) as taken, pytest.raises(AuricleError, match="in use"):
        bind(*taken.getsockname(), Access(None))
