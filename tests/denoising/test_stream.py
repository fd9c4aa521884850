from itertools import cycle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import auricle
from auricle import StreamingDenoiser
from auricle.audio.blocks import RATES
from auricle.denoising.frames import Frames
from auricle.denoising.limiter import Limiter
from auricle.errors import AudioError, OptionError
from tests.helpers import at_rate

block_sizes = st.lists(st.integers(0, 900), min_size=1, max_size=6).filter(lambda x: sum(x) > 40)


def cut(samples, sizes):
    start = 0
    for size in cycle(sizes):
        if start >= len(samples):
            return
        yield samples[start : start + size]
        start += size


@pytest.mark.parametrize(
    ("rate", "channels", "sizes"),
    [
        (16_000, 1, [1]),
        (16_000, 1, [160]),
        (16_000, 1, [10**6]),
        (8_000, 1, [0, 5000, 3, 127]),
        (44_100, 2, [441, 1024, 7]),
    ],
)
def test_any_blocks_give_the_whole_files_output_within_40_ms(rate, channels, sizes, noisy):
    samples = np.clip(6 * at_rate(noisy[:36_001], rate), -1, 1)  # So that the limiter works too.
    samples = samples if channels == 1 else np.stack([samples, samples[::-1]], axis=1)
    live, parts, held = StreamingDenoiser(rate, channels, strength=0.9), [], [0]
    for block in cut(samples, sizes):
        parts.append(live.process(block))
        held.append(held[-1] + len(block) - len(parts[-1]))
    assert max(held) / rate <= live.latency <= 0.04
    whole = auricle.denoise(samples, sample_rate=rate, causal=True, strength=0.9).samples
    np.testing.assert_allclose(np.concatenate([*parts, live.flush()]), whole, atol=1e-5)


def test_nothing_carries_over_a_flush_a_reset_or_a_bad_block(noisy):
    live, samples = StreamingDenoiser(), (noisy[:9000] * 20_000).astype(np.int16)
    first = np.concatenate([live.process(samples), live.flush()])
    assert live.flush().shape == (0,)
    live.process(noisy[::-1])
    live.reset()
    parts = [live.process(samples[:4000])]
    for bad, message in [
        (noisy * np.nan, "NaN"),
        (np.zeros((9, 2)), "2 channels, not 1"),
        ("a", "float"),
    ]:
        with pytest.raises(AudioError, match=message):
            live.process(bad)
    parts += [live.process(samples[4000:]), live.flush()]
    np.testing.assert_allclose(np.concatenate(parts), first, atol=1e-6)


@pytest.mark.parametrize("keywords", [{"sample_rate": 16}, {"channels": 0}, {"strength": -1}])
def test_a_bad_setting_is_refused_at_once(keywords):
    with pytest.raises(OptionError, match=next(iter(keywords))):
        StreamingDenoiser(**keywords)


@given(st.integers(RATES[0], RATES[-1]))
def test_frames_and_the_limiter_wait_at_most_40_ms_at_any_rate(rate):
    hop = Frames(rate, 1).hop
    assert hop / rate == pytest.approx(0.016, rel=0.01)
    assert (2 * hop + Limiter(rate, 1, bounded=True).ahead) / rate <= 0.04


@given(st.integers(0, 3000), block_sizes)
def test_frames_give_the_samples_back(length, sizes):
    samples, frames = np.random.default_rng(0).random((length, 2), np.float32), Frames(11_025, 2)
    parts = [frames.synthesise(frames.analyse(block.T)) for block in cut(samples, sizes)]
    parts.append(frames.synthesise(frames.analyse(samples[:0].T, last=True)))
    np.testing.assert_allclose(np.concatenate(parts, axis=1).T[:length], samples, atol=1e-6)


@given(st.lists(st.integers(0, 1999), max_size=4), block_sizes)
def test_the_limiter_lowers_peaks_smoothly_and_nothing_else(peaks, sizes):
    samples, limiter = np.full(2000, 0.5, np.float32), Limiter(16_000, 1, bounded=True)
    samples[peaks] = 1.98
    parts = [limiter.limit(block[None], block[None] / 2) for block in cut(samples, sizes)]
    parts.append(limiter.limit(samples[None, :0], samples[None, :0], last=True))
    gains = np.concatenate(parts, axis=1)[0] / samples
    distances = np.abs(np.arange(2000)[:, None] - peaks).min(axis=1, initial=64)
    assert gains[peaks] == pytest.approx(0.5)
    assert (gains[distances == 64] == 1).all()
    assert np.abs(np.diff(gains)).max() <= 0.5 / 64 + 1e-6
