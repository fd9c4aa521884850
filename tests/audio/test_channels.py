import numpy as np
import pytest
from scipy.signal import fftconvolve

from auricle.audio.channels import separate, without_leaks
from auricle.audio.recording import open_recording
from tests.helpers import RATE, at_rate, similarity


def energy(samples):
    return float(np.square(samples).sum())


@pytest.mark.parametrize("gain", [0.3, 0.03])
def test_a_leak_through_the_room_is_silenced(a, gain):
    echo = np.random.default_rng(0).normal(size=2000) * np.exp(-np.arange(2000) / 400) / 30
    echo[:80], echo[80] = 0, 1
    leak = gain * fftconvolve(a[0], echo)[: len(a[0])]
    kept = without_leaks(np.stack([a[0], leak]))
    assert energy(kept[0]) > 0.999 * energy(a[0])
    assert energy(kept[1]) < 0.01 * energy(leak)


@pytest.mark.parametrize("gain", [1, 0.03])
def test_two_who_talk_at_once_are_both_kept(a, b, gain):
    both = np.stack([a[0][: 8 * RATE], gain * b[0][: 8 * RATE]])
    assert all(energy(x) > 0.99 * energy(y) for x, y in zip(without_leaks(both), both, strict=True))


def test_channels_come_apart_at_any_rate_and_a_copy_counts_once(a, b):
    sides = np.stack([a[0][: 8 * RATE], b[0][: 8 * RATE], a[0][: 8 * RATE]], axis=1)
    with open_recording(at_rate(sides, 44_100), sample_rate=44_100) as x, separate(x) as found:
        first, second, copy = (np.concatenate(list(blocks)) for blocks in found)
    assert min(similarity(first, sides[:, 0]), similarity(second, sides[:, 1])) > 0.99
    assert energy(copy) < 0.001 * energy(first)
