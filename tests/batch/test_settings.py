"""What a job stores of its options, on which the folders of earlier versions depend."""

import hashlib
import json
from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from auricle import Transcript
from auricle.base import ownership
from auricle.cli import app
from auricle.errors import OptionError
from tests.helpers import silence, write_media

UNSET = {"vocabulary": None, "beam_size": None, "start": None, "end": None}
FLAGS = "--model tiny --language German --speakers 2 --voice-store ./team/ --threads 1"


@pytest.fixture
def batch(tmp_path, monkeypatch):
    """Runs the command on one recording, with a pipeline that finds no words."""
    pipeline = Mock(**{"transcribe.return_value": Transcript()})
    monkeypatch.setattr("auricle.batch.worker.Pipeline", lambda **_: pipeline)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in").mkdir()
    write_media(tmp_path / "in" / "a.wav", silence(0.1))

    def run(flags):
        arguments = f"batch in -o out -f json {flags}".split()
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    return run


@pytest.fixture
def chosen(tmp_path):
    """What `FLAGS` set that shapes a transcript."""
    words = {"model": "tiny", "precision": "int8", "language": "de"}
    return words | {"speakers": "2", "voice_store": str(tmp_path / "team")}


def stored(chosen, task):
    defaults = {"prompt": None, "beam_size": 1, "channels_as_speakers": False}
    return chosen | defaults | {"task": task, "denoise": False, "emotion": False}


def test_the_settings_and_an_outputs_record_hold_these_values(batch, chosen, tmp_path):
    batch(FLAGS)
    settings = json.loads((tmp_path / "out/.batch-settings").read_text())
    assert settings == {
        "format_version": 2,
        "settings": stored(chosen, task=None) | UNSET | {"diarizer": "segmentation"},
    }
    digest = hashlib.sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:32]
    assert ownership.status(tmp_path / "out/a.json").origin.options == digest


def test_a_folder_of_the_release_goes_on_with_the_same_flags_only(batch, chosen, tmp_path):
    Transcript(language="de", duration=0.1).save(tmp_path / "out/a.json")
    settings = {"format_version": 1, "settings": stored(chosen, task="transcribe")}
    (tmp_path / "out/.batch-settings").write_text(json.dumps(settings))
    assert batch(FLAGS.replace("--threads 1", "--threads 2")) == "0 done, 1 skipped, 0 failed\n"
    with pytest.raises(OptionError, match="another voice_store"):
        batch(FLAGS.replace("team", "others"))
