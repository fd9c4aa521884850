"""Nothing half-written is taken for whole, nothing that was there is lost, and a rerun succeeds."""

import os
import shutil
import time

import numpy as np
import pytest

from auricle import Segment, Transcript, Voice, VoiceStore
from auricle.base.ownership import publishing
from tests.helpers import lines, write_media
from tests.running.checks import FROM_THE_HUB, WORDS_ONLY, contents, kill, moments, refusal

OLD = b"what was there"
pytestmark = pytest.mark.slow


def entries(folder):
    """The converted models."""
    found = [item for item in contents(folder / "cache").items() if item[0].startswith("whisper")]
    return {path: x for path, x in found if ".partial/" not in path and not path.endswith(".lock")}


def downloads(folder):
    return {path.name: path.read_bytes() for path in folder.glob("hf/hub/*/snapshots/*/*")}


def plant(folder, names):
    """Outputs of an earlier run."""
    with publishing(folder) as stage:
        for name in names:
            (stage / name).write_bytes(OLD)


@pytest.fixture(scope="module")
def first_use(clip):
    return ["transcribe", clip, *FROM_THE_HUB, "-o", "out", "-f", "json"]


@pytest.fixture(scope="module")
def unbroken(run, first_use, small_whisper, tmp_path_factory):
    outcome = run(folder := tmp_path_factory.mktemp("unbroken"), *first_use)
    assert (outcome.status, outcome.messages) == (0, [])
    assert Transcript.load(folder / "out" / "a.json").text == "Hello."
    assert downloads(folder) == contents(small_whisper)
    return folder, outcome


def results(folder):
    return downloads(folder), entries(folder), contents(folder / "out")


def test_killed_while_downloading(run, first_use, unbroken, tmp_path):
    whole, outcome = unbroken
    for number, moment in enumerate(moments(outcome, 4, "hf/hub")):
        kill(run, moment, folder := tmp_path / str(number), *first_use)
        assert downloads(folder).items() <= downloads(whole).items(), moment
        assert run(folder, *first_use).status == 0
        assert results(folder) == results(whole)


def test_weights_never_arrive_before_the_settings(unbroken):
    """Files are fetched side by side, and a model with weights counts as whole."""
    arrivals = [path for path in unbroken[1].changes if "/snapshots/" in path and "." in path[-12:]]
    assert arrivals[-1].endswith("model.safetensors")


def test_killed_while_converting(run, first_use, unbroken, tmp_path):
    def downloaded(name):
        return shutil.copytree(unbroken[0] / "hf", tmp_path / name / "hf", symlinks=True).parent

    for number, moment in enumerate(moments(run(downloaded("whole"), *first_use), 5, "cache/")):
        kill(run, moment, folder := downloaded(str(number)), *first_use)
        assert entries(folder) in ({}, entries(unbroken[0])), moment
        assert run(folder, *first_use).status == 0
        assert results(folder) == results(unbroken[0])
        assert not list(folder.glob("cache/*.partial"))


def test_runs_that_race_for_one_cache_all_succeed(run, first_use, unbroken, tmp_path):
    outcomes = run.at_once(3, tmp_path, *first_use)
    assert [outcome.status for outcome in outcomes] == [0, 0, 0]
    assert results(tmp_path) == results(unbroken[0])
    assert sum(any(path.endswith("step.onnx") for path in x.changes) for x in outcomes) == 1


def test_no_room_for_a_download(run, first_use, unbroken, tmp_path):
    assert "could not be downloaded" in refusal(run(tmp_path, *first_use, room=100_000))
    assert downloads(tmp_path).items() < downloads(unbroken[0]).items()
    assert run(tmp_path, *first_use).status == 0
    assert results(tmp_path) == results(unbroken[0])


def test_no_room_for_a_conversion(run, first_use, unbroken, tmp_path):
    shutil.copytree(unbroken[0], tmp_path, symlinks=True, dirs_exist_ok=True)
    other = [*first_use, "--precision", "float32"]
    assert "AURICLE_CACHE" in refusal(run(tmp_path, *other, room=100_000))
    assert results(tmp_path) == results(unbroken[0])
    assert not list(tmp_path.glob("cache/*.partial"))
    assert run(tmp_path, *other).status == 0


