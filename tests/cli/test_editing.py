"""The guides' commands, and the edits as flags."""

import re
import shlex
import shutil
import warnings
from pathlib import Path

import av
import pytest

from auricle import Transcript, formats
from auricle.audio.recording import read_audio
from auricle.cli import commands
from auricle.formats import script_reader
from tests.editing.made_up import talk
from tests.helpers import EXAMPLE, ROOT, music, word_error, write_media


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in this process, and gives its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("auricle.base.heap.share", lambda: None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")

    def run(line):
        words = shlex.split(line)
        words += ["--model", "base"] * (words[1] in ("transcribe", "align"))
        monkeypatch.setattr("sys.argv", words)
        with warnings.catch_warnings(), pytest.raises(SystemExit) as stop:
            commands.run()
        output, messages = capsys.readouterr()
        return stop.value.code, output, messages.splitlines()

    return run


def follow(guide, run):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / guide).read_text("utf-8"), re.S)
    for line in "".join(blocks).replace("\\\n", "").splitlines():
        status, _, messages = run(line)
        assert status == 0, messages


def names(folder):
    return sorted(path.name for path in Path(folder).glob("[!.]*"))


@pytest.mark.slow
def test_from_an_interview_to_an_anonymised_word_file(run, pipeline):
    shutil.copytree(ROOT / "examples", "examples")
    follow("interview.md", run)
    assert names("share") == ["interview.docx", "interview.wav"]
    document = script_reader.read(Path("share/interview.docx"))
    assert [x.speaker for x in document.segments] == ["Interviewer", "P1"] * 3
    assert "how the [business] got" in document.text
    heard = pipeline.transcribe("share/interview.wav", vocabulary=["bakery", "garage"]).text
    assert not re.search("bak|garag", f"{heard} {document.text}", re.I)
    assert "hardest part" in heard


@pytest.mark.slow
def test_subtitles_for_a_video(run):
    write_media("talk.mp4", read_audio(EXAMPLE), "aac", 48_000, container="mp4", picture="video")
    script = Path(shutil.copy(EXAMPLE.with_suffix(".txt"), "talk.txt")).read_text()
    follow("subtitles.md", run)
    with av.open("clean/talk.mp4") as video:
        assert [stream.type for stream in video.streams] == ["video", "audio"]
    assert word_error(script, formats.read("final/talk.vtt").text) < 0.1
    assert max(len(x.text) for x in formats.read("vertical/talk.srt").segments) <= 24
    assert formats.read("scripted/talk.srt").text.split() == script.split()


@pytest.fixture
def saved(run):
    talk("SPEAKER_00> Um, I I met Anna Meier.", "SPEAKER_01> In Lids?").save("Meier call.json")
    return "auricle convert 'Meier call.json'"


def test_edits_are_flags(run, saved):
    Path("fixes.csv").write_text("old;new\nLids;Leeds\n")
    Path("names.txt").write_text("Anna Meier=P1\n")
    flags = "--rename SPEAKER_00=Bo --replace fixes.csv --clean --redact names.txt --no-times"
    status, output, messages = run(f"{saved} {flags}")
    assert (status, output) == (0, "Bo: I met P1.\nSPEAKER_01: In Leeds?\n")
    assert "replaced by 'P1': 'Anna Meier' (1)" in messages[1]


def test_no_output_shows_a_redacted_name_in_its_own_name_or_tags(run, saved):
    write_media("Meier.flac", music(6), "flac", container="flac")
    assert run(f"{saved} -o out -f all --redact meier --audio Meier.flac")[0] == 0
    assert names("out") == sorted(f"redacted.{x}" for x in (*formats.FORMATS, "wav"))
    files = [path for path in Path("out").rglob("*") if path.is_file()]
    assert not [path for path in files if b"meier" in path.read_bytes().lower()]
    assert len(read_audio("out/redacted.wav")) == len(music(6))
    assert Transcript.load("out/redacted.json").redacted


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--rename Al=Bo", "there is no speaker 'Al'"),
        ("--redact names.txt", "names.txt: no such file"),
        ("--redact Anna --audio none.wav", "none.wav: no such file"),
        ("--redact Anna --audio other.wav", "not of this recording"),
        ("--audio other.wav", "--audio goes with"),
    ],
)
def test_bad_input_is_one_line_and_damages_nothing(run, saved, flags, cause):
    write_media("other.wav", music(20))
    assert run(f"{saved} -o out -f txt")[0] == 0
    before = Path("out/Meier call.txt").read_bytes()
    status, _, (message,) = run(f"{saved} -o out -f txt {flags}")
    assert (bool(status), cause in message) == (True, True)
    assert (names("out"), Path("out/Meier call.txt").read_bytes()) == (["Meier call.txt"], before)


def test_same_keeps_each_name(run):
    for name, codec, container in (
        ("a.mp3", "libmp3lame", "mp3"),
        ("a.M4A", "aac", "mp4"),
        ("a", "flac", "flac"),
    ):
        write_media(name, music(1), codec, container=container)
    assert run("auricle denoise a.mp3 a.M4A a -o out -f same --keep 0-") == (0, "", [])
    assert names("out") == ["a", "a.M4A", "a.mp3"]
