import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from filelock import FileLock

from auricle import Transcript
from auricle.batch import job
from auricle.batch.items import find_items
from auricle.batch.work import Work, Worker
from auricle.errors import FormatError, OptionError
from tests.helpers import lines, write_media

BATCH = [sys.executable, "-m", "auricle", "batch"]
OPTIONS = ["-f", "json,srt", "--threads", "1", "--language", "en"]


def outputs(folder):
    found = (path for path in folder.rglob("*") if path.suffix in (".json", ".srt"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def once_one_is_done(process, folder):
    deadline = time.monotonic() + 180
    while not any(folder.rglob("*.srt")):
        if process.poll() is not None or time.monotonic() > deadline:
            process.terminate()
            pytest.fail("no file was done")
        time.sleep(0.02)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    (root := tmp_path_factory.mktemp("recordings")).joinpath("día 2").mkdir()
    for name, line in (("a.wav", 0), ("b.WAV", 2), ("día 2/a.wav", 4), ("día 2/c.wav", 5)):
        write_media(root / name, lines()[line][0], container="wav")
    (root / "bad.mp3").write_text("not audio")
    (root / "notes.txt").write_text("not a recording")
    return root


@pytest.fixture(scope="module")
def resumed(recordings, tmp_path_factory):
    """A job that was killed after its first file, and then run again."""
    command = [*BATCH, recordings, "-o", out := tmp_path_factory.mktemp("out"), *OPTIONS]
    with subprocess.Popen(command) as process:
        once_one_is_done(process, out)
        process.kill()
    written = (out / "a.json").stat().st_mtime_ns
    done = subprocess.run(command, capture_output=True, text=True)
    assert (out / "a.json").stat().st_mtime_ns == written
    return out, done


def test_a_killed_job_goes_on_and_records_its_failure(recordings, resumed):
    out, done = resumed
    assert (done.returncode, done.stdout) == (1, "3 done, 1 skipped, 1 failed\n")
    assert len(outputs(out)) == 8
    assert Transcript.load(out / "día 2" / "c.json").text.startswith("Start small")
    (failure,) = map(json.loads, (out / "failures.jsonl").read_text().splitlines())
    assert failure["path"] == str(recordings / "bad.mp3")
    assert failure["error"] in done.stderr


def test_ray_gives_the_same_results_though_a_worker_is_killed(recordings, resumed, tmp_path):
    command = [*BATCH, "--ray", recordings, "-o", tmp_path, "--workers", "1", *OPTIONS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        once_one_is_done(process, tmp_path)
        family = psutil.Process(process.pid).children(recursive=True)
        (worker,) = (x for x in family if "_Actor" in " ".join(x.cmdline()))
        os.kill(worker.pid, signal.SIGKILL)
        assert len(outputs(tmp_path)) < 8
        assert process.communicate(timeout=300)[0] == "4 done, 0 skipped, 1 failed\n"
    assert outputs(tmp_path) == outputs(resumed[0])
    assert (tmp_path / "failures.jsonl").read_text() == (resumed[0] / "failures.jsonl").read_text()


def test_other_settings_and_a_second_job_are_refused(recordings, resumed):
    items = find_items(recordings)
    with pytest.raises(OptionError, match="another model"):
        job.run(items, Work(resumed[0], model="tiny"))
    with FileLock(resumed[0] / ".batch-lock"), pytest.raises(OptionError, match="another batch"):
        job.run(items, Work(resumed[0]))


def test_a_file_that_keeps_killing_its_worker_is_given_up(recordings, tmp_path):
    item, work = find_items(recordings)[0], Work(tmp_path)
    work.tally(item).write_bytes(b"...")
    assert "died 3 times" in Worker(work, most_deaths=3)(item).error
    assert work.deaths(item) == 0


def test_a_recording_that_changed_is_not_done(tmp_path):
    for name in ("a.wav", "a.json"):
        (tmp_path / name).touch()
    (item,), work = find_items(tmp_path), Work(tmp_path)
    assert work.is_done(item)
    assert not Work(tmp_path, ("json", "srt")).is_done(item)
    os.utime(item.path, (time.time() + 9,) * 2)
    assert not work.is_done(item)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.txt", "x/a.wav\r\n\r\nx/A.mp3\n../far.wav\nx/a.wav\nlist.wav"),
        ("list.csv", "\ufeffCalls\nFile;Language\nx/a.wav;de\n;\nx/A.mp3\n../far.wav;\nlist.wav"),
        (
            "list.jsonl",
            "".join(
                f'{{"audio": "{x}"}}\n' for x in ("x/a.wav", "x/A.mp3", "../far.wav", "list.wav")
            ),
        ),
    ],
)
def test_manifests_give_each_recording_a_place_of_its_own(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    items = find_items(tmp_path / name)
    far = Path(*tmp_path.parent.parts[1:], "far").as_posix()
    last = "list_" if name == "list.txt" else "list"
    assert [item.name for item in items] == ["x/a.wav", "x/A.mp3", far, last]
    assert items[0].path == tmp_path / "x" / "a.wav"
    assert items[0].keywords == ({"language": "de"} if name == "list.csv" else {})


def test_bad_sources_are_named(tmp_path):
    with pytest.raises(OptionError, match="no recordings"):
        find_items(tmp_path)
    for name, text in (("m.csv", "path,language\na.wav,xx"), ("m.jsonl", '\n{"text": "a"}')):
        (tmp_path / name).write_text(text)
        with pytest.raises(FormatError, match="row 2"):
            find_items(tmp_path / name)
