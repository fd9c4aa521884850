"""What a run takes: no network, the cores it was given, and the same memory at any length."""

import numpy as np
import pytest

from tests.helpers import RATE, lines, speech, write_media
from tests.running.checks import WORDS_ONLY, contents
from tests.running.forking import Launcher
from tests.running.hub import MODEL, write_whisper

pytestmark = pytest.mark.slow


def test_a_cold_start_uses_one_core_and_no_network(environment, base, clip, tmp_path):
    """From the first import on, with every model that a transcript can need."""
    (home := tmp_path / "home").mkdir()
    with Launcher([], environment | base | {"HOME": str(home)}) as cold:
        options = ["--denoise", "--emotion", "--threads", "1", "-o", "out", "-f", "txt"]
        outcome = cold(tmp_path, "transcribe", clip, "--model", "base", *options, offline=True)
    assert (outcome.status, outcome.messages, outcome.connections) == (0, [], [])
    assert "That sounds like" in (tmp_path / "out" / "a.txt").read_text()
    assert outcome.other_threads < 0.02
    # ONNX Runtime's telemetry connects from C++, unseen by Python, but first stores an id here.
    assert contents(home, hidden=True) == {}


@pytest.mark.parametrize(
    "command",
    [
        ["diarize"],
        ["emotion", "--model", "base"],
        ["denoise", "-o", "out"],
        ["voices", "add", "team", "Ann"],
    ],
    ids=lambda command: command[0],
)
def test_other_commands_use_one_core_and_no_network(run, base, command, tmp_path):
    path = write_media(tmp_path / "a.wav", lines()[1][0])
    outcome = run(tmp_path, *command, path, "--threads", "1", env=base, offline=True)
    assert (outcome.status, outcome.connections) == (0, [])
    assert outcome.other_threads < 0.02


def test_two_threads_both_work(run, base, clip, tmp_path):
    assert run(tmp_path, "diarize", clip, "--threads", "2", env=base).other_threads > 0.02


def test_without_the_model_or_a_network_the_command_that_downloads_is_named(run, clip, tmp_path):
    outcome = run(tmp_path, "transcribe", clip, "--model", MODEL, offline=True)
    (line,) = outcome.messages
    assert (outcome.status, line.endswith(f"auricle download {MODEL}")) == (1, True)
    assert outcome.connections


def test_the_memory_of_a_transcription_does_not_grow_with_length(run, tmp_path):
    """The whole process's, so what FFmpeg and ONNX Runtime hold counts too."""
    model, peaks = write_whisper(tmp_path), []
    for minutes in (3, 12):
        path = write_media(tmp_path / "a.wav", np.resize(speech(0, 2, 4)[0], minutes * 60 * RATE))
        outcome = run(
            tmp_path, "transcribe", path, "--model", model, "--batch-size", 2, *WORDS_ONLY
        )
        assert outcome.status == 0
        peaks.append(outcome.peak_bytes)
    assert peaks[1] - peaks[0] < 9 * 60 * RATE * 2  # What the added samples take even as int16.
