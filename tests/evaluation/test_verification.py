import numpy as np
import pytest
from scipy.stats import norm

from auricle.evaluation.verification import equal_error_rate, verification_error


def test_equal_error_rate_of_two_gaussians():
    same = np.arange(40_000) % 4 == 0
    scores = np.random.default_rng(0).normal(size=len(same)) + 2 * same
    assert equal_error_rate(scores, same) == pytest.approx(norm.cdf(-1), abs=0.005)
    assert equal_error_rate(same.astype(float), same) == 0


def test_verification_scores_cosines_and_only_across_sessions():
    # The two voices of a session are nearer to each other than either is to itself in the other.
    vectors = np.array([[9, 1, 0, 0], [9, 0, 1, 0], [0, 1, 0, 9], [0, 0, 1, 9]], np.float32)
    vectors *= [[1], [100], [1], [0.01]]
    assert verification_error(vectors, np.array([0, 1, 0, 1]), np.array([0, 0, 1, 1])) == 0
    assert verification_error(vectors, np.array([0, 1, 1, 0]), np.array([0, 0, 1, 1])) == 1
