import math
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auricle.compress import METHODS, Calibration, compress_table, with_rows, without_rows
from auricle.compress.shapes import shapes
from auricle.errors import OptionError
from auricle.models.tables.codes import pack, unpack
from auricle.models.tables.folder import table_arrays

SHAPES = st.lists(st.integers(2, 5), min_size=2, max_size=5).map(tuple)
RATIOS = {"mixed": 6, "tensor-train": 2, "tucker": 2, "svd": 2}


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def errors(table, rows):
    return np.linalg.norm(table.dense() - rows, axis=1) / np.linalg.norm(rows, axis=1)


@pytest.fixture(scope="module")
def rows():
    return normal(1500, 64) + 0.5


@pytest.fixture(scope="module")
def states():
    """As in a Transformer, a few directions are far larger than the others."""
    return normal(2000, 64, seed=1) * np.geomspace(30, 0.3, 64) @ np.linalg.qr(normal(64, 64))[0]


@pytest.fixture(scope="module", params=[(m, c) for m in METHODS for c in (False, True)], ids=str)
def table(request, rows, states):
    method, calibrated = request.param
    calibration = (
        Calibration.of(states, importance=1 / np.arange(1500, 0, -1)) if calibrated else None
    )
    made = compress_table(rows, method, ratio=RATIOS.get(method), calibration=calibration)
    assert made.ratio >= RATIOS.get(method, 1.8)
    return made


@given(SHAPES, st.integers(0, 3), st.floats(0, 0.99), st.integers(0, 999), st.floats(0.2, 1))
def test_no_row_passes_the_error_bound_or_grows(shape, padding, error, seed, decay):
    width = max(math.prod(shape) - padding, 4)
    scales = 10.0 ** np.arange(-6, 6)[:, None] * decay ** np.sqrt(np.arange(width))
    rows = (normal(12, width, seed=seed) * scales).astype(np.float32)
    table = compress_table(rows, "tensor-train", error=error, shape=shape)
    assert errors(table, rows).max() <= error + 1e-5
    assert table.nbytes <= rows.nbytes + 4 * len(rows)


def test_the_bound_is_used_and_not_only_kept():
    rows = normal(100, 768)
    found = errors(compress_table(rows, "tensor-train", error=0.7, shape=(8, 8, 12)), rows)
    assert 0.55 < found.min() <= found.max() <= 0.7


def test_fixed_ranks_equal_the_textbook_algorithm_row_by_row():
    rows, expected = normal(20, 768), []
    for row in rows.astype(float):
        u, s, vt = np.linalg.svd(row.reshape(8, 96))
        first, rest = u[:, :4], (s[:4, None] * vt[:4]).reshape(32, 12)
        u, s, vt = np.linalg.svd(rest)
        cores = first, u[:, :8].reshape(4, 8, 8), s[:8, None] * vt[:8]
        expected.append(np.einsum("ia,ajb,bk->ijk", *cores).ravel())
    table = compress_table(rows, "tensor-train", shape=(8, 8, 12), ranks=(4, 8))
    np.testing.assert_allclose(table.dense(), expected, atol=1e-5)
    assert table.ratio == 2
    assert errors(table, rows).mean() == pytest.approx(0.67, abs=0.01)


@pytest.mark.parametrize(("shape", "values"), [((2,) * 10, 20), ((3,) * 7, 21)])
def test_storage_at_rank_one(shape, values):
    table = compress_table(
        normal(3, 768), "tensor-train", shape=shape, ranks=[1] * (len(shape) - 1)
    )
    assert table.nbytes == 3 * 4 * values


@pytest.mark.parametrize("size", [{"ratio": 2.6}, {"error": 0.01}])
def test_the_search_finds_a_planted_shape(size):
    rows = (normal(50, 6, 2) @ normal(50, 2, 40, seed=1)).reshape(50, -1)
    table = compress_table(rows, "tensor-train", **size)
    assert table.rule.form[0].shape[0] == 6
    assert errors(table, rows).max() < 0.01


@given(st.integers(4, 1100))
def test_every_shape_holds_a_row(width):
    assert shapes(width)
    assert all(width <= math.prod(shape) < width + shape[0] for shape in shapes(width))


