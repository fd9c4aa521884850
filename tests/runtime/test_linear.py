import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import block_diag

from auricle.runtime.graph import Graph
from auricle.runtime.linear import Kernel, grouped_linear, linear, quantised
from auricle.runtime.sessions import Session


def computed(add, x, *arguments):
    graph = Graph()
    graph.output("y", add(graph, graph.input("x", x.shape), *arguments))
    return Session(graph.serialise()).run(x=x)[0]


@given(st.integers(0, 2**32), st.integers(1, 40), st.floats(-2, 2))
def test_no_pair_of_weights_can_overflow_16_bits(seed, inputs, mean):
    weight = np.random.default_rng(seed).normal(mean, 1, (5, inputs)).astype("f4")
    values, scales = quantised(weight)
    pairs = np.pad(values.astype(int), ((0, inputs % 2), (0, 0))).reshape(-1, 2, 5)
    assert 255 * max(pairs.clip(0).sum(axis=1).max(), -pairs.clip(max=0).sum(axis=1).min()) < 2**15
    assert (np.abs(values * scales - weight.T) <= 0.501 * scales).all()


@pytest.mark.parametrize("kernel", Kernel)
@pytest.mark.parametrize("rows", [1, 7])
def test_the_largest_inputs_and_weights_are_not_clipped(kernel, rows):
    """Only the first two of every four weights are large, so other pairs would overflow."""
    weight = np.outer([1, -1] * 8, [1, 1, 0, 0] * 8 + [1, 0, 1, 0] * 8).astype("f4")
    weight[8:, :32] = 0
    x = np.ones((rows, 64), "f4")
    np.testing.assert_allclose(computed(linear, x, weight, None, kernel), x @ weight.T, 0.01)


def test_a_row_is_as_exact_beside_a_huge_one_as_alone():
    rng = np.random.default_rng(0)
    weight, bias, x = (rng.standard_normal(shape, "f4") for shape in ((8, 64), 8, (3, 64)))
    x *= np.array([[1], [1e4], [0]], "f4")
    together = computed(linear, x, weight, bias, Kernel.ROW)
    np.testing.assert_array_equal(together[:1], computed(linear, x[:1], weight, bias, Kernel.ROW))
    np.testing.assert_allclose(together[::2], x[::2] @ weight.T + bias, atol=0.3)


@pytest.mark.parametrize(("kernel", "tolerance"), [(Kernel.FLOAT, 1e-5), (Kernel.ROW, 0.15)])
def test_groups_are_a_block_diagonal_matrix(kernel, tolerance):
    rng = np.random.default_rng(0)
    weights, x = rng.standard_normal((3, 5, 8), "f4"), rng.standard_normal((2, 4, 24), "f4")
    found = computed(grouped_linear, x, weights, kernel)
    np.testing.assert_allclose(found, x @ block_diag(*weights).T, atol=tolerance)
