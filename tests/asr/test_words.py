"""Tokens to timed words, and the guards, on made-up decoder output."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoTokenizer

from auricle.asr.guards import Fault, check
from auricle.asr.registry import find_model
from auricle.asr.whisper.alignment import monotonic_borders
from auricle.asr.whisper.recogniser import timed_result
from auricle.asr.whisper.search import Hypothesis, cycle_length
from auricle.asr.whisper.tokenizer import WhisperTokenizer
from auricle.audio.windows import Window


@pytest.fixture(scope="module")
def tokenizer():
    return WhisperTokenizer(find_model("tiny"))


def checked(tokenizer, text, *, spoken=(0, 8), stop="end", score=-0.1, no_speech=0.0, voiced=1):
    """Check a decoder that read `text` evenly over `spoken` seconds of 8 s of speech."""
    tokens = tokenizer.encode(text)
    centres = np.r_[np.linspace(*spoken, 2 * len(tokens) + 1)[1::2], 8] / 0.02
    attention = np.exp(-(((np.arange(1500) - centres[:, None]) / 4) ** 2)) + 1e-6
    found = Hypothesis(tuple(tokens), (score,) * len(centres), tuple(attention[:, None]), stop)
    window = Window(
        np.ones((250, 512), np.float32), np.arange(250) + 3125, *np.full((2, 250), voiced)
    )
    return check(timed_result(tokenizer, window, found, no_speech), verbatim=True)


@pytest.mark.parametrize(
    "words",
    [
        [" It", " costs", " $1,250.50,", " or", " 3.5%", " more."],
        [" He", " said,", ' "well-known', " isn't", ' it?"'],
        [" ¿Qué", " tal?", " Très", " bien !"],
        [" 鬱", "蒼", "と", "し", "た", "森。", "「薔", "薇」"],
        [" 鑫", "餐", "厅，", "2024", "年。"],
        [" नमस्ते", " दुनिया।"],
    ],
)
def test_words_are_whole_and_each_has_a_time(tokenizer, words):
    found = checked(tokenizer, "".join(words)).words
    assert "".join(word.word for word in found) == "".join(words)
    if not any("\u3000" < c < "\ua000" for c in words[0]):
        assert [word.word for word in found] == words
    assert len(found) >= len(words) / 2
    assert all(100 <= word.start < word.end <= 108 for word in found)
    assert all(first.end <= second.start for first, second in pairwise(found))


@given(text=st.text(st.characters(exclude_categories=["Cs"]), max_size=30))
def test_any_text_survives_tokens_and_words(tokenizer, text):
    tokens = tokenizer.encode(text + "a")
    assert "".join(word for word, _ in tokenizer.words(tokens)) == text + "a"


def test_tokens_equal_transformers_and_special_ones_stay_text(tokenizer):
    text = " Dr. Żółć paid €5 for 寿司"
    oracle = AutoTokenizer.from_pretrained(find_model("tiny").folder)
    assert tokenizer.encode(text) == oracle.encode(text, add_special_tokens=False)
    assert max(tokenizer.encode("<|endoftext|><|en|><|0.00|>")) < tokenizer.end


@given(st.integers(1, 4), st.integers(0, 4), st.integers(0, 99))
def test_alignment_is_the_best_of_all_monotonic_ones(tokens, spare, seed):
    match = np.random.default_rng(seed).normal(size=(tokens, tokens + spare))

    def total(borders):
        return sum(match[i, s:e].sum() for i, (s, e) in enumerate(pairwise(borders)))

    every = [
        [0, *cuts, tokens + spare] for cuts in combinations(range(1, tokens + spare), tokens - 1)
    ]
    assert monotonic_borders(match).tolist() == max(every, key=total)


def test_more_tokens_than_frames_still_align_in_order():
    borders = monotonic_borders(np.random.default_rng(0).normal(size=(9, 4)))
    assert (borders[0], borders[-1], bool((np.diff(borders) >= 0).all())) == (0, 4, True)


def test_loops_are_told_from_ordinary_repeats():
    assert cycle_length([9, 8, *[1, 2, 3] * 8]) == 3
    assert cycle_length([*range(20)] * 3) == 20
    assert cycle_length([9, 8, *[1, 2, 3] * 4]) == 0
    assert cycle_length([*range(20)] * 2) == 0


SENTENCE = " We sold about forty loaves on the first morning"


def test_faults(tokenizer):
    assert checked(tokenizer, SENTENCE).fault is None
    assert checked(tokenizer, SENTENCE, stop="limit").fault is Fault.UNFINISHED
    assert checked(tokenizer, SENTENCE, score=-1.5).fault is Fault.LOW_CONFIDENCE
    assert checked(tokenizer, SENTENCE, score=-1.5, no_speech=0.9).words == []
    skipped = checked(tokenizer, SENTENCE, spoken=(0, 4))
    assert (skipped.fault, skipped.gap) == (Fault.SKIPPED, pytest.approx((4, 8), abs=0.4))


@pytest.mark.parametrize(
    ("score", "no_speech", "kept"), [(-1.1, 0.65, False), (-0.9, 0.65, True), (-1.1, 0.55, True)]
)
def test_text_is_dropped_past_both_of_openais_thresholds(tokenizer, score, no_speech, kept):
    assert bool(checked(tokenizer, SENTENCE, score=score, no_speech=no_speech).words) == kept


@pytest.mark.parametrize(("voiced", "kept"), [(0.95, True), (0.55, False)])
def test_doubtful_text_stays_only_where_the_detector_is_sure(tokenizer, voiced, kept):
    found = checked(tokenizer, SENTENCE, score=-0.9, no_speech=0.55, voiced=voiced)
    assert bool(found.words) == kept


@pytest.mark.parametrize(("end", "fault"), [(6.5, None), (5.5, Fault.SKIPPED)])
def test_two_seconds_of_speech_without_a_token_are_skipped(tokenizer, end, fault):
    assert checked(tokenizer, SENTENCE, spoken=(0, end)).fault is fault


def test_a_loop_is_cut_back_to_one_round(tokenizer):
    looped = checked(tokenizer, " So I" + " went home" * 14, stop="loop")
    assert "".join(word.word for word in looped.words) == " So I went home"
    assert looped.fault is Fault.UNFINISHED
