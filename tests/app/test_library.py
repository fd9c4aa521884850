"""The app's server, in this process and without models."""

import io
import json
import sqlite3
import time
import zipfile
from dataclasses import replace

import pytest
from starlette.testclient import TestClient

from auricle import Transcript, editing, formats
from auricle.app import database
from auricle.app.guard import Key
from auricle.app.library import Library
from auricle.app.queue import Queue
from auricle.app.serving import create_app
from auricle.app.transcripts import Transcripts
from auricle.app.workspace import Workspace
from auricle.errors import FormatError
from auricle.server.access import Access
from tests.editing.made_up import talk
from tests.helpers import music, write_media

CHAT = talk("Ann> Um, I met Quirke at the Café.", "Bo> 我们今天学习历史", "Ann> Fine.")


def client_of(library, key=None):
    workspace = Workspace(
        library, Transcripts(library.database), Queue(library, 1), key and Key(key), print
    )
    return TestClient(create_app(workspace, Access(key)), "http://127.0.0.1:8765/api/")


@pytest.fixture
def library(tmp_path):
    (tmp_path / "library").mkdir()
    return Library(tmp_path / "library")


@pytest.fixture
def api(library):
    return client_of(library)


def add(api, name, content):
    return api.post("recordings", params={"name": name}, content=content)


@pytest.fixture
def path(api):
    return f"recordings/{add(api, 'Quirke.json', CHAT.to_json()).json()['id']}"


def stored(api, path):
    return Transcript.from_json(api.get(f"{path}/transcript").content)


def change(api, path, text, revision, base=None):
    segment = {"start": 5.0, "end": 5.2, "text": text, "speaker": "Bo"}
    base = base or api.get(path).json()["revision"]
    body = {"base": base, "revision": revision, "start": 1, "count": 1, "segments": [segment] * 2}
    return api.post(f"{path}/changes", json=body)


def test_a_change_is_applied_once_and_never_over_another(api, path):
    base = api.get(path).json()["revision"]
    assert stored(api, path) == CHAT
    assert [change(api, path, "Mine.", "a", base).status_code for _ in range(2)] == [200, 200]
    assert change(api, path, "Theirs.", "b", base).status_code == 409
    assert change(api, path, None, "c").status_code == 400
    assert [x.text for x in stored(api, path).segments[1:]] == ["Mine.", "Mine.", "Fine."]


def test_the_first_version_can_be_restored_and_nothing_is_lost_by_that(api, path):
    change(api, path, "Mine.", "a")
    edited = stored(api, path)
    for place, expected in ((0, CHAT), (1, edited), (0, CHAT)):
        version = api.get(f"{path}/versions").json()[place]["id"]
        api.post(f"{path}/versions/{version}/restore").raise_for_status()
        assert stored(api, path) == expected


def test_search_ignores_case_and_accents_and_follows_edits_and_the_bin(api, path):
    def found(query):
        return [hit["start"] for hit in api.post("search", json={"query": query}).json()]

    assert (found("CAFE quir"), found("今天"), found("cafe fine"), found('% " *')) == (
        [1],
        [4.5],
        [],
        [],
    )
    change(api, path, "Another café.", "a")
    assert found("café") == [1, 5, 5]
    api.post(f"{path}/bin")
    assert found("café") == []
    api.post(f"{path}/put-back")
    assert found("café") == [1, 5, 5]


def test_deleting_can_be_undone_for_a_while_and_then_leaves_no_trace(api, path, library, tmp_path):
    sound = write_media(tmp_path / "a.wav", music(9)).read_bytes()
    api.post(f"{path}/recording", params={"name": "a.wav"}, content=sound).raise_for_status()
    change(api, path, "Quirke again.", "a")
    assert api.delete(path).status_code == 400
    api.post(f"{path}/bin")
    library.empty_old_bin()
    assert api.get(path).status_code == 200
    library.update(path.rpartition("/")[2], deleted=time.time() - 31 * 24 * 3600)
    library.empty_old_bin()
    assert api.get(path).status_code == 404
    (left,) = (file for file in library.folder.rglob("*") if file.is_file())
    assert b"quirke" not in left.read_bytes().lower()