def test_tucker_is_the_projection_on_each_modes_leading_vectors():
    rows = normal(5, 120)
    table = compress_table(rows, "tucker", shape=(4, 5, 6), ranks=(2, 3, 4))
    for found, cube in zip(table.dense(), rows.reshape(5, 4, 5, 6).astype(float), strict=True):
        grams = (np.einsum(f"ijk,{x}", cube, cube) for x in ("ajk->ia", "iak->ja", "ija->ka"))
        a, b, c = (np.linalg.eigh(g)[1][:, -r:] for g, r in zip(grams, (2, 3, 4), strict=True))
        expected = np.einsum("ijk,ia,jb,kc->abc", cube, a @ a.T, b @ b.T, c @ c.T)
        np.testing.assert_allclose(found, expected.ravel(), atol=1e-5)
    assert table.nbytes == 5 * 4 * (2 * 3 * 4 + 4 * 2 + 5 * 3 + 6 * 4)


def test_svd_loses_only_the_smallest_singular_values(rows):
    table = compress_table(rows, "svd", ratio=2)
    rank, values = len(table.basis), np.linalg.svd(rows - rows.mean(0), compute_uv=False)
    assert table.nbytes == 4 * (rank * (1500 + 64) + 64)
    assert ((table.dense() - rows) ** 2).sum() == pytest.approx((values[rank:] ** 2).sum(), 1e-4)


@pytest.mark.parametrize(("method", "group", "levels"), [("int8", 64, 127), ("int4", 32, 7)])
def test_rounding_is_off_by_half_a_step_at_most(rows, method, group, levels):
    groups = rows.reshape(len(rows), -1, group)
    missed = np.abs(compress_table(rows, method).dense().reshape(groups.shape) - groups)
    assert (missed <= 0.501 * np.abs(groups).max(2, keepdims=True) / levels).all()


@given(st.sampled_from([2, 4, 8]), st.integers(1, 40), st.integers(0, 99))
def test_packing_loses_nothing(bits, width, seed):
    codes = np.random.default_rng(seed).integers(2**bits, size=(3, width), dtype=np.uint8)
    assert pack(codes, bits).shape == (3, math.ceil(width * bits / 8))
    np.testing.assert_array_equal(unpack(pack(codes, bits), bits)[:, :width], codes)


def test_the_size_is_that_of_all_arrays_and_logits_are_those_of_the_rows(table, rows, states):
    assert table.nbytes == sum(array.nbytes for array in table_arrays({"tied": table}).values())
    hidden = states[:3].astype(np.float32)
    np.testing.assert_allclose(table.logits(hidden), hidden @ table.dense().T, atol=2e-3)
    assert np.median(errors(table, rows)) < 1.1


@pytest.mark.parametrize("method", [name for name in METHODS if name not in ("float16", "int8")])
def test_a_calibrated_basis_keeps_the_logits_better(method, rows, states):
    tables = (
        compress_table(rows, method, ratio=RATIOS.get(method), calibration=calibration)
        for calibration in (None, Calibration.of(states))
    )
    plain, calibrated = (np.square(states @ (x.dense() - rows).T).mean() for x in tables)
    assert calibrated < 0.6 * plain


@pytest.mark.parametrize("method", ["mixed", "tensor-train"])
def test_common_tokens_are_kept_best_and_no_row_shrinks(method, rows):
    calibration = Calibration(np.eye(64), np.where(np.arange(1500) % 50, 1.0, 1000.0))
    table = compress_table(rows, method, ratio=RATIOS[method], calibration=calibration)
    assert errors(table, rows)[::50].max() < 0.2 * np.median(errors(table, rows))
    centred, found = rows - table.mean, table.dense() - table.mean
    np.testing.assert_allclose((centred * found).sum(1), (centred**2).sum(1), rtol=0.01)


