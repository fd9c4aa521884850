"""The flags: what the help shows, and what a wrong value does."""

import re
import subprocess
import sys
import warnings

import pytest
from typer.testing import CliRunner

from auricle.cli import app, commands


def flags(command):
    """Each long flag in a command's help, in order, with the word after it."""
    text = CliRunner().invoke(app, [command, "--help"]).stdout
    return dict(re.findall(r"^  (?:-\w, )?(--[\w-]+) (\S*)", text, re.M))


@pytest.mark.parametrize("command", ["transcribe", "batch", "serve", "live"])
def test_the_model_is_the_first_of_the_flags_for_models(command):
    for_models = ("--model", "--precision", "--batch-size", "--speaker-model", "--threads")
    assert next(flag for flag in flags(command) if flag in for_models) == "--model"


def test_diarize_does_not_offer_to_turn_speakers_off():
    assert flags("transcribe")["--speakers"] == "auto|off|N|MIN-MAX"
    assert flags("diarize")["--speakers"] == "auto|N|MIN-MAX"


@pytest.mark.slow
def test_the_help_loads_no_heavy_library():
    heavy = ("numpy", "onnxruntime", "av", "torch", "fastapi")
    code = f"import sys; sys.modules.update(dict.fromkeys({heavy})); import auricle.__main__"
    done = subprocess.run([sys.executable, "-c", code, "transcribe", "-h"], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("transcribe a.wav --language jp", "unknown language 'jp'"),
        ("transcribe a.wav -f pdf", "unknown format"),
        ("transcribe a.wav -f docx", "cannot be printed"),
        ("transcribe a.wav --start 1:00 --end 30", "is not after the start"),
        ("transcribe a.wav --start soon", "is not a time"),
        ("transcribe a.wav --rename Ann", "takes OLD=NEW"),
        ("transcribe a.wav --redact ?", "no letter or digit"),
        ("transcribe a.wav --max-cps 0", "max cps must be"),
        ("denoise a.wav -o out --keep 30-0", "is not after the start"),
        ("denoise - -o out -f same", "needs a file"),
        ("transcribe a.wav --voice ann.wav", "takes NAME=FILE"),
        ("transcribe a.wav -f srt,vtt", "give -o DIR"),
        ("transcribe a.wav --speakers 0", "speakers must be"),
        ("transcribe a.wav --speakers off --voice-store team", "which are off"),
        ("transcribe a.wav --threads 0", "threads must be"),
        ("transcribe a.wav --task sing", "task must be transcribe or translate"),
        ("transcribe a.wav -o a.wav", "needs a folder"),
        ("diarize a.wav --speakers off", "cannot be off"),
        ("download --precision int4", "precision must be int8 or float32"),
        ("denoise a.wav -o out -f mp3", "format must be"),
        ("denoise a.wav -o out --strength 2", "strength of denoising must be"),
        ("batch . -o out --workers 2", "needs --ray"),
        ("batch . -o out --beam-size 17", "from 1 to 16"),
    ],
)
def test_a_bad_option_is_one_line_and_status_2(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.wav").touch()
    monkeypatch.setattr("sys.argv", ["auricle", *arguments.split()])
    monkeypatch.setattr("auricle.pipeline.pipeline.Pipeline.prepare", lambda *_, **__: None)
    monkeypatch.setattr("auricle.base.heap.share", lambda: None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
        commands.run()
    output, errors = capsys.readouterr()
    (line,) = errors.splitlines()
    assert (stop.value.code, output, message in line) == (2, "", True)
    assert not (tmp_path / "out").exists()
