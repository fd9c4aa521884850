import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle.audio.activity import FRAME_SECONDS, ScoredFrames
from auricle.audio.windows import pack


def packed(lengths, chunk=320, seconds=30):
    """Windows of made-up frames: `lengths` alternates between frames of pause and of speech."""
    spoken = np.repeat(np.arange(len(lengths)) % 2, lengths).astype(np.float32)
    frames = np.outer(spoken + 0.01, np.resize(np.float32([1, -1]), 512))
    cuts = range(0, len(spoken), chunk)
    scored = (ScoredFrames(*(x[i : i + chunk] for x in (frames, spoken, spoken))) for i in cuts)
    return spoken, list(pack(scored, seconds))


@given(st.lists(st.integers(3, 60) | st.integers(3, 1500), max_size=14), st.integers(50, 400))
def test_every_frame_of_speech_is_in_exactly_one_window(lengths, chunk):
    spoken, windows = packed(lengths, chunk)
    indices = np.concatenate([np.zeros(0, int), *(window.indices for window in windows)])
    assert (np.diff(indices) > 0).all()
    assert set(np.flatnonzero(spoken)) <= set(indices)
    assert all(window.seconds <= 30 and window.speech.any() for window in windows)


def test_windows_are_cut_at_pauses_and_well_filled():
    _, windows = packed([10, 90] * 60)
    assert all(window.speech_probs[-1] == 0 for window in windows[:-1])
    assert min(window.seconds for window in windows[:-1]) > 26


def test_long_pauses_are_shortened_and_nothing_spans_them():
    _, (window,) = packed([1000, 100, 2000, 100, 50])
    assert window.seconds < 8.5
    first, second = np.flatnonzero(np.diff(window.speech, prepend=False))[::2] * FRAME_SECONDS
    assert window.to_recording_time(first + 1, first + 2) == pytest.approx((33, 34))
    # Mostly on the far side of the pause, so it is placed there whole.
    assert window.to_recording_time(first + 3.1, second + 0.5) == pytest.approx((99.2, 99.7))
