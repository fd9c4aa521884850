import numpy as np
import pytest
from scipy.stats import norm

from auricle.evaluation.verification import equal_error_rate


def test_equal_error_rate_of_two_gaussians():
    same = np.arange(40_000) % 4 == 0
    scores = np.random.default_rng(0).normal(size=len(same)) + 2 * same
    assert equal_error_rate(scores, same) == pytest.approx(norm.cdf(-1), abs=0.005)
    assert equal_error_rate(same.astype(float), same) == 0