@pytest.mark.parametrize("format", formats.FORMATS)
def test_an_export_is_what_the_command_writes(api, path, format, library):
    options = {"format": format, "clean": True, "redact": "quirke = P1", "max_line_width": 20}
    response = api.post(f"{path}/export", json=options)
    expected = editing.redact(editing.clean(CHAT), {"quirke": "P1"})
    assert response.content == formats.encode(expected, format, "redacted", max_line_width=20)
    assert json.loads(response.headers["x-name"]) == f"redacted.{format}"
    assert "replaced by 'P1'" in api.post(f"{path}/preview", json=options).json()["notes"][0]
    assert not list(library.files.iterdir())


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.wav", b"", "a.wav: the file is empty"),
        ("../../a.mp3", b"some text", "../../a.mp3: not audio or video"),
        ("a.json", b"{", "a.json: not valid JSON"),
        ("a.srt", b"1\n00:00:01,000 --> soon\nHi", "a.srt: line 2"),
    ],
)
def test_a_bad_file_gets_its_cause_and_leaves_nothing(api, library, name, content, cause):
    response = add(api, name, content)
    assert (response.status_code, cause in response.json()["message"]) == (400, True)
    assert (api.get("recordings").json(), list(library.files.iterdir())) == ([], [])


def test_a_full_disk_is_named_and_the_text_stays(api, path, monkeypatch):
    connect = database.Database._connect

    def limited(self):
        (connection := connect(self)).execute("PRAGMA max_page_count = 1")
        return connection

    monkeypatch.setattr(database.Database, "_connect", limited)
    response = change(api, path, "long " * 9999, "a")
    assert (response.status_code, "disk is full" in response.json()["message"]) == (507, True)
    assert stored(api, path) == CHAT


def test_settings_are_checked_and_remembered(api, library):
    assert "unknown language" in api.put("settings", json={"language": "xx"}).json()["message"]
    assert api.put("settings", json={"model": "/etc"}).status_code == 400
    api.put("settings", json={"language": "de", "vocabulary": "Zoë"}).raise_for_status()
    found = client_of(Library(library.folder)).get("settings").json()["settings"]
    assert (found["language"], found["vocabulary"], found["speakers"]) == ("de", "Zoë", "auto")


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example:8765"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:9999"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_another_site_can_neither_read_nor_change_the_library(api, path, headers):
    assert api.get(f"{path}/transcript", headers=headers).status_code == 403
    assert api.post(f"{path}/bin", headers=headers).status_code == 403
    assert api.get(path, headers={"Origin": "http://127.0.0.1:8765"}).json()["deleted"] is None


def test_with_a_key_the_library_needs_it(library):
    api = client_of(library, "secret")
    assert api.get("http://127.0.0.1:8765/").status_code == 200
    assert api.post("sign-in", json={"key": "wrong"}).status_code == 401
    assert api.get("recordings").status_code == 401
    api.post("sign-in", json={"key": "secret"})
    assert api.get("recordings").status_code == 200
    assert api.get("recordings", headers={"Origin": "http://other.example"}).status_code == 403


def test_a_library_is_migrated_whole_or_refused(api, path, library, monkeypatch):
    scripts = (*database._MIGRATIONS, "ALTER TABLE recordings ADD COLUMN note TEXT;")
    with monkeypatch.context() as later:
        later.setattr(database, "_MIGRATIONS", (*scripts, "CREATE TABLE a (b); NONSENSE;"))
        with pytest.raises(FormatError, match="cannot be opened"):
            Library(library.folder)
    with sqlite3.connect(library.folder / "library.sqlite3") as db:
        assert db.execute("PRAGMA user_version").fetchone() == (len(scripts),)
        assert not db.execute("SELECT * FROM sqlite_master WHERE name = 'a'").fetchall()
    assert stored(api, path) == CHAT
    with pytest.raises(FormatError, match="needs a newer Auricle"):
        Library(library.folder)


def test_a_chosen_paragraph_reaches_word(api):
    first, second = talk("Ann> One.", "Ann> Two.").segments
    chosen = Transcript((first, replace(second, paragraph=True)))
    id = add(api, "a.json", chosen.to_json()).json()["id"]
    content = api.post(f"recordings/{id}/export", json={"format": "docx"}).content
    assert zipfile.ZipFile(io.BytesIO(content)).read("word/document.xml").count(b"Ann:") == 2
