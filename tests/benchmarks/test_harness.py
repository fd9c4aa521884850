import re
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.io import wavfile

from auricle import Segment, Transcript, Word
from tests.helpers import ROOT, write_media


def test_every_script_has_a_quick_run():
    scripts = {path.stem for path in (ROOT / "benchmarks").glob("*.py")} - {"harness"}
    tests = Path(__file__).with_name("test_scripts.py").read_text("utf-8")
    assert set(re.findall(r'\brun\(\s*"(\w+)",(?!\s*"--help")', tests)) == scripts


def test_a_wav_file_is_rounded_and_clipped(script, tmp_path):
    stereo = np.array([[0.5, -1.5], [1.5, 1.6 / 2**15], [0, -0.25]])
    rate, stored = wavfile.read(script("harness").write_wav(tmp_path / "a.wav", stereo, 48_000))
    assert (rate, stored.tolist()) == (48_000, [[16384, -32768], [32767, 2], [0, -8192]])


def test_the_first_channel_is_read_at_16_khz_with_its_offset(script, tmp_path):
    path = write_media(tmp_path / "a.wav", np.tile([0.25, -0.5], (1600, 1)), rate=48_000)
    samples = script("harness").read_first_channel(path)
    assert samples.shape == (1600,)
    np.testing.assert_allclose(samples[100:-100], 0.25, atol=1e-3)


def test_a_processs_peak_memory_is_its_own(script):
    cost = script("harness").process_cost(sys.executable, "-c", "b'x' * 50_000_000")
    assert 50 < cost.peak_megabytes < 80


def test_the_profiler_times_the_calls_that_it_is_given_in_any_thread(script):
    def spin(name):
        end = time.thread_time() + 0.01
        while time.thread_time() < end:
            pass

    with script("harness").profiled([spin], lambda arguments: arguments["name"]) as seconds:
        spin("here")
        spin("here")
        (thread := threading.Thread(target=spin, args=["there"])).start()
        thread.join()
    spin("too late")
    assert {name: len(calls) for name, calls in seconds.items()} == {"here": 2, "there": 1}
    assert min(seconds["here"] + seconds["there"]) >= 0.01


def test_faster_whispers_segments_are_read_as_a_transcript(script):
    words = [SimpleNamespace(word=" Good", start=1, end=1.5)]
    words.append(SimpleNamespace(word=" day.", start=1.5, end=2))
    segment = SimpleNamespace(start=1, end=2, text=" Good day.", words=words)
    found = Transcript.from_json(script("peer_faster_whisper").to_json([segment]))
    assert (found.text, [word.end for word in found.words]) == ("Good day.", [1.5, 2])


def test_an_emulated_cpu_must_give_the_same_words(script):
    def said(text, start, probability):
        return Transcript((Segment(start, 2, text, words=(Word(text, start, 2, probability),)),))

    agreement = script("other_cpu").agreement
    found = agreement(said("Yes", 1, 0.9), said("Yes", 1.02, 0.8))
    assert found == "The same 1 words: starts within 0.02 s, probabilities 0.100."
    with pytest.raises(SystemExit, match="differ"):
        agreement(said("Yes", 1, 0.9), said("No", 1, 0.9))
