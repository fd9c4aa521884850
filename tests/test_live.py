import json
import signal
import subprocess
import sys
import threading
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import resample_poly
from typer.testing import CliRunner

from auricle.audio.pcm import PcmQueue
from auricle.cli import app
from auricle.errors import AudioError, OptionError
from auricle.evaluation.words import word_errors
from tests.helpers import RATE, lines, music, silence, speech

LIVE = [sys.executable, "-m", "auricle", "live", "--threads", "1"]


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


def test_words_settle_while_two_people_talk(pipeline):
    samples, text = speech(0, 1, 2, pause=0.2)
    listener, found = pipeline.live(voices={"Ann": speech(4, 2)[0]}), []
    for start in range(0, len(samples), step := 2 * RATE):
        found += [(start + step, x) for x in listener.feed(samples[start : start + step])]
    assert len({fed for fed, _ in found}) >= 5
    assert all(fed / RATE - segment.start < 5 for fed, segment in found)
    words = [word for x in [*(x for _, x in found), *listener.flush()] for word in x.words]
    assert word_errors([text], ["".join(word.word for word in words)]).rate < 0.07
    assert all(a.end <= b.start for a, b in pairwise(words))
    by_text = {word.word.strip(" .,?"): word.speaker for word in words}
    assert [by_text[x] for x in ("bakery", "garage", "hardest")] == ["Ann", "SPEAKER_00", "Ann"]
    assert listener.language == "en"


def test_silence_and_music_give_nothing_and_keep_the_time(pipeline):
    listener, (samples, text) = pipeline.live(speakers="off", language="en"), lines()[2]
    blocks = [silence(0), silence(100), music(10), silence(2), samples]
    found = list(listener.follow(blocks))
    assert word_errors([text], [" ".join(x.text for x in found)]).rate == 0
    assert found[0].start == pytest.approx(112, abs=0.3)
    with pytest.raises(AudioError, match="NaN"):
        listener.feed(np.full(9, np.nan))
    with pytest.raises(OptionError, match="does not take emotion"):
        pipeline.live(emotion=True)


def test_the_queue_joins_pieces_and_makes_a_fast_writer_wait():
    queue, data = PcmQueue(4000, 2), np.arange(600_000).astype("<i2")

    def write():
        for start in range(0, data.nbytes, 9999):
            queue.put(data.tobytes()[start : start + 9999])
        queue.close()

    threading.Thread(target=write).start()
    blocks = [block for block in queue if block is not None]
    np.testing.assert_array_equal(np.concatenate(blocks).ravel() * 32768, data)
    assert max(map(len, blocks)) < 31 * 4000


def test_the_last_words_arrive_when_a_pipe_stalls_and_ctrl_c_ends_it():
    samples, text = lines()[2]
    stereo = np.repeat(resample_poly(samples, 3, 1)[:, None], 2, 1)
    options = ["--json", "--rate", "48000", "--channels", "2", "--language", "en"]
    with subprocess.Popen([*LIVE, *options], stdin=-1, stdout=-1) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        process.stdin.write(pcm(stereo))
        process.stdin.flush()
        found = []
        while not found or "job" not in found[-1]["text"]:
            found.append(json.loads(process.stdout.readline()))
        process.send_signal(signal.SIGINT)
        assert process.wait() == 0
        watchdog.cancel()
    assert word_errors([text], [" ".join(x["text"] for x in found)]).rate == 0
    assert found[0]["speaker"] == "SPEAKER_00"


def test_a_file_on_standard_input_is_not_taken_for_samples():
    done = subprocess.run(LIVE, input=b"RIFF" + bytes(99), capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"raw samples" in done.stderr


def test_a_microphone_as_text(monkeypatch):
    class Stream:
        def __init__(self, rate, callback, **settings):
            assert (rate, settings["device"], settings["dtype"]) == (RATE, 3, "int16")
            self.callback = callback

        def __enter__(self):
            self.callback(pcm(lines()[4][0]), 0, None, None)
            threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()

        def __exit__(self, *_):
            pass

    monkeypatch.setitem(sys.modules, "sounddevice", SimpleNamespace(RawInputStream=Stream))
    done = CliRunner().invoke(
        app, ["live", "--device", "3", "--language", "en"], catch_exceptions=False
    )
    assert done.stdout.lower() == f"[00:00:00] SPEAKER_00: {lines()[4][1]}\n".lower()