@pytest.fixture(params=["transcripts", "wav", "flac"])
def writing(request, clip, tmp_path):
    """A command, and the files that it writes into `out`. The first is over 10 kB."""
    if request.param != "transcripts":
        return ["denoise", clip, "-o", "out", "-f", request.param], [f"a.{request.param}"]
    Transcript(tuple(Segment(n, n + 1, "Hello.") for n in range(300))).save(tmp_path / "a.json")
    return ["convert", tmp_path / "a.json", "-o", "out", "-f", "srt,json"], ["a.srt", "a.json"]


def test_killed_while_writing_outputs(run, writing, tmp_path):
    command, names = writing
    plant(out := tmp_path / "out", names)
    outcome, whole = run(tmp_path, *command), contents(out)
    for moment in moments(outcome, 8):
        plant(out, names)  # This fails unless what the last kill left is known to be ours.
        kill(run, moment, tmp_path, *command)
        assert contents(out).keys() == whole.keys()
        assert all(x in (OLD, whole[name]) for name, x in contents(out).items()), moment

    litter = list(out.glob(".*.partial"))
    assert litter
    for path in litter:
        os.utime(path, (time.time() - 2 * 86_400,) * 2)
    (recent := out / f".{'0' * 32}.partial").touch()  # As of a run that is still writing.
    assert run(tmp_path, *command).status == 0
    assert (contents(out), list(out.glob(".*.partial"))) == (whole, [recent])


def test_no_room_for_outputs(run, writing, tmp_path):
    command, names = writing
    plant(tmp_path / "out", names)
    before = contents(tmp_path / "out", hidden=True)
    assert f"out/{names[0]}" in refusal(run(tmp_path, *command, room=10_000))
    assert contents(tmp_path / "out", hidden=True) == before


def test_no_room_for_a_voice(run, base, tmp_path):
    VoiceStore(tmp_path / "team").add(Voice("Ann", "old", np.ones(4), np.ones(99, np.int16)))
    before = contents(tmp_path / "team", hidden=True)
    speech = write_media(tmp_path / "ann.wav", np.tile(lines()[1][0], 2))
    outcome = run(
        tmp_path, "voices", "add", "team", "Ann", speech, "--replace", env=base, room=9999
    )
    assert f"team/{next(iter(before))}" in refusal(outcome)
    assert contents(tmp_path / "team", hidden=True) == before


@pytest.fixture(scope="module")
def batch(run, clip, small_whisper, tmp_path_factory):
    """The folder of an unbroken job, and the command less its output folder."""
    (folder := tmp_path_factory.mktemp("batch")).joinpath("in", "more").mkdir(parents=True)
    for name in ("a.wav", "b.wav", "more/c.wav"):
        shutil.copy(clip, folder / "in" / name)
    command = ["batch", "in", "--model", small_whisper, *WORDS_ONLY, "-f", "txt,json", "-o"]
    assert run(folder, *command, "whole").status == 0
    assert len(contents(folder / "whole")) == 6
    return folder, command


def test_a_batch_that_is_killed_goes_on(run, batch):
    folder, command = batch
    whole = contents(folder / "whole")
    for number, moment in enumerate(moments(run(folder, *command, "counted"), 6)):
        kill(run, moment, folder, *command, out := folder / f"killed{number}")
        assert contents(out).items() <= whole.items(), moment
        done = {path: path.stat().st_ino for path in out.rglob("*.json")}
        assert run(folder, *command, out).status == 0
        assert contents(out) == whole
        assert {path: path.stat().st_ino for path in done} == done


def test_no_room_for_a_batch(run, batch):
    folder, command = batch
    out = shutil.copytree(folder / "whole", folder / "full")
    (out / "b.json").unlink()
    before = contents(out)
    assert "full/b.json" in refusal(run(folder, *command, "full", room=100))
    assert contents(out) == before
    assert run(folder, *command, "full").status == 0
    assert contents(out) == contents(folder / "whole")
