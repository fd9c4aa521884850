"""The command as users run it, in a process of its own."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import pytest

from auricle import Segment, Transcript, denoise
from auricle.formats import FORMATS
from tests.helpers import EXAMPLE, lines, silence, speech, word_error, write_media

COMMAND = [sys.executable, "-m", "auricle"]
BASE = ["--model", "base"]
pytestmark = pytest.mark.slow


@pytest.fixture
def run(tmp_path, pipeline):
    pipeline.prepare()

    def run(*arguments, stdin=b"", env=None):
        if arguments[0] == "transcribe":
            arguments = ("transcribe", *BASE, *arguments[1:])
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            cwd=tmp_path,
            env=os.environ | (env or {}),
        )
        assert b"Traceback" not in done.stderr
        return done.returncode, done.stdout.decode(), done.stderr.decode().splitlines()

    return run


@pytest.fixture
def clip(tmp_path):
    return write_media(tmp_path / "clip.wav", lines()[4][0])


def names(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != ".auricle")


def test_the_transcript_is_printed(run):
    status, output, messages = run("transcribe", EXAMPLE)
    assert (status, messages) == (0, [])
    assert [line.split()[1] for line in output.splitlines()] == ["SPEAKER_00:", "SPEAKER_01:"] * 3
    assert output.startswith("[00:00:00] SPEAKER_00: Thanks for coming in today.")


def test_voices_are_stored_named_listed_and_removed(run, tmp_path):
    for name, turns in (("host", (0, 2)), ("guest=1", (1, 3))):
        write_media(tmp_path / f"{name}.wav", speech(*turns)[0])
    assert run("voices", "add", "team", "Ann Lee", "host.wav")[0] == 0
    status, output, _ = run(
        "diarize", EXAMPLE, "--voice-store", "team", "--voice", "Bo=guest=1.wav"
    )
    assert (status, [line.split()[7] for line in output.splitlines()]) == (0, ["Ann_Lee", "Bo"] * 3)
    name, _, model = run("voices", "list", "team")[1].split("\t")
    assert (name, model.split()[0]) == ("Ann Lee", "timbre")
    assert (run("voices", "remove", "team", "Ann Lee")[0], names(tmp_path / "team")) == (0, [])


def test_every_format_is_written_and_convert_gives_the_same(run, tmp_path):
    assert run("transcribe", EXAMPLE, "-o", "out", "-f", "all") == (0, "", [])
    assert names(tmp_path / "out") == sorted(f"interview.{format}" for format in FORMATS)
    content = json.loads((tmp_path / "out/interview.json").read_bytes())
    segment = content["segments"][0]
    assert list(content) == [
        "format_version",
        "text",
        "language",
        "duration",
        "segments",
        "turns",
        "warnings",
        "models",
    ]
    assert list(segment) == ["id", "start", "end", "text", "speaker", "words", "language"]
    assert list(segment["words"][0]) == ["word", "start", "end", "probability", "speaker"]

    formats = [
        "-f",
        "txt,srt,vtt,tsv",
        "-f",
        "json,html,csv,md,docx,eaf,textgrid",
        "--audio",
        EXAMPLE,
    ]
    assert run("convert", "out/interview.json", "-o", "again", *formats)[0] == 0
    assert run("diarize", EXAMPLE, "-o", "again")[0] == 0
    for name in names(tmp_path / "out"):
        assert (tmp_path / "again" / name).read_bytes() == (tmp_path / "out" / name).read_bytes()


def test_standard_input(run, clip):
    status, output, _ = run("transcribe", "-", "--speakers", "off", stdin=clip.read_bytes())
    assert (status, word_error(lines()[4][1], output)) == (0, 0)


def test_bad_files_get_a_line_each_and_the_others_finish(run, clip, tmp_path):
    (tmp_path / "empty.wav").touch()
    write_media(tmp_path / "nan.wav", np.r_[silence(1), np.nan], "pcm_f32le")
    bad = ["empty.wav", "missing.wav", "nan.wav"]
    status, _, messages = run("transcribe", *bad, clip, "-o", "out", "-f", "txt")
    assert (status, [line.split(": ")[1] for line in messages]) == (1, bad)
    assert names(tmp_path / "out") == ["clip.txt"]


def test_files_that_overlap_give_what_each_gives_alone(run, clip):
    files, options = (EXAMPLE, clip), ("-f", "json", "--language", "en", "--threads", 2)
    alone = "".join(run("transcribe", file, *options)[1] for file in files)
    assert run("transcribe", *files, *options) == (0, alone, [])


def test_a_file_without_samples_gives_valid_empty_outputs(run, tmp_path):
    data = write_media(tmp_path / "none.wav", silence(0.01)).read_bytes()
    (tmp_path / "none.wav").write_bytes(data[: data.index(b"data") + 4] + bytes(4))
    assert run("transcribe", "none.wav", "-o", "out") == (
        0,
        "",
        ["warning: none.wav: no speech found"],
    )
    saved = Transcript.load(tmp_path / "out/none.json")
    assert saved == Transcript(warnings=("no speech found",), models=saved.models)


def test_awkward_names_in_the_c_locale(run, clip, tmp_path):
    stems = ["a b", "é 会議", "take:2", "-dash", "v1.2", "[red]"]
    files = [shutil.copy(clip, tmp_path / f"{stem}.wav").name for stem in stems]
    status, _, _ = run("transcribe", *files, "-o", "out", "-f", "rttm", env={"LC_ALL": "C"})
    assert (status, names(tmp_path / "out")) == (0, sorted(f"{stem}.rttm" for stem in stems))
    assert (tmp_path / "out/é 会議.rttm").read_text("utf-8").startswith("SPEAKER é_会議 1 ")


def test_nothing_is_silently_overwritten(run, tmp_path):
    files = ["x/a.json", "y/A.json", "y/a-2.json"]
    for file in files:
        Transcript((Segment(0, 1, file),)).save(tmp_path / file)
    status, _, messages = run("convert", *files, "-o", "out", "-f", "txt")
    found = {
        name: (tmp_path / "out" / name).read_text().strip() for name in names(tmp_path / "out")
    }
    assert (status, found) == (0, dict(zip(["a.txt", "A-3.txt", "a-2.txt"], files, strict=True)))
    assert "named A-3" in messages[0]
    assert run("convert", files[0], "-o", "out", "-f", "txt")[2] == ["replaced in out: a.txt"]

    run("convert", files[0], "-o", "x", "-f", "json")
    assert names(tmp_path / "x") == ["a-2.json", "a.json"]


def test_denoising_goes_on_past_a_bad_file_and_never_lands_on_an_input(run, clip, tmp_path):
    before = clip.read_bytes()
    (tmp_path / "bad.mp3").write_text("not audio")
    status, output, messages = run("denoise", "bad.mp3", clip, "-", "-o", ".", stdin=before)
    assert (status, output, len(messages)) == (1, "", 2)
    assert "named clip-2" in messages[0]
    assert messages[1].startswith("error: bad.mp3")
    assert names(tmp_path) == ["bad.mp3", "clip-2.wav", "clip.wav", "stdin.wav"]
    assert (tmp_path / "clip-2.wav").read_bytes() == (tmp_path / "stdin.wav").read_bytes()
    assert clip.read_bytes() == before


def test_the_options_of_denoise(run, clip, tmp_path):
    options = ["-f", "flac", "--causal", "--strength", "0.5", "--threads", "2"]
    assert run("denoise", clip, "-o", "out", *options) == (0, "", [])
    denoise(clip, tmp_path / "wanted.flac", causal=True, strength=0.5, threads=2)
    assert (tmp_path / "out/clip.flac").read_bytes() == (tmp_path / "wanted.flac").read_bytes()
    assert "same thing" in run("transcribe", clip, "--denoise")[1]


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_a_disk_that_fills_leaves_no_half_file(format, tmp_path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))

    command = [*COMMAND, "denoise", EXAMPLE, "-o", tmp_path, "-f", format]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, line.endswith(f"interview.{format}: file too large")) == (1, True)
    assert names(tmp_path) == []


def test_a_model_that_is_absent_offline_names_the_command(run, clip, tmp_path):
    env = {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    status, _, messages = run("transcribe", clip, "--model", "small", env=env)
    assert (status, messages[-1].endswith("auricle download small")) == (1, True)


def test_download_makes_a_model_work_offline(run, clip, own_cache):
    assert run("download", "tiny")[0] == 0
    entries = names(own_cache)
    assert run("transcribe", clip, "--model", "tiny", env={"HF_HUB_OFFLINE": "1"})[0] == 0
    assert names(own_cache) == entries


@pytest.mark.parametrize("waiting", [False, True], ids=["while working", "while waiting for input"])
def test_ctrl_c_is_clean(clip, tmp_path, pipeline, waiting):
    pipeline.prepare()
    data = write_media(
        tmp_path / "long.wav", np.tile(lines()[1][0], 2 if waiting else 60)
    ).read_bytes()
    process = subprocess.Popen(
        [
            *COMMAND,
            "transcribe",
            *BASE,
            clip,
            "-" if waiting else "long.wav",
            "-o",
            "out",
            "-f",
            "txt",
        ],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    with process:
        if waiting:
            process.stdin.write(data)
            process.stdin.flush()
        while not (tmp_path / "out/clip.txt").exists() and process.poll() is None:
            time.sleep(0.05)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read().strip()) == (130, b"")
    assert names(tmp_path / "out") == ["clip.txt"]


def test_progress_shows_on_a_terminal(pipeline, clip):
    pipeline.prepare()
    ours, theirs = os.openpty()
    env = os.environ | {"TERM": "xterm"}
    shown = ""
    with subprocess.Popen(
        [*COMMAND, "diarize", clip], stderr=theirs, stdout=subprocess.DEVNULL, env=env
    ):
        os.close(theirs)
        with suppress(OSError):  # Linux ends a terminal's output with an error.
            while data := os.read(ours, 1 << 16):
                shown += data.decode(errors="replace")
    os.close(ours)
    assert "clip.wav" in shown
    assert " left" in shown


def test_the_runtime_needs_no_torch_and_a_missing_extra_is_named(clip):
    code = "import sys; sys.modules.update(torch=None, scipy=None); import auricle.__main__"

    def without_torch(*arguments):
        return subprocess.run(
            [sys.executable, "-c", code, *arguments], capture_output=True, text=True
        )

    assert "same thing" in without_torch("transcribe", *BASE, clip).stdout
    assert without_torch("denoise", clip, "-o", clip.parent / "out").returncode == 0
    for command in (["train", "denoiser"], ["study", "positions"]):
        (line,) = without_torch(*command, "-o", ".").stderr.splitlines()
        assert line.endswith('pip install ".[lab]"')


def test_emotion_gives_a_line_for_each_file_and_a_bad_one_stops_nothing(run, tmp_path):
    clip = write_media(tmp_path / "clip.wav", lines()[1][0])
    write_media(tmp_path / "quiet.wav", silence(1))
    status, output, messages = run(
        "emotion", "missing.wav", clip.name, "quiet.wav", "--json", "--model", "base"
    )
    spoken, quiet = map(json.loads, output.splitlines())
    assert (status, list(spoken)) == (1, ["file", "label", "probabilities", "layers"])
    assert (spoken["file"], spoken["label"], quiet["label"]) == ("clip.wav", "neutral", None)
    assert [line.split(":")[0] for line in messages] == ["error", "warning"]
    status, output, _ = run("emotion", "-", "--tiny", stdin=clip.read_bytes())
    assert (status, output[:3], output[-3:]) == (0, "-: ", "%)\n")


def test_emotion_is_shown_in_a_transcript(run, tmp_path):
    clip = write_media(tmp_path / "clip.wav", lines()[1][0])
    status, output, _ = run("transcribe", clip, "--emotion", "--language", "en")
    assert (status, output.split(": ")[0]) == (0, "[00:00:00] SPEAKER_00 (neutral)")
