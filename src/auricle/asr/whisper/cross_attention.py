"""The two large products of cross-attention, in a graph. `states.step_inputs` feeds them."""

import numpy as np

from auricle.asr.whisper.states import TILE
from auricle.runtime.graph import CONTRIB, Graph, Value, ints
from auricle.runtime.linear import unit_rows

# The states fill a signed byte, so what they are multiplied by gets only 7 bits: see `quantised`.
_QUERY_STEP, _QUERY_ZERO = np.array(1 / 63, np.float32), np.array(64, np.uint8)
# A weight is two bytes. One alone would round the many small weights beside a peak to nothing.
_COARSE, _FINE = np.array(1 / 127, np.float32), np.array(1 / 127**2, np.float32)


def add_inputs(graph: Graph, width: int, int8: bool) -> None:
    """Declare the inputs that hold the encoder's states, in floats or in 8 bits."""
    for name, rows, columns in (("states", "frames", width), ("turned_states", width, "frames")):
        if int8:
            graph.input(name, ["windows", f"tiles of {name}", rows, TILE], np.int8)
        else:
            graph.input(name, ["windows", rows, columns])
    for name in ("centres", "scales") if int8 else ():
        graph.input(name, ["windows", 1, width])


def attend(graph: Graph, queries: str, width: int, int8: bool) -> tuple[str, str]:
    """For (windows, n, width) queries: the weighted sums of the states, and the weights."""
    return _in_bytes(graph, queries, width) if int8 else _in_floats(graph, queries)


def _in_floats(graph: Graph, queries: str) -> tuple[str, str]:
    def against(large: str, rows: str) -> str:
        """`rows @ large.T`, in the order that spares ONNX Runtime a copy of `large`."""
        product = graph.op("FusedMatMul", large, rows, domain=CONTRIB, transB=1)
        return graph.op("Transpose", product, perm=[0, 2, 1])

    weights = graph.op("Softmax", against("states", queries))
    return against("turned_states", weights), weights


def _in_bytes(graph: Graph, queries: str, width: int) -> tuple[str, str]:
    """No scale is shared between rows, so the windows of a batch do not affect each other."""
    op, one = graph.op, np.array(1, np.float32)

    def product(rows: str, tiles: str, columns: Value, step: Value, *zero: Value) -> str:
        rows = op("Unsqueeze", rows, ints(1))
        by_tile = op("MatMulIntegerToFloat", rows, tiles, step, one, *zero, domain=CONTRIB)
        joined = op("Reshape", op("Transpose", by_tile, perm=[0, 2, 1, 3]), ints(0, 0, -1))
        return op("Slice", joined, ints(0), columns, ints(2))

    # The centres add the same to every frame's score, which the softmax ignores.
    scaled, largest = unit_rows(graph, op("Mul", queries, "scales"))
    rounded = op("QuantizeLinear", scaled, _QUERY_STEP, _QUERY_ZERO)
    frames = op("Shape", "states", start=2, end=3)
    scores = product(rounded, "turned_states", frames, _QUERY_STEP, _QUERY_ZERO)
    weights = op("Softmax", op("Mul", scores, largest))

    shares, largest = unit_rows(graph, weights)
    coarse = op("QuantizeLinear", op("Sub", shares, np.asarray(_COARSE / 2)), _COARSE)
    fine = op("QuantizeLinear", op("Sub", shares, op("DequantizeLinear", coarse, _COARSE)), _FINE)
    both = product(op("Concat", coarse, fine, axis=1), "states", ints(width), _COARSE)
    first, second = graph.ops("Split", 2, both, axis=1, num_outputs=2)
    read = op("Mul", op("Add", first, op("Mul", second, _COARSE)), largest)
    return op("Add", op("Mul", read, "scales"), "centres"), weights
