from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from auricle import Turn
from auricle.evaluation.speakers import speaker_errors
from auricle.evaluation.verification import equal_error_rate
from auricle.evaluation.words import speaker_word_errors, word_errors


def test_word_errors_are_pooled_after_normalising():
    errors = word_errors(
        ["MISTER GRAY PAID TWENTY ONE DOLLARS", "it is a red colour we like"],
        ["Mr. Gray paid $21.", "It's a blue color we"],
    )
    assert (errors.substituted, errors.deleted, errors.inserted) == (1 / 11, 1 / 11, 0)


def test_speaker_errors_by_hand():
    reference = [Turn(0, 10, "a"), Turn(8, 18, "b")]
    found = [Turn(0, 11, "x"), Turn(11, 19, "y")]
    errors = speaker_errors([reference], [found], collar=0)
    assert (errors.missed, errors.false_alarm, errors.confused) == (2 / 20, 1 / 20, 1 / 20)
    assert speaker_errors([[Turn(1, 5, "a")]], [[Turn(1.2, 5.2, "x")]]).rate == 0


def test_equal_error_rate_of_two_gaussians():
    same = np.arange(40_000) % 4 == 0
    scores = np.random.default_rng(0).normal(size=len(same)) + 2 * same
    assert equal_error_rate(scores, same) == pytest.approx(norm.cdf(-1), abs=0.005)
    assert equal_error_rate(same.astype(float), same) == 0


TEXTS = st.lists(st.lists(st.sampled_from("abc"), max_size=5).map(" ".join), min_size=1, max_size=3)


@given(TEXTS, TEXTS)
def test_cpwer_is_the_least_wer_over_all_matchings(true, found):
    count = max(len(true), len(found))
    padded = [side + [""] * (count - len(side)) for side in (true, found)]
    least = min(word_errors(padded[0], order, "none").rate for order in permutations(padded[1]))
    assert speaker_word_errors([(true, found)], "none").rate == pytest.approx(least)


def test_a_script_without_spaces_is_scored_by_character():
    assert word_errors(["今天很好。"], ["今天不好"], "basic").rate == 1 / 4
