import logging
import shutil
from types import SimpleNamespace

import pytest

from auricle.asr.registry import open_recogniser
from auricle.errors import ModelError
from auricle.models import notices
from tests.running.hub import write_whisper


def test_a_conversion_without_room_is_refused_before_it_begins(tmp_path, own_cache, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(ModelError, match=r"converting .* needs .* has 0 MB free.*AURICLE_CACHE"):
        open_recogniser(write_whisper(tmp_path))
    assert not list(own_cache.glob("whisper-*/"))


def test_a_large_conversion_shows_its_size_and_progress(
    tmp_path, own_cache, monkeypatch, caplog, capsys
):
    monkeypatch.setattr(notices, "_NOTABLE_BYTES", 0)
    monkeypatch.delenv("HF_HUB_DISABLE_PROGRESS_BARS", raising=False)
    with caplog.at_level(logging.INFO, "auricle"):
        open_recogniser(write_whisper(tmp_path))
        open_recogniser(tmp_path)
    assert caplog.messages == [f"converting {tmp_path.name} to int8, only this once: 0 MB"]
    assert "100%" in capsys.readouterr().err
