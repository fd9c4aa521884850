import numpy as np
import pytest
import torch

from auricle.compress import TableEmbedding, TableOutput, compress_table, tiles, with_rows
from auricle.compress.rows import encode
from auricle.models.tables.codes import Integers
from auricle.models.tables.table import Rule, Table
from auricle.runtime.graph import Graph
from auricle.runtime.linear import Kernel
from auricle.runtime.sessions import Session
from auricle.runtime.table_logits import table_logits

ROWS = np.random.default_rng(0).normal(size=(8501, 64)).astype(np.float32)
CODES = [Integers(64, 8), Integers(64, 4), Integers(64, 4, 2), Integers(64, 2), Integers(61, 4)]


def table_of(code):
    return Table(64, Rule((code,)), ((encode(ROWS[:, : code.width], code),),))


@pytest.mark.parametrize("code", CODES, ids=str)
def test_tiles_give_the_same_rows_logits_and_file(code, monkeypatch):
    table = table_of(code)
    module, dense = TableEmbedding(table), torch.from_numpy(table.dense())
    assert isinstance(module.tiers[0][0], tiles.TiledPart)
    assert tiles._kernel(code.bits) is not None
    assert torch.equal(module(torch.arange(8501).view(-1, 1))[:, 0], dense)
    np.testing.assert_array_equal(module.table.dense(), dense)
    for count in (1, 3, 20):
        hidden = torch.from_numpy(ROWS[:count])
        torch.testing.assert_close(module.logits(hidden), hidden @ dense.T, atol=1e-4, rtol=0)
    monkeypatch.setattr(tiles, "_kernel", lambda bits: None)
    torch.testing.assert_close(module.logits(hidden[:1]), hidden[:1] @ dense.T, atol=1e-4, rtol=0)


@pytest.mark.parametrize("code", CODES, ids=str)
@pytest.mark.parametrize(("kernel", "tolerance"), [(Kernel.FLOAT, 1e-4), (Kernel.ROW, 0.3)])
def test_a_graph_gives_the_same_logits(code, kernel, tolerance):
    table, graph = with_rows(table_of(code), [5], ROWS[:1], exact=True), Graph()
    graph.output("logits", table_logits(graph, graph.input("x", ["rows", 64]), table, kernel))
    (found,) = Session(graph.serialise()).run(x=ROWS[:3])
    np.testing.assert_allclose(found, ROWS[:3] @ table.dense().T, atol=tolerance)


@pytest.mark.parametrize("method", ["int4", "tensor-train"])
def test_gradients_pass_through_and_no_decoded_rows_are_kept(method):
    table = compress_table(ROWS[:5000], method)
    hidden, kept = torch.ones(2, 64, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: kept.append(x.numel()) or x, lambda x: x
    ):
        logits = TableOutput(TableEmbedding(table))(hidden)
    logits[:, 7].sum().backward()
    np.testing.assert_allclose(hidden.grad, table.rows([7, 7]), atol=1e-6)
    assert sum(kept) < 1000


def test_another_type_changes_the_output_and_not_the_table():
    module = TableEmbedding(table := compress_table(ROWS[:50], "tensor-train")).to(torch.bfloat16)
    assert module(torch.tensor([1])).dtype == torch.bfloat16
    np.testing.assert_array_equal(module.table.dense(), table.dense())
    with pytest.raises(IndexError, match="token 50 is not among 50"):
        module(torch.tensor([50]))