def test_edits_leave_other_rows_bit_identical(table, rows):
    before, kept = table.dense(), np.setdiff1d(range(1500), [3, 7])
    edited = without_rows(with_rows(table, [1500, 3], rows[[10, 11]]), [7])
    edited = with_rows(edited, [1501], rows[[12]], exact=True)
    for version in (edited, edited.compact()):
        assert len(version) == 1502
        assert version.rows(kept).tobytes() == table.rows(kept).tobytes()
        np.testing.assert_allclose(version.rows([1500, 3]), before[[10, 11]], atol=0.1)
        logits = version.logits(rows[:2])
        assert np.isneginf(logits[:, 7]).all()
        assert np.isfinite(np.delete(logits, 7, 1)).all()
        with pytest.raises(IndexError, match="token 7 was removed"):
            version.rows([6, 7])
    if table.basis is None or len(table.basis) == 64:
        np.testing.assert_allclose(edited.rows([1501]), rows[[12]], atol=1e-3)
    np.testing.assert_array_equal(table.dense(), before)


def test_a_new_token_keeps_to_the_tables_bound(rows):
    table, new = compress_table(rows[:9], "tensor-train", error=0.5, shape=(4, 4, 4)), rows[9:40]
    for row in new:
        table = with_rows(table, [len(table)], row[None])
    assert errors(table, rows[:40]).max() <= 0.5


@pytest.mark.parametrize("method", METHODS)
def test_rows_of_zeros_and_a_table_of_one_value_stay_finite(method):
    for rows in (np.zeros((600, 16)), np.ones((600, 16)), np.eye(600, 16)):
        for calibration in (None, Calibration.of(np.zeros((4, 16)), table=rows)):
            ratio = 1.5 if method in RATIOS else None
            table = compress_table(rows, method, ratio=ratio, calibration=calibration)
            np.testing.assert_allclose(table.dense()[20:], rows[20:], atol=0.05)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "zip"}, "must be one of"),
        ({"ratio": 1}, "above 1"),
        ({"ratio": math.nan}, "above 1"),
        ({"ratio": 1e4}, "out of reach: mixed gives at most"),
        ({"method": "int8", "ratio": 4}, "int8 gives at most 3.87"),
        ({"method": "tensor-train", "ratio": 50}, "at most 5.33"),
        ({"method": "svd", "ratio": 100}, "out of reach"),
        ({"method": "svd", "error": 0.1}, "only tensor-train"),
        ({"method": "tensor-train", "ratio": 2, "error": 0.1}, "only one"),
        ({"method": "tensor-train", "ranks": (2,)}, "need a shape"),
        ({"method": "tensor-train", "shape": (4, 4)}, "holds 16 values"),
        ({"method": "tensor-train", "shape": (9999, 9999)}, "a row has 64"),
        ({"method": "tucker", "shape": (8, 8), "ranks": (9, 1)}, "cannot have"),
        ({"calibration": Calibration(np.eye(3))}, "width"),
        ({"calibration": Calibration(np.eye(64), np.ones(3))}, "1500 numbers"),
    ],
)
def test_bad_arguments_are_refused(rows, arguments, message):
    with pytest.raises(OptionError, match=message):
        compress_table(rows, **arguments)


def test_bad_rows_are_refused(rows):
    table = compress_table(rows, "float16")
    for change, message in [
        (lambda: compress_table(rows * np.nan), "NaN"),
        (lambda: compress_table(rows[0]), "shape"),
        (lambda: compress_table(rows * 1e6, "float16"), "too large"),
        (lambda: with_rows(table, [1501], rows[:1]), "follow on from 1500"),
        (lambda: with_rows(table, [1, 1], rows[:2]), "differ"),
        (lambda: with_rows(table, [1], rows[:1, :9]), r"must be \(1, 64\)"),
        (lambda: without_rows(table, [1500]), "from 0 to 1499"),
    ]:
        with pytest.raises(OptionError, match=message):
            change()


@pytest.mark.slow
def test_tables_need_no_torch_and_models_name_the_extra():
    code = (
        "import sys; sys.modules['torch'] = None; import numpy, auricle.compress as c;"
        "print(c.compress_table(numpy.eye(64), 'tensor-train').ratio); c.load('x')"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert float(done.stdout) >= 2
    assert 'pip install ".[compress]"' in done.stderr
