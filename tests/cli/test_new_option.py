"""One declaration in `auricle.options` is all that a new option takes, in every shell."""

from typing import Annotated
from unittest.mock import Mock

import pytest
import typer
from typer.testing import CliRunner

from auricle import Transcript
from auricle.batch.items import find_items
from auricle.cli.options import with_declared_flags
from auricle.cli.transcribe import transcribe
from auricle.errors import FormatError, OptionError
from auricle.options import LiveOptions, Option, TranscribeOptions, declarations
from tests.helpers import silence, write_media
from tests.server.fakes import ROUTE, fake_server


@pytest.fixture(autouse=True)
def declared(monkeypatch):
    """Adds a number and a switch, as two more lines in a group would."""
    best_of = Option(1, "Samples.", "N", most=5, in_requests=True, columns=("best_of",))
    verbatim = Option(False, "Keep fillers.", in_requests=True, columns=("verbatim",))
    for group in (TranscribeOptions, LiveOptions):  # Both inherit the options for words.
        monkeypatch.setitem(group.__annotations__, "best_of", Annotated[int, best_of])
        monkeypatch.setitem(group.__annotations__, "verbatim", Annotated[bool, verbatim])
    declarations.cache_clear()
    yield
    declarations.cache_clear()


def new(keywords):
    return keywords["best_of"], keywords["verbatim"]


def test_it_is_a_flag(monkeypatch):
    pipeline = Mock(**{"transcribe.return_value": Transcript()})
    monkeypatch.setattr("auricle.pipeline.pipeline.Pipeline", lambda **_: pipeline)
    (app := typer.Typer()).command()(with_declared_flags(transcribe))

    def run(*arguments):
        return CliRunner().invoke(app, ["a.wav", *arguments], catch_exceptions=False).stdout

    assert "Keep fillers." in run("--help")
    run()
    run("--best-of", "3", "--verbatim")
    assert [new(x.kwargs) for x in pipeline.transcribe.call_args_list] == [(1, False), (3, True)]
    with pytest.raises(OptionError, match="best of must be a whole number from 1 to 5"):
        run("--best-of", "6")


def test_it_is_a_form_field_and_in_a_live_query(monkeypatch, tmp_path):
    client, calls = fake_server(monkeypatch)
    files = {"file": ("a.wav", write_media(tmp_path / "a.wav", silence(0.1)).read_bytes())}
    fields = {"best_of": "3", "verbatim": "true"}
    client.post(ROUTE, files=files)
    client.post(ROUTE, data=fields, files=files)
    with client.websocket_connect("ws://127.0.0.1/v1/live", params=fields) as socket:
        socket.receive_json()
    assert list(map(new, calls)) == [(1, False), (3, True), (3, True)]
    assert client.post(ROUTE, data={"best_of": "6"}, files=files).status_code == 400


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("m.csv", "path,best_of,verbatim\na.wav,3.0,TRUE"),
        ("m.jsonl", '{"path": "a.wav", "best_of": 3, "verbatim": true}'),
    ],
)
def test_it_is_a_manifests_column(tmp_path, name, text):
    (manifest := tmp_path / name).write_text(text)
    assert new(find_items(manifest)[0].keywords) == (3, True)
    manifest.write_text(text.replace("3", "6"))
    with pytest.raises(FormatError, match="best of must be"):
        find_items(manifest)
