"""The two large products of cross-attention, in a graph. `states.step_inputs` feeds them."""

import numpy as np

from auricle.asr.whisper.config import ENCODER_FRAMES
from auricle.asr.whisper.states import TILE
from auricle.runtime.graph import CONTRIB, Graph, ints
from auricle.runtime.saturation import signed_products_saturate

_ONE, _MIDDLE = np.array(1, np.float32), np.array(128, np.uint8)
# A weight is two bytes. One alone would round the many small weights of a broad head to nothing.
_COARSE, _FINE = np.array(1 / 127, np.float32), np.array(1 / 127 / 254, np.float32)


def add_inputs(graph: Graph, width: int, int8: bool) -> None:
    """Declare the inputs that hold the encoder's states, in floats or in 8 bits."""
    kind = np.float32 if not int8 else np.uint8 if signed_products_saturate() else np.int8
    graph.input("states", ["windows", ENCODER_FRAMES, width], kind)
    turned = [-(-ENCODER_FRAMES // TILE), width, TILE] if int8 else [width, ENCODER_FRAMES]
    graph.input("turned_states", ["windows", *turned], kind)
    for name in ("centres", "scales") if int8 else ():
        graph.input(name, ["windows", 1, width])


def attend(graph: Graph, queries: str, int8: bool) -> tuple[str, str]:
    """For (windows, n, width) queries: the weighted sums of the states, and the weights."""
    return (_in_bytes if int8 else _in_floats)(graph, queries)


def _in_floats(graph: Graph, queries: str) -> tuple[str, str]:
    def against(large: str, rows: str) -> str:
        """`rows @ large.T`, in the order that spares ONNX Runtime a copy of `large`."""
        product = graph.op("FusedMatMul", large, rows, domain=CONTRIB, transB=1)
        return graph.op("Transpose", product, perm=[0, 2, 1])

    weights = graph.op("Softmax", against("states", queries))
    return against("turned_states", weights), weights


def _in_bytes(graph: Graph, queries: str) -> tuple[str, str]:
    """No scale is shared between rows, so the windows of a batch do not affect each other."""
    op, zero = graph.op, [_MIDDLE] if signed_products_saturate() else []

    def product(rows: str, large: str) -> str:
        return op("MatMulIntegerToFloat", rows, large, _ONE, _ONE, _MIDDLE, *zero, domain=CONTRIB)

    # The centres add the same to every frame's score, which the softmax ignores.
    scaled = op("Mul", queries, "scales")
    largest = op("Max", op("ReduceMax", op("Abs", scaled), ints(2)), np.array(1e-20, np.float32))
    unit = op("Mul", largest, _COARSE)
    rounded = op("QuantizeLinear", op("Div", scaled, unit), _ONE, _MIDDLE)
    by_tile = product(op("Unsqueeze", rounded, ints(1)), "turned_states")
    scores = op("Reshape", op("Transpose", by_tile, perm=[0, 2, 1, 3]), ints(0, 0, -1))
    scores = op("Slice", scores, ints(0), ints(ENCODER_FRAMES), ints(2))
    weights = op("Softmax", op("Mul", scores, unit))

    coarse = op("QuantizeLinear", weights, _COARSE, _MIDDLE)
    rest = op("Sub", weights, op("DequantizeLinear", coarse, _COARSE, _MIDDLE))
    both = op("Concat", coarse, op("QuantizeLinear", rest, _FINE, _MIDDLE), axis=1)
    first, second = graph.ops("Split", 2, product(both, "states"), axis=1, num_outputs=2)
    read = op("Add", op("Mul", first, _COARSE), op("Mul", second, _FINE))
    return op("Add", op("Mul", read, "scales"), "centres"), weights
