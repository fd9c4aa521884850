from functools import cache

import numpy as np
import pytest

from auricle.audio.blocks import Block
from auricle.audio.mixing import mix_down
from auricle.audio.recording import open_recording
from auricle.errors import Warnings
from tests.helpers import RATE, music, similarity, write_media

pytestmark = pytest.mark.filterwarnings("ignore::auricle.errors.AuricleWarning")
SURROUND = ("FL", "FR", "FC", "LFE", "BL", "BR")
cached_music = cache(music)


@pytest.fixture(scope="module")
def voice(a):
    """Three blocks, so that one has a neighbour on each side."""
    return a[0][: 6 * RATE]


def mixed(channels, names=()):
    samples = np.stack(np.broadcast_arrays(*channels), axis=1).astype(np.float32)
    blocks = [
        Block(samples[n : n + 2 * RATE], RATE, names) for n in range(0, len(samples), 2 * RATE)
    ]
    return np.concatenate(list(mix_down(blocks, Warnings())))


def band(voice, seed=0):
    """Music as loud as the voice."""
    samples = cached_music(6, seed)[: len(voice)]
    return samples * voice.std() / samples.std()


def hiss(voice, decibels, seed=0):
    return np.random.default_rng(seed).normal(size=len(voice)) * voice.std() * 10 ** (decibels / 20)


def test_a_film_gives_its_centre_and_says_so(voice, tmp_path):
    film = np.stack([band(voice), band(voice, 1), voice, *[0 * voice] * 3], axis=1)
    with open_recording(write_media(tmp_path / "film.mkv", film, "ac3", 48_000)) as recording:
        samples = np.concatenate(list(recording))
    assert max(similarity(samples[n:], voice) for n in range(0, 90, 5)) > 0.9
    assert "channels without speech are left out" in recording.warnings.messages[0]


@pytest.mark.parametrize("names", [("FL", "FR", "FC"), ("FC", "FL", "FR", "BC"), ()])
def test_the_centre_is_found_in_any_layout(names, voice):
    channels = [band(voice, seed) for seed in range(len(names) or 3)]
    channels[names.index("FC") if names else 2] = voice
    assert similarity(mixed(channels, names), voice) > 0.99


@pytest.mark.parametrize("centre", [0, "hiss", "music"])
def test_speech_on_another_channel_alone(centre, voice):
    centre = {"hiss": hiss(voice, -10), "music": band(voice)}.get(centre, 0)
    assert similarity(mixed([0, 0, centre, 0, voice, 0], SURROUND), voice) > 0.99


@pytest.mark.parametrize(("noise", "leak"), [(-50, 0), (-15, 0), (-20, 0.2)])
def test_microphones_that_are_called_surround_lose_no_talker(noise, leak, a, b):
    turns = np.arange(8 * RATE) // (2 * RATE) % 2
    near, far = a[0][: 8 * RATE] * turns, 0.4 * b[0][: 8 * RATE] * (1 - turns)
    channels = [far + leak * near, 0, near + leak * far]
    mix = mixed(
        [x + hiss(a[0][: 8 * RATE], noise, n) for n, x in enumerate(channels)], SURROUND[:3]
    )
    assert all(mix @ talker / (talker @ talker) > 0.95 / 3 for talker in (near, far))


def test_a_noisy_side_does_not_drown_a_quiet_one(a):
    assert similarity(mixed([hiss(a[0], -20), 0.03 * a[0]]), a[0]) > 0.99


def test_ordinary_stereo_is_the_plain_mean(a, b):
    one, other = a[0][: 2 * RATE], b[0][: 2 * RATE]
    for left, right in [(one, other), (one, 0 * one), (one + band(one), one + band(one, 1))]:
        mean = (left + right) / 2
        np.testing.assert_allclose(mixed([left, right]), mean - mean.mean(), atol=1e-6)
