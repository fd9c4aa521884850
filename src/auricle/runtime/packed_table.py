"""A compressed table in a graph that is to be shipped, where its arrays are stored once, packed.

What the output layer needs in another layout is made of them by nodes without any input of the
graph, which ONNX Runtime works out as it opens the file.
"""

import math

import numpy as np
from onnx import TensorProto

from auricle.models.tables.codes import Code, Integers, Plain, Train, unpack
from auricle.models.tables.table import EncodedPart, Table
from auricle.runtime.graph import Graph, ints
from auricle.runtime.table_logits import BLOCK, fits_blocks, logits_by, packed_product

_BYTES = np.arange(256, dtype=np.uint8)[:, None]


class PackedTable:
    """Adds a table's arrays to a graph, and then lookups and logits that read them."""

    def __init__(self, graph: Graph, table: Table) -> None:
        self._graph, self._table = graph, table
        self._basis = None if table.basis is None else self._floats(graph.constant(table.basis))
        self._arrays = {
            id(part): {name: graph.constant(x) for name, x in part.stored().arrays.items()}
            for tier in table.tiers
            for part in tier
        }

    def rows(self, ids: str) -> str:
        """`Table.rows` of (n,) ids. A removed token gets the mean."""
        table, op = self._table, self._graph.op
        places = (
            ids
            if table.places is None
            else op("Cast", op("Gather", table.places, ids), to=TensorProto.INT64)
        )
        span, terms = table.width if table.basis is None else len(table.basis), []
        for tier, start in zip(table.tiers, table.starts, strict=False):
            own = op("Sub", places, ints(start))
            inside = op("Min", op("Max", own, ints(0)), ints(tier[0].count - 1))
            parts = [
                self._decoded(
                    part.code,
                    {name: op("Gather", x, inside) for name, x in self._arrays[id(part)].items()},
                )
                for part in tier
            ]
            rest = span - sum(part.code.width for part in tier)
            rows = op("Pad", op("Concat", *parts, axis=1), ints(0, 0, 0, rest))
            terms.append(
                op("Mul", rows, op("Unsqueeze", self._floats(op("Equal", own, inside)), ints(1)))
            )
        rows = op("Sum", *terms)
        rows = rows if table.scales is None else op("Mul", rows, table.scales)
        rows = op("MatMul", rows, self._basis) if self._basis else rows
        return rows if table.mean is None else op("Add", rows, table.mean)

    def logits(self, hidden: str) -> str:
        """`Table.logits` of (n, width) hidden states."""
        op = self._graph.op
        x = op("MatMul", hidden, op("Transpose", self._basis)) if self._basis else hidden
        return logits_by(self._graph, hidden, x, self._table, self._product)

    def _product(self, x: str, part: EncodedPart) -> str:
        code, arrays, op = part.code, self._arrays[id(part)], self._graph.op
        if not fits_blocks(code):
            return op("MatMul", x, op("Transpose", self._decoded(code, arrays)))
        codes, scales, bits = arrays["codes"], self._floats(arrays["scales"]), code.bits
        if bits == 2:  # The same values in 4 bits: (code - 1.5) * s = (2 * code + 5 - 8) * s / 2.
            wider = 2 * unpack(_BYTES, 2) + 5
            codes = self._looked_up(wider[:, ::2] | wider[:, 1::2] << 4, codes)
            scales, bits = op("Mul", scales, np.array(0.5, np.float32)), 4
        blocks, stored = (
            math.ceil(code.width / BLOCK),
            code.layout["codes"][0][0] * bits // code.bits,
        )
        codes = op("Pad", codes, ints(0, 0, 0, blocks * BLOCK * bits // 8 - stored))
        scales = op("Tile", op("Unsqueeze", scales, ints(2)), ints(1, 1, blocks // code.groups))
        weights = op("Reshape", codes, ints(0, blocks, -1)), op("Reshape", scales, ints(0, -1))
        return packed_product(self._graph, x, weights, (part.count, code.width), bits)

    def _decoded(self, code: Code, arrays: dict[str, str]) -> str:
        """`Code.decode`."""
        op = self._graph.op

        def shaped(x: str, *shape: int) -> str:
            return op("Reshape", x, ints(0, *shape))

        def cut(x: str) -> str:
            return op("Slice", shaped(x, -1), ints(0), ints(code.width), ints(1))

        if isinstance(code, Plain):
            return self._floats(arrays["floats"])
        if isinstance(code, Integers):
            levels = unpack(_BYTES, code.bits).astype(np.float32) - np.float32(code.zero)
            grouped = shaped(cut(self._looked_up(levels, arrays["codes"])), code.groups, -1)
            return shaped(op("Mul", grouped, shaped(self._floats(arrays["scales"]), -1, 1)), -1)
        if isinstance(code, Train):
            rows = arrays["core0"]
            for k, rank in enumerate(code.ranks, 1):
                rows = op("MatMul", shaped(rows, -1, rank), shaped(arrays[f"core{k}"], rank, -1))
            return cut(rows)
        rows = arrays["core"]
        for k, rank in enumerate(code.ranks):
            rows = op(
                "MatMul",
                op("Transpose", shaped(rows, rank, -1), perm=[0, 2, 1]),
                arrays[f"factor{k}"],
            )
        return cut(rows)

    def _looked_up(self, meanings: np.typing.NDArray[np.generic], codes: str) -> str:
        """Replace each byte of (n, bytes) by its row of (256, values)."""
        op = self._graph.op
        return op(
            "Reshape", op("Gather", meanings, op("Cast", codes, to=TensorProto.INT32)), ints(0, -1)
        )

    def _floats(self, x: str) -> str:
        return self._graph.op("Cast", x, to=TensorProto.FLOAT)
