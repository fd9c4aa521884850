import json
import os
import signal
import subprocess
import sys
import time

import psutil
import pytest
from filelock import FileLock

from auricle import Transcript
from auricle.batch import job
from auricle.batch.config import BatchConfig
from auricle.batch.items import find_items
from auricle.batch.worker import Worker
from auricle.errors import OptionError
from tests.helpers import lines, write_media

BATCH = [sys.executable, "-m", "auricle", "batch"]
OPTIONS = ["-f", "json,srt", "--threads", "1", "--language", "en"]
pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*left out")]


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
    (cut := root / "día 2" / "c.wav").write_bytes(cut.read_bytes()[:-100])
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
    assert "1 left out, as they hold no audio: notes.txt" in done.stderr
    assert done.stderr.count(f"warning: {recordings / 'día 2' / 'c.wav'}: ") == 1


def test_ray_gives_the_same_results_though_a_worker_is_killed(recordings, resumed, tmp_path):
    command = [*BATCH, "--ray", recordings, "-o", tmp_path, "--workers", "1", *OPTIONS]
    log = tmp_path / ".stderr"
    with (
        log.open("w") as stderr,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True) as process,
    ):
        once_one_is_done(process, tmp_path)
        family = psutil.Process(process.pid).children(recursive=True)
        (worker,) = (x for x in family if "_Actor" in " ".join(x.cmdline()))
        os.kill(worker.pid, signal.SIGKILL)
        assert len(outputs(tmp_path)) < 8
        assert process.communicate(timeout=300)[0] == "4 done, 0 skipped, 1 failed\n"
    assert outputs(tmp_path) == outputs(resumed[0])
    assert f"warning: {recordings / 'día 2' / 'c.wav'}: " in log.read_text()
    assert (tmp_path / "failures.jsonl").read_text() == (resumed[0] / "failures.jsonl").read_text()


def test_other_settings_and_a_second_job_are_refused(recordings, resumed):
    items = find_items(recordings)
    with pytest.raises(OptionError, match="another model"):
        job.run(items, BatchConfig(resumed[0], models={"model": "tiny"}))
    with pytest.raises(OptionError, match="another diarizer"):
        job.run(items, BatchConfig(resumed[0], models={"diarizer": "slow-head"}))
    with FileLock(resumed[0] / ".batch-lock"), pytest.raises(OptionError, match="another batch"):
        job.run(items, BatchConfig(resumed[0]))


def test_a_file_that_keeps_killing_its_worker_is_given_up(recordings, tmp_path):
    item, config = find_items(recordings)[0], BatchConfig(tmp_path)
    config.start_marker(item).write_bytes(b"...")
    assert "died 3 times" in Worker(config, most_crashes=3)(item).error
    assert config.crashes(item) == 0
