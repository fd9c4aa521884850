"""The real process: its queue, restarts, and the ways to start it."""

import os
import shlex
import subprocess
import sys

import numpy as np
import pytest

from auricle import editing
from auricle.audio.recording import read_audio
from tests.app.driving import until
from tests.helpers import EXAMPLE, lines, word_error, write_media

pytestmark = pytest.mark.slow
TEXT = " ".join(text for _, text in lines())


def command(*options, **keywords):
    line = [sys.executable, "-m", "auricle", "app", "--no-browser", *map(str, options)]
    return subprocess.run(line, capture_output=True, text=True, timeout=60, **keywords)


def test_a_job_is_cancelled_tried_again_and_goes_on_after_a_kill(app, tmp_path):
    id = app.add("long.wav", write_media(tmp_path / "a.wav", np.tile(read_audio(EXAMPLE), 12)))
    waiting = app.add("short.flac", EXAMPLE)
    app.api.post(f"recordings/{waiting}/cancel")
    progress = until(lambda: (x := app.recording(id)["progress"]) and x["texts"] and x)
    assert (progress["stage"], 0 < progress["share"] < 1, progress["left"] >= 0) == (
        "Transcribing",
        True,
        True,
    )
    assert progress["texts"][0].startswith("Thanks for coming")
    app.kill()
    assert app.start().ended(id)["state"] == "done"
    assert word_error(" ".join([TEXT] * 12), app.transcript(id).text) < 0.1
    assert app.recording(waiting)["state"] == "cancelled"
    app.api.post(f"recordings/{waiting}/retry")
    assert app.ended(waiting)["state"] == "done"


def test_speakers_are_redone_remembered_and_named(app):
    app.api.put("settings", json={"model": "base", "speakers": "1"})
    app.ended(id := app.add("a.flac", EXAMPLE))
    before = app.transcript(id)
    app.api.post(f"recordings/{id}/speakers", json={"count": "2"})
    app.ended(id)
    after = app.transcript(id)
    assert (len(before.speakers), len(after.speakers), after.text) == (1, 2, before.text)
    named = app.imported(editing.rename_speakers(after, {"SPEAKER_01": "Baker"}), EXAMPLE)
    app.api.post(f"recordings/{named}/voice", json={"speaker": "Baker"}).raise_for_status()
    app.api.put("settings", json={"model": "base"})
    app.ended(again := app.add("b.flac", EXAMPLE))
    assert app.transcript(again).speakers == ["SPEAKER_00", "Baker"]


def test_a_model_that_cannot_be_had_fails_the_job_with_a_way_on(app, tmp_path):
    app.kill()
    app.start(
        env=os.environ
        | {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    )
    failed = app.ended(id := app.add("a.flac", EXAMPLE))
    assert (failed["state"], "choose the small model" in failed["error"]) == ("failed", True)
    app.kill()
    app.start().api.post(f"recordings/{id}/retry")
    assert app.ended(id)["state"] == "done"


def test_a_second_start_finds_the_first_and_quit_ends_it(app):
    second = command("--library", app.folder)
    assert (second.returncode, app.url in second.stderr) == (0, True)
    assert app.folder.stat().st_mode & 0o077 == 0
    app.api.post("quit")
    assert app.process.wait(30) == 0


def test_beyond_loopback_it_does_not_start_without_a_key(tmp_path):
    done = command("--library", tmp_path, "--host", "0.0.0.0")
    assert (done.returncode, "give --key" in done.stderr) == (2, True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads a desktop entry")
def test_the_shortcut_starts_the_app_on_its_library(tmp_path):
    library = tmp_path / "my recordings"
    assert (
        command(
            "--shortcut", "--library", library, env=os.environ | {"HOME": str(tmp_path)}
        ).returncode
        == 0
    )
    entry = dict(
        x.split("=", 1) for x in (tmp_path / "Desktop/Auricle.desktop").read_text().splitlines()[1:]
    )
    assert shlex.split(entry["Exec"]) == [
        sys.executable,
        "-m",
        "auricle",
        "app",
        "--library",
        str(library),
    ]
    assert entry["Terminal"] == "false"
