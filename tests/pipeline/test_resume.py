import os
import time

import pytest

from auricle import AuricleWarning, Word
from auricle.asr.decoders import Passage
from auricle.pipeline.resume import ResumeStore, WindowResult

DONE = WindowResult(
    "de", [Passage([Word(" Grüß", 0.5, 1.0, 0.9)], "de", "base")], [], [], ("unclear",)
)


@pytest.fixture
def file(tmp_path, own_cache):
    (path := tmp_path / "a.wav").write_bytes(b"sound")
    ResumeStore(path, "base").put("first", DONE)
    return path


def test_it_serves_only_the_same_file_transcribed_in_the_same_way(file):
    assert ResumeStore(file, "base").get("first") == DONE
    assert ResumeStore(file, "base").get("second") is None
    assert not ResumeStore(file, "small")
    file.write_bytes(b"another sound")
    assert not ResumeStore(file, "base")


def test_a_damaged_entry_counts_as_missing(file, own_cache):
    (entry,) = own_cache.glob("unfinished/*/first")
    entry.write_bytes(entry.read_bytes()[:-3])
    assert ResumeStore(file, "base").get("first") is None


def test_what_nobody_came_back_to_goes_after_a_week(file, own_cache):
    (folder,) = own_cache.glob("unfinished/*")
    os.utime(folder, (time.time() - 8 * 86_400,) * 2)
    ResumeStore()
    assert not folder.exists()


def test_a_cache_that_cannot_be_written_only_warns(file, monkeypatch):
    monkeypatch.setenv("AURICLE_CACHE", str(file))
    with pytest.warns(AuricleWarning, match="cannot go on"):
        ResumeStore(file, "base").put("first", DONE)


@pytest.mark.parametrize("settings", [["small"], []], ids=["other options", "no resuming"])
@pytest.mark.parametrize("change", ["none", "renamed", "rewritten"])
def test_finishing_a_file_in_any_way_deletes_what_was_kept(file, own_cache, settings, change):
    (other := file.with_name("other.wav")).write_bytes(b"sound")
    ResumeStore(other, "base").put("first", DONE)
    if change == "renamed":
        file = file.rename(file.with_name("b.wav"))
    elif change == "rewritten":
        file.write_bytes(b"another sound")
    ResumeStore(file, *settings).clear()
    assert len(list(own_cache.glob("unfinished/*"))) == 1
    assert ResumeStore(other, "base").get("first") == DONE


def test_it_is_private(file, own_cache):
    paths = [own_cache / "unfinished", *own_cache.glob("unfinished/**/*")]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o700, 0o600]
