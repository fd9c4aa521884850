"""A compressed table as the output layer of a graph."""

from collections.abc import Callable
from typing import TypeGuard

import numpy as np

from auricle.models.tables.codes import Code, Integers, pack, to_float32, unpack
from auricle.models.tables.table import REMOVED, EncodedPart, Table, column_slices
from auricle.runtime.graph import CONTRIB, Graph, Value, ints
from auricle.runtime.linear import Kernel, linear

BLOCK = 32
"""The codes that share a scale in the product on packed codes."""


def table_logits(graph: Graph, hidden: str, table: Table, kernel: Kernel) -> str:
    """Add `Table.logits` of the (n, width) value `hidden` to a graph, and name its result.

    Quantised rows stay as small as they are stored, except that 2 bits become 4. Other codes are
    multiplied out, as decoding them at every step would be many times slower.
    """
    x = hidden if table.basis is None else graph.op("MatMul", hidden, to_float32(table.basis).T)
    return logits_by(graph, hidden, x, table, lambda x, part: _product(graph, x, part, kernel))


def logits_by(
    graph: Graph, hidden: str, x: str, table: Table, product: Callable[[str, EncodedPart], str]
) -> str:
    """The same, where `x` is `hidden` in the table's basis, and `product` multiplies by a part."""
    x = x if table.scales is None else graph.op("Mul", x, table.scales)
    found = []
    for tier in table.tiers:
        terms = []
        for part, at in column_slices(tier):
            own = graph.op("Slice", x, ints(at.start), ints(at.stop), ints(1))
            terms.append(product(own, part.stored()))
        found.append(graph.op("Sum", *terms) if len(terms) > 1 else terms[0])
    logits = graph.op("Concat", *found, axis=1) if len(found) > 1 else found[0]
    if table.places is not None:
        shape = graph.op("Concat", graph.op("Shape", logits, end=1), ints(len(table)), axis=0)
        # Gather would copy the logits one by one, and take as long as the products.
        places = graph.op("Expand", table.places, shape)
        logits = graph.op("GatherElements", logits, places, axis=1)
        if (gone := table.places == REMOVED).any():
            logits = graph.op("Add", logits, np.where(gone, -np.inf, 0).astype(np.float32))
    if table.mean is not None:
        logits = graph.op("Add", logits, graph.op("MatMul", hidden, table.mean[:, None]))
    return logits


def _product(graph: Graph, x: str, part: EncodedPart, kernel: Kernel) -> str:
    """Add the product of `x` with one part's rows, on the packed codes where the kernel can."""
    code = part.code
    if kernel is Kernel.FLOAT or not fits_blocks(code):
        return linear(graph, x, part.values(), None, kernel)
    codes, scales, bits = unpack(part.arrays["codes"], code.bits), part.arrays["scales"], code.bits
    if bits == 2:  # The same values in 4 bits: (code - 1.5) * s = (2 * code + 5 - 8) * s / 2.
        codes, scales, bits = 2 * codes + 5, to_float32(scales) / 2, 4
    codes = np.pad(codes[:, : code.width], ((0, 0), (0, -code.width % BLOCK)))
    values = pack(codes.reshape(part.count, -1, BLOCK), bits)
    scales = to_float32(scales).repeat(values.shape[1] // code.groups, axis=1)
    return packed_product(graph, x, (values, scales), (part.count, code.width), bits)


def fits_blocks(code: Code) -> TypeGuard[Integers]:
    """Whether a code holds whole numbers whose scales change only between blocks."""
    return isinstance(code, Integers) and (
        code.groups == 1 or not code.width // code.groups % BLOCK
    )


def packed_product(
    graph: Graph, x: str, weights: tuple[Value, Value], shape: tuple[int, int], bits: int
) -> str:
    """Add the product with a matrix of `shape`: (rows, blocks, bytes) codes, and their scales."""
    return graph.op(
        "MatMulNBits", x, *weights, domain=CONTRIB, K=shape[1], N=shape[0], bits=bits,
        block_size=BLOCK, accuracy_level=4,
    )  # fmt: skip
