import subprocess
import sys

import numpy as np
import pytest

from auricle.compress import compress_table, energy

V, D, L = 400, 768, 50
ROWS = np.random.default_rng(0).normal(size=(V, D))
DENSE = energy.Counts.dense(V, D)


@pytest.mark.slow
def test_energy_is_an_attribute_of_the_package():
    """In a new process, as any import of the submodule would make it one."""
    code = (
        "import sys; sys.modules['torch'] = None; from auricle import compress;"
        "print(compress.energy.look_up(compress.energy.Counts.dense(10, 8), 3, 5))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "120\n"


def test_a_tensor_train_by_the_formulas():
    train = energy.Counts.of(compress_table(ROWS, "tensor-train", shape=(8, 8, 12), ranks=(4, 8)))
    values, operations = 384, 2 * (64 * 4 * 8 + 768 * 8)
    assert energy.papers(DENSE, L, 5) == 5 * (D * V + L * D)
    assert energy.papers(train, L, 5) == 5 * (V * values + L * values + L * D) + L * operations
    assert energy.look_up(train, L, 42) > energy.look_up(DENSE, L, 42)
    assert energy.look_up(train, L, 43) < energy.look_up(DENSE, L, 43)


def test_svd_by_the_formula():
    table = compress_table(ROWS, "svd", ratio=2)
    k = len(table.basis)
    expected = 5 * (k * (V + D) + D + L * k + L * D) + 2 * L * k * D
    assert energy.papers(energy.Counts.of(table), L, 5) == pytest.approx(expected)


def test_halving_gpt2s_table_saves_a_sixth_of_the_traffic_at_most():
    dense = energy.Counts.dense(50257, 768)
    free_half = energy.Counts(50257, 768, dense.words / 2, 384, 0, 0)
    costs = [energy.whole_query(x, x, 85_842_432, L, 50, 1e9) for x in (free_half, dense)]
    assert 1 - costs[0] / costs[1] == pytest.approx(0.155, abs=0.002)
