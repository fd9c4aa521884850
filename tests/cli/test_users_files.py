"""No command destroys what it did not write, or what was edited since."""

import json
import os
import shutil
import time
import warnings
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from typer.testing import CliRunner

from auricle import Segment, Transcript, Turn, Voice, VoiceStore
from auricle.cli import app, commands
from auricle.errors import OptionError
from tests.helpers import lines, write_media
from tests.running.checks import contents


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    yield
    os.umask(before)


def run(*arguments):
    """What the command printed, and its warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout, [str(warning.message) for warning in caught]


def transcript_of(text):
    return Transcript((Segment(0, 1, text),), (Turn(0, 1, "Ann"),))


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.fixture
def transcribe(tmp_path, monkeypatch):
    """The command, with a recogniser that takes a file's text for its words."""
    monkeypatch.setattr("auricle.pipeline.pipeline.Pipeline.prepare", lambda *_, **__: None)
    monkeypatch.setattr(
        "auricle.pipeline.pipeline.Pipeline.transcribe",
        lambda _, file, **__: transcript_of((tmp_path / file).read_text()),
    )
    for day in ("mon", "tue"):
        (tmp_path / day).mkdir()
        (tmp_path / day / "call.wav").write_text(day)
    return lambda *arguments: run("transcribe", *arguments, "--threads", 1)


def test_corrections_stay_and_a_rerun_reuses_the_next_stem(transcribe, tmp_path):
    transcribe("mon/call.wav", "-o", "out", "-f", "json,txt")
    (out := tmp_path / "out").joinpath("call.txt").write_text("corrected")
    before = contents(out)
    for text in ("second", "third"):
        (tmp_path / "mon/call.wav").write_text(text)
        _, (warning,) = transcribe("mon/call.wav", "-o", "out", "-f", "json,txt,rttm")
        assert "named call-2, as out/call.txt was edited" in warning
        assert before.items() < contents(out).items()
        assert contents(out).keys() - before == {"call-2.json", "call-2.txt", "call-2.rttm"}
        assert Transcript.load(out / "call-2.json").text == text
        assert (out / "call-2.rttm").read_text().split()[1] == "call-2"


def test_another_recording_with_the_same_stem_keeps_its_outputs(transcribe, tmp_path):
    for days in (["mon"], ["tue"], ["tue", "mon"]):
        transcribe(*(f"{day}/call.wav" for day in days), "-o", "out", "-f", "txt")
    assert contents(tmp_path / "out") == {"call.txt": b"mon\n", "call-2.txt": b"tue\n"}


def test_converting_a_corrected_transcript_renews_its_other_formats(transcribe, tmp_path):
    transcribe("mon/call.wav", "-o", "out", "-f", "json,txt")
    transcript_of("corrected").save(path := tmp_path / "out/call.json")
    path.write_text(corrected := json.dumps(json.loads(path.read_text()) | {"note": "mine"}))
    assert run("convert", path, "-o", "out", "-f", "txt")[1] == []
    assert (tmp_path / "out/call.txt").read_text() == "corrected\n"
    run("convert", path, "-o", "out")
    transcribe("mon/call.wav", "-o", "out")
    assert path.read_text() == corrected


def test_outputs_with_no_record_are_ours_only_if_they_are_identical(transcribe, tmp_path):
    transcribe("mon/call.wav", "-o", "out", "-f", "txt,rttm")
    shutil.rmtree(tmp_path / "out/.auricle")
    assert "not on record" in transcribe("tue/call.wav", "-o", "out", "-f", "txt,rttm")[1][0]
    assert (tmp_path / "out/call-2.rttm").read_text().split()[1] == "call-2"
    assert transcribe("mon/call.wav", "-o", "out", "-f", "txt,rttm")[1] == []


def test_denoising_keeps_another_recording(tmp_path):
    write_media(tmp_path / "call.flac", lines()[4][0][:4000], "flac")
    (tmp_path / "call.wav").write_text("another")
    for strength in (1, 0.5):
        run("denoise", "call.flac", "-o", ".", "--strength", strength)
        assert contents(tmp_path).keys() == {"call.flac", "call.wav", "call-2.wav"}
    assert (tmp_path / "call.wav").read_text() == "another"


def test_what_is_made_from_a_private_transcript_is_private(transcribe, tmp_path):
    transcribe("mon/call.wav", "-o", "out", "-f", "json")
    (path := tmp_path / "out/call.json").chmod(0o600)
    transcribe("mon/call.wav", "-o", "out", "-f", "json,srt")
    run("convert", path, "-o", "other", "-f", "txt")
    replace(Transcript.load(path), language="de").save(path)
    assert [mode(x) for x in (path, path.with_suffix(".srt"), tmp_path / "other/call.txt")] == [
        0o600
    ] * 3


def test_a_voice_is_private_even_in_a_store_that_was_not(tmp_path):
    store, voice = VoiceStore("team"), Voice("Ann", "model", np.ones(4), np.ones(9, np.int16))
    for _ in range(2):
        store.add(voice, replace=True)
        (path,) = store.folder.iterdir()
        assert (mode(store.folder), mode(path)) == (0o700, 0o600)
        store.folder.chmod(0o755)
        path.chmod(0o644)
    tmp_path.chmod(0o755)
    VoiceStore(tmp_path).add(voice)
    assert mode(tmp_path) == 0o755


def test_a_dash_prints_and_each_recording_has_its_own_id(transcribe, tmp_path):
    printed, _ = transcribe("mon/call.wav", "tue/call.wav", "-o", "-", "-f", "rttm")
    assert [line.split()[1] for line in printed.splitlines()] == ["call", "call-2"]
    assert not (tmp_path / "-").exists()


@pytest.mark.parametrize(
    "command",
    ["denoise a", "batch .", "train tiny", "export --c tiny-emotion", "compress x", "study hrf"],
)
def test_a_dash_is_refused_where_nothing_can_be_printed(command, tmp_path):
    with pytest.raises(OptionError, match="standard output"):
        run(*command.split(), "-o", "-")
    assert not (tmp_path / "-").exists()


def test_any_command_expires_old_resume_folders(own_cache, tmp_path):
    (folder := own_cache / "unfinished" / "-".join(["a" * 32] * 3)).mkdir(parents=True)
    transcript_of("Hello.").save(tmp_path / "a.json")
    for days, kept in ((6, True), (8, False)):
        os.utime(folder, (time.time() - days * 86_400,) * 2)
        run("convert", "a.json")
        assert folder.exists() == kept


def test_c_code_replaces_only_itself(tmp_path):
    for _ in range(2):
        run("export", "--c", "tiny-emotion", "-o", "model.c")
    (path := tmp_path / "model.c").write_text(edited := path.read_text() + "/* mine */")
    with pytest.raises(OptionError, match=r"model\.c was edited"):
        run("export", "--c", "tiny-emotion", "-o", ".")
    assert path.read_text() == edited


def test_patterns_are_expanded_on_windows_and_names_are_not(tmp_path, monkeypatch, capsys):
    for name in ("a1.json", "a[1].json", "b1.json", "b2.json"):
        transcript_of(name).save(tmp_path / name)
    for module in ("typer.core", "auricle.cli.commands"):
        monkeypatch.setattr(f"{module}.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr("sys.argv", ["auricle", "convert", "a[1].json", "b*.json"])
    monkeypatch.setattr("auricle.base.heap.share", lambda: None)
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    with warnings.catch_warnings(), pytest.raises(SystemExit, match="0"):
        commands.run()
    printed = {line for line in capsys.readouterr().out.splitlines() if line.endswith("json")}
    assert printed == {"a[1].json", "b1.json", "b2.json"}
