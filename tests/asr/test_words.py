"""Tokens to timed words, and the guards' verdicts, on made-up decoder output."""

from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from transformers import WhisperTokenizer

from auricle.asr.guards import Fault, judge
from auricle.asr.whisper.alignment import monotonic_borders
from auricle.asr.whisper.search import Hypothesis, cycle_length
from auricle.asr.whisper.tokenizer import Vocabulary
from auricle.audio.windows import Window
from auricle.models.checkpoints import find_checkpoint


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(find_checkpoint("tiny"))


def verdict(vocabulary, text, spoken=(0, 8), stop="end", score=-0.1, no_speech=0.0):
    """Judge a decoder that read `text` evenly over `spoken` seconds of 8 s of speech."""
    tokens = vocabulary.encode(text)
    centres = np.r_[np.linspace(*spoken, 2 * len(tokens) + 1)[1::2], 8] / 0.02
    attention = np.exp(-(((np.arange(1500) - centres[:, None]) / 4) ** 2)) + 1e-6
    found = Hypothesis(tuple(tokens), (score,) * len(centres), tuple(attention[:, None]), stop)
    window = Window(np.ones((250, 512), np.float32), np.arange(250) + 3125, *np.ones((2, 250)))
    return judge(window, found, no_speech, vocabulary, verbatim=True)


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
def test_words_are_whole_and_each_has_a_time(vocabulary, words):
    found = verdict(vocabulary, "".join(words)).words
    assert "".join(word.word for word in found) == "".join(words)
    if not any("\u3000" < c < "\ua000" for c in words[0]):
        assert [word.word for word in found] == words
    assert len(found) >= len(words) / 2
    assert all(100 <= word.start < word.end <= 108 for word in found)
    assert all(first.end <= second.start for first, second in pairwise(found))


@given(text=st.text(st.characters(exclude_categories=["Cs"]), max_size=30))
def test_any_text_survives_tokens_and_words(vocabulary, text):
    tokens = vocabulary.encode(text + "a")
    assert "".join(word for word, _ in vocabulary.words(tokens)) == text + "a"


def test_tokens_equal_transformers_and_special_ones_stay_text(vocabulary):
    text = " Dr. Żółć paid €5 for 寿司"
    oracle = WhisperTokenizer.from_pretrained(find_checkpoint("tiny").folder)
    assert vocabulary.encode(text) == oracle.encode(text, add_special_tokens=False)
    assert max(vocabulary.encode("<|endoftext|><|en|><|0.00|>")) < vocabulary.end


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


def test_verdicts(vocabulary):
    assert verdict(vocabulary, SENTENCE).fault is None
    assert verdict(vocabulary, SENTENCE, stop="limit").fault is Fault.UNFINISHED
    assert verdict(vocabulary, SENTENCE, score=-1.5).fault is Fault.DOUBTFUL
    assert verdict(vocabulary, SENTENCE, score=-1.5, no_speech=0.9).words == []
    skipped = verdict(vocabulary, SENTENCE, spoken=(0, 4))
    assert (skipped.fault, skipped.gap) == (Fault.SKIPPED, pytest.approx((4, 8), abs=0.4))


def test_a_loop_is_cut_back_to_one_round(vocabulary):
    looped = verdict(vocabulary, " So I" + " went home" * 14, stop="loop")
    assert "".join(word.word for word in looped.words) == " So I went home"
    assert looped.fault is Fault.UNFINISHED
