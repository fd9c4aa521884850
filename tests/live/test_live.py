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

from auricle.audio.microphone import Microphone
from auricle.audio.pcm import PcmQueue
from auricle.audio.recording import as_mono
from auricle.cli import app
from auricle.errors import AudioError, AuricleWarning, OptionError
from auricle.evaluation.words import word_errors
from tests.helpers import RATE, at_rate, lines, music, silence, similarity, speech

LIVE = [sys.executable, "-m", "auricle", "live", "--model", "base", "--threads", "1"]


def pcm(samples):
    return (samples * 32767).astype("<i2").tobytes()


@pytest.mark.slow
def test_words_settle_while_two_people_talk(pipeline):
    samples, text = speech(0, 1, 2, pause=0.2)
    live, found = pipeline.live(voices={"Ann": speech(4, 2)[0]}), []
    for start in range(0, len(samples), step := 2 * RATE):
        found += [(start + step, x) for x in live.feed(samples[start : start + step])]
    assert len({fed for fed, _ in found}) >= 5
    assert all(fed / RATE - segment.start < 5 for fed, segment in found)
    words = [word for x in [*(x for _, x in found), *live.flush()] for word in x.words]
    assert word_errors([text], ["".join(word.word for word in words)]).rate < 0.07
    assert all(a.end <= b.start for a, b in pairwise(words))
    by_text = {word.word.strip(" .,?"): word.speaker for word in words}
    assert [by_text[x] for x in ("bakery", "garage", "hardest")] == ["Ann", "SPEAKER_00", "Ann"]
    assert live.language == "en"


@pytest.mark.slow
def test_silence_and_music_give_nothing_and_keep_the_time(pipeline):
    live, (samples, text) = pipeline.live(speakers="off", language="en"), lines()[2]
    blocks = [silence(0), silence(100), music(10), silence(2), samples]
    found = list(live.follow(blocks))
    assert word_errors([text], [" ".join(x.text for x in found)]).rate == 0
    assert found[0].start == pytest.approx(112, abs=0.3)
    with pytest.raises(AudioError, match="NaN"):
        live.feed(np.full(9, np.nan))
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


@pytest.mark.slow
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


@pytest.mark.slow
def test_a_file_on_standard_input_is_not_taken_for_samples():
    done = subprocess.run(LIVE, input=b"RIFF" + bytes(99), capture_output=True)
    assert (done.returncode, done.stdout) == (1, b"")
    assert b"raw samples" in done.stderr


@pytest.mark.slow
def test_sigterm_ends_the_input_and_the_last_words_are_written():
    samples, text = lines()[2]
    with subprocess.Popen([*LIVE, "--language", "en"], stdin=-1, stdout=-1) as process:
        watchdog = threading.Timer(120, process.kill)
        watchdog.start()
        # More than a pipe holds, so this returns only once the command is reading.
        process.stdin.write(pcm(np.r_[silence(20), samples]))
        process.stdin.flush()
        process.terminate()
        process.terminate()
        assert word_errors([text], [process.stdout.read().decode().split(": ")[1]]).rate == 0
        assert process.wait() == 0
        watchdog.cancel()


def test_what_waits_for_room_in_the_queue_survives_a_signal():
    queue = PcmQueue(4000)
    queue.put(bytes(30 * 8000))
    (writer := threading.Thread(target=queue.put, args=[bytes(2000)])).start()
    queue.close_soon()
    writer.join()
    assert sum(len(block) for block in queue if block is not None) == 30 * 4000 + 1000


@pytest.mark.parametrize("gains", [(1, -1), (-1, 1), (-0.5, 1), (0, 1), (1, 1)])
def test_live_channels_never_cancel(gains, a):
    stereo = a[0][:, None] * np.array(gains, np.float32)
    mono = np.concatenate([as_mono(x, RATE) for x in np.array_split(stereo, 500)])
    assert similarity(mono, a[0]) > 0.999
    assert mono.std() > 0.45 * a[0].std()


class PortAudioError(Exception):
    pass


def plug_in(monkeypatch, rates, channels, samples, *, overflow=False, then=lambda: None):
    """A stand-in for sounddevice, whose device 3 offers only these rates and this many channels."""

    def query_devices(device, kind):
        if (device, kind) != (3, "input"):
            raise ValueError("No input device matching")
        return {"default_samplerate": float(rates[0]), "max_input_channels": channels}

    class Stream:
        def __init__(self, rate, **settings):
            if rate not in rates or settings["channels"] != channels:
                raise PortAudioError("Invalid sample rate or number of channels")
            assert (settings["device"], settings["dtype"]) == (3, "int16")
            self.samples, self.settings = at_rate(samples, rate), settings

        def __enter__(self):
            for number, part in enumerate(np.array_split(self.samples, 2)):
                content = pcm(part.repeat(channels))
                self.settings["callback"](content, len(part), None, overflow and number)
            then()

        def __exit__(self, *_):
            pass

    module = SimpleNamespace(
        RawInputStream=Stream, query_devices=query_devices, PortAudioError=PortAudioError
    )
    monkeypatch.setitem(sys.modules, "sounddevice", module)


@pytest.mark.slow
def test_a_stereo_microphone_at_its_own_rate_as_text(monkeypatch):
    samples, text = lines()[4]
    plug_in(monkeypatch, [44_100], 2, samples, then=lambda: signal.raise_signal(signal.SIGTERM))
    done = CliRunner().invoke(
        app,
        ["live", "--model", "base", "--device", "3", "--language", "en"],
        catch_exceptions=False,
    )
    assert done.stdout.lower() == f"[00:00:00] SPEAKER_00: {text}\n".lower()


def test_a_microphone_says_what_it_cannot_do(monkeypatch):
    plug_in(monkeypatch, [48_000, 44_100], 1, silence(4), overflow=True)
    assert Microphone("3", 44_100, 1, "s16le").queue.rate == 44_100
    with pytest.warns(AuricleWarning, match="does not offer 16000 Hz; opened at its own 48000"):
        microphone = Microphone("3", 16_000, 1, "s16le")
    with microphone.capturing(), pytest.warns(AuricleWarning, match=r"dropped at 2\.0 s"):
        assert len(next(iter(microphone))) == 4 * 48_000
    with pytest.raises(AudioError, match="microphone: No input device"):
        Microphone("other", None, 1, "s16le")
