import os
import time

import pytest

from auricle import AuricleWarning, Word
from auricle.pipeline.resume import Finished, Journal

DONE = Finished("de", [Word(" Grüß", 0.5, 1.0, 0.9)], [], [], ("unclear",))


@pytest.fixture
def file(tmp_path, own_cache):
    (path := tmp_path / "a.wav").write_bytes(b"sound")
    Journal(path, "base").put("first", DONE)
    return path


def test_it_serves_only_the_same_file_heard_in_the_same_way(file):
    assert Journal(file, "base").get("first") == DONE
    assert Journal(file, "base").get("second") is None
    assert not Journal(file, "small")
    file.write_bytes(b"another sound")
    assert not Journal(file, "base")


def test_a_damaged_entry_counts_as_missing(file, own_cache):
    (entry,) = own_cache.glob("unfinished/*/first")
    entry.write_bytes(entry.read_bytes()[:-3])
    assert Journal(file, "base").get("first") is None


def test_what_nobody_came_back_to_goes_after_a_week(file, own_cache):
    (folder,) = own_cache.glob("unfinished/*")
    os.utime(folder, (time.time() - 8 * 86_400,) * 2)
    Journal()
    assert not folder.exists()


def test_a_cache_that_cannot_be_written_only_warns(file, monkeypatch):
    monkeypatch.setenv("AURICLE_CACHE", str(file))
    with pytest.warns(AuricleWarning, match="cannot go on"):
        Journal(file, "base").put("first", DONE)


@pytest.mark.parametrize("settings", [["small"], []], ids=["other options", "no resuming"])
@pytest.mark.parametrize("change", ["none", "renamed", "rewritten"])
def test_finishing_a_file_in_any_way_deletes_its_journals(file, own_cache, settings, change):
    (other := file.with_name("other.wav")).write_bytes(b"sound")
    Journal(other, "base").put("first", DONE)
    if change == "renamed":
        file = file.rename(file.with_name("b.wav"))
    elif change == "rewritten":
        file.write_bytes(b"another sound")
    Journal(file, *settings).clear()
    assert len(list(own_cache.glob("unfinished/*"))) == 1
    assert Journal(other, "base").get("first") == DONE


def test_it_is_private(file, own_cache):
    paths = [own_cache / "unfinished", *own_cache.glob("unfinished/**/*")]
    assert [path.stat().st_mode & 0o777 for path in paths] == [0o700, 0o700, 0o600]
