"""Running a job again: what counts as done, and what is never replaced."""

import json
import os
import shutil

import pytest

from auricle import Pipeline, Transcript
from auricle.base import ownership
from auricle.batch import job, worker
from auricle.batch.config import BatchConfig
from auricle.batch.items import find_items
from auricle.errors import AuricleWarning, OptionError
from tests.helpers import lines, silence, write_media

LONG_AGO = (10**9, 10**9)


@pytest.fixture(scope="module")
def tiny():
    return Pipeline("tiny", threads=1)


@pytest.fixture
def batch(tmp_path, tiny, monkeypatch):
    """Runs a job into out/. Gives its counts, and keeps its outcomes and what was recognised."""

    def run(source, formats="json", **keywords):
        run.outcomes, run.recognised = [], []
        keywords = {"language": "en", "speakers": "off", **keywords}
        config = BatchConfig(
            tmp_path / "out", tuple(formats.split(",")), {"model": "tiny"}, keywords
        )
        items = find_items(tmp_path / source)
        summary = job.run(items, config, on_outcome=lambda x, *_: run.outcomes.append(x))
        return summary.done, summary.skipped, summary.failed

    def transcribe(path, **keywords):
        run.recognised.append(path.name)
        return Pipeline.transcribe(tiny, path, **keywords)

    monkeypatch.setattr(worker, "Pipeline", lambda *_, **__: tiny)
    monkeypatch.setattr(tiny, "transcribe", transcribe)
    monkeypatch.chdir(tmp_path)
    return run


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def record(tmp_path):
    """Writes a line of the example, or silence, with an old date."""

    def write(name, line=None, seconds=0.5):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        write_media(path, silence(seconds) if line is None else lines()[line][0], container="wav")
        os.utime(path, LONG_AGO)
        return path

    return write


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("call.*")}


def forget_records(out):
    """Makes the folder one of version 1."""
    shutil.rmtree(out / ownership.RECORDS_FOLDER)
    edit(out / ".batch-settings", '"format_version": 2', '"format_version": 1')


@pytest.mark.parametrize("records", [True, False])
def test_corrections_survive_and_reach_a_new_format(batch, record, out, records):
    record("in/call.wav", 5)
    batch("in", "json,txt")
    if not records:
        forget_records(out)
    for name in ("call.json", "call.txt"):
        edit(out / name, "small", "tiny")
    corrected = contents(out)
    assert (batch("in", "json,txt,srt"), batch.recognised) == ((1, 0, 0), [])
    assert corrected.items() <= contents(out).items()
    assert "Start tiny" in (out / "call.srt").read_text()
    assert batch("in", "json,txt,srt") == (0, 1, 0)

    corrected = contents(out)
    record("in/call.wav", 4)
    assert batch("in", "json,txt,srt") == (0, 0, 1)
    assert "audio has changed" in batch.outcomes[0].error
    assert contents(out) == corrected


@pytest.mark.parametrize("formats", ["json", "txt"])
def test_another_recording_of_the_same_name_is_refused(batch, record, out, formats):
    record("mon/call.wav", seconds=1)
    record("tue/call.wav", seconds=2)
    batch("mon")
    monday = contents(out)
    assert batch("tue", formats) == (0, 0, 1)
    assert "call.json was made from another recording" in batch.outcomes[0].error
    assert contents(out) == monday


def test_a_replaced_recording_is_done_again_in_every_format(batch, record, out):
    record("in/call.wav", seconds=1)
    batch("in")
    record("in/call.wav", seconds=2)
    assert batch("in", "txt") == (1, 0, 0)
    assert Transcript.load(out / "call.json").duration == 2


def test_a_moved_touched_or_deleted_recording_stays_done(batch, record, tmp_path, monkeypatch):
    record("in/call.wav")
    batch("in")
    (moved := (tmp_path / "in").rename("moved") / "call.wav").touch()
    assert batch("moved") == (0, 1, 0)
    read, digest = [], ownership.file_digest
    monkeypatch.setattr(ownership, "file_digest", lambda x: read.append(x.name) or digest(x))
    assert (batch("moved"), read) == ((0, 1, 0), ["call.json"])
    moved.unlink()
    (tmp_path / "moved" / "list").write_text("call.wav")
    assert batch("moved/list") == (0, 1, 0)


def test_a_row_with_other_options_is_done_again(batch, record, tmp_path, out):
    record("call.wav")
    for language, counts in (("de", (1, 0, 0)), ("German", (0, 1, 0)), ("fr", (1, 0, 0))):
        (tmp_path / "m.csv").write_text(f"path,language\ncall.wav,{language}")
        assert batch("m.csv") == counts
    assert Transcript.load(out / "call.json").language == "fr"


def test_a_users_file_in_an_outputs_place_stays(batch, record, out):
    record("in/call.wav")
    out.mkdir()
    (out / "call.txt").write_text("my notes")
    assert (batch("in", "json,txt"), batch.recognised) == ((0, 0, 1), [])
    assert contents(out) == {"call.txt": b"my notes"}


@pytest.mark.parametrize("formats", ["json", "txt"])
def test_outputs_without_records_are_told_from_another_recordings(batch, record, out, formats):
    monday = record("mon/call.wav", 5)
    batch("mon", formats)
    forget_records(out)
    written = contents(out)
    record("tue/call.wav", 4)
    assert batch("tue", formats) == (0, 0, 1)
    monday.touch()
    assert batch("mon", formats) == (1, 0, 0)
    assert batch("mon", formats) == (0, 1, 0)
    assert contents(out) == written


def test_the_list_of_failures_is_replaced_only_if_unedited(batch, record, out):
    (bad := record("in/call.wav")).write_text("not audio")
    assert batch("in") == batch("in") == (0, 0, 1)
    edit(out / "failures.jsonl", "}", "} ask Bo")
    with pytest.warns(AuricleWarning, match="failures.jsonl was edited"):
        batch("in")
    assert json.loads((out / "failures-2.jsonl").read_text())["path"] == str(bad)
    record("in/call.wav")
    with pytest.warns(AuricleWarning, match="failures.jsonl was edited"):
        batch("in")
    assert [path.read_text()[-7:] for path in out.glob("failures*")] == ["ask Bo\n"]


def test_settings_may_change_until_there_are_outputs_unless_edited(batch, record, out):
    record("in/call.wav").write_text("not audio")
    assert batch("in") == batch("in", beam_size=2, language="de") == (0, 0, 1)
    edit(out / ".batch-settings", "{", "{ ")
    with pytest.raises(OptionError, match="settings was edited"):
        batch("in")


def test_the_longest_name_fails_alone(batch, record):
    longest = record(f"in/{'a' * 251}.wav")
    record("in/b.wav")
    assert batch("in") == (1, 0, 1)
    assert batch.outcomes[0].error.startswith(f"{longest}: file name too long")


def test_recordings_in_subfolders_have_ids_of_their_own(batch, record, tmp_path, out):
    (tmp_path / "in").mkdir()
    record("in/mon/call.wav", 5)
    record("in/tue/call.wav", 5)
    batch("in", "rttm", speakers=1)
    ids = [(out / day / "call.rttm").read_text().split()[1] for day in ("mon", "tue")]
    assert ids == ["mon/call", "tue/call"]
