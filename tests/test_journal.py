import os
import time

import pytest

from auricle import AuricleWarning, Word
from auricle.journal import Finished, Journal

DONE = Finished("de", [Word(" Grüß", 0.5, 1.0, 0.9)], [], [])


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
    assert not Journal(file, "base")


def test_a_cache_that_cannot_be_written_only_warns(file, monkeypatch):
    monkeypatch.setenv("AURICLE_CACHE", str(file))
    with pytest.warns(AuricleWarning, match="cannot go on"):
        Journal(file, "base").put("first", DONE)
