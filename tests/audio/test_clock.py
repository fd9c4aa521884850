import io
from fractions import Fraction

import av
import numpy as np
import pytest

from auricle.audio.recording import open_recording
from tests.helpers import RATE

pytestmark = pytest.mark.filterwarnings("ignore::auricle.errors.AuricleWarning")


def read(samples, time_of, frame=320):
    """Through a Matroska file whose packet that starts at `t` is stamped `time_of(t)`."""
    content, last = io.BytesIO(), -1
    with av.open(content, "w", "matroska") as output:
        stream = output.add_stream("pcm_f32le", RATE, layout="mono")
        for start in range(0, len(samples), frame):
            packet = av.Packet(samples[start : start + frame].astype("<f4").tobytes())
            packet.stream, packet.time_base = stream, Fraction(1, 1000)
            packet.pts = packet.dts = last = max(round(1000 * time_of(start / RATE)), last + 1)
            output.mux(packet)
    content.seek(0)
    with open_recording(content) as recording:
        return np.concatenate(list(recording.unmixed()))[:, 0], recording.warnings.messages


def beeps(seconds):
    """One in the middle of every second."""
    time = np.arange(seconds * RATE) / RATE
    return np.sin(2000 * time) * (np.abs(time % 1 - 0.52) < 0.02)


def onsets(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.5)
    return loud[np.diff(loud, prepend=-RATE) > RATE // 10] / RATE


@pytest.mark.parametrize("frame", [320, 1024, 4096])
@pytest.mark.parametrize("jitter", [0.04, 0.1])
def test_jitter_changes_no_sample(jitter, frame):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        found, said = read(
            beeps(9), lambda t, rng=rng: t and t + rng.uniform(-jitter, jitter), frame
        )
        np.testing.assert_array_equal(found, beeps(9).astype(np.float32))
        assert not said


@pytest.mark.parametrize("every", [0.12, 0.5])
def test_packets_that_are_stamped_in_bursts(every):
    found, _ = read(beeps(9), lambda t: (t + 1e-6) // every * every)
    assert len(found) / RATE == pytest.approx(9, abs=0.05)


@pytest.mark.parametrize("speed", [0.8, 0.9, 0.995, 1.005, 1.12, 1.3])
@pytest.mark.parametrize("jitter", [0, 0.02])
def test_times_follow_a_clock_of_another_speed(speed, jitter):
    rng = np.random.default_rng(0)
    found, said = read(beeps(21), lambda t: t and speed * t + rng.uniform(-jitter, jitter))
    np.testing.assert_allclose(onsets(found), speed * (np.arange(21) + 0.5), atol=0.06 + 2 * jitter)
    assert len(found) / RATE == pytest.approx(21 * speed, abs=0.02 + 2 * jitter)
    assert said == (
        "its timestamps run faster or slower than its samples; the audio is fitted to them",
    )


@pytest.mark.parametrize("at", [1, 2, 3.98])
@pytest.mark.parametrize("gap", [0.08, 7])
def test_a_gap_becomes_silence_where_it_is(at, gap):
    found, said = read(beeps(6), lambda t: t + gap * (t >= at))
    times = np.arange(6) + 0.5
    np.testing.assert_allclose(onsets(found), times + gap * (times > at), atol=0.002)
    assert said == ("damaged or incomplete; what is missing is taken as silence",)


def test_a_clock_that_stands_still_is_not_followed():
    found, said = read(beeps(6), lambda t: 0)
    assert len(found) == 6 * RATE
    assert "times follow the samples" in said[0]
