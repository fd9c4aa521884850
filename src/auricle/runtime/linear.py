"""Matrix products in a graph, in float32 or with 8-bit weights."""

from collections.abc import Callable
from enum import Enum

import numpy as np
from numpy.typing import NDArray

from auricle.base.arrays import Floats
from auricle.runtime.graph import CONTRIB, Graph, Value, ints

# The scale and the zero point that put -1 to 1 into an unsigned byte.
_STEP, _ZERO = np.array(1 / 127, np.float32), np.array(128, np.uint8)


class Kernel(Enum):
    """How a product is computed: in floats, or in 8 bits with one of two kinds of scale."""

    FLOAT = "float"
    TENSOR = "tensor"
    """One activation scale for the whole input, which is the fastest."""
    ROW = "row"
    """An activation scale for each row, so that other rows do no harm."""


def linear(graph: Graph, x: str, weight: Floats, bias: Floats | None, kernel: Kernel) -> str:
    """Add `x @ weight.T + bias`, for a weight of shape (outputs, inputs)."""
    if kernel is Kernel.TENSOR:
        extra: list[Value] = [] if bias is None else ["", bias]
        return graph.op("DynamicQuantizeMatMul", x, *quantised(weight), *extra, domain=CONTRIB)
    product = grouped_linear(graph, x, weight[None], kernel)
    return product if bias is None else graph.op("Add", product, bias)


def grouped_linear(graph: Graph, x: str, weights: Floats, kernel: Kernel) -> str:
    """Cut the rows of `x` into equal groups, multiply each by its own weight, and join them again.

    `weights` is (groups, outputs, inputs). Any 8-bit `kernel` has a scale for each row.
    """

    def by_group(rows: str, product: Callable[[str, Floats], str]) -> str:
        if (count := len(weights)) == 1:
            return product(rows, weights[0])
        groups = graph.ops("Split", count, rows, axis=-1, num_outputs=count)
        return graph.op("Concat", *map(product, groups, weights), axis=-1)

    def in_bytes(rows: str, weight: Floats) -> str:
        values, scales = quantised(weight)
        return graph.op("MatMulIntegerToFloat", rows, values, _STEP, scales, _ZERO, domain=CONTRIB)

    if kernel is Kernel.FLOAT:
        return by_group(x, lambda rows, weight: graph.op("MatMul", rows, weight.T))
    rows, largest = unit_rows(graph, x)
    rows = graph.op("QuantizeLinear", rows, _STEP, _ZERO)
    return graph.op("Mul", by_group(rows, in_bytes), largest)


def unit_rows(graph: Graph, x: str) -> tuple[str, str]:
    """Each row divided by its largest magnitude, and those magnitudes."""
    largest = graph.op("ReduceMax", graph.op("Abs", x), ints(-1))
    largest = graph.op("Add", largest, np.array(1e-20, np.float32))
    return graph.op("Div", x, largest), largest


def quantised(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    """A weight of (outputs, inputs) as signed bytes of (inputs, outputs), and each output's scale.

    x86 without VNNI adds the products of two neighbouring inputs in 16 bits, and clips the sum.
    So the scales keep each such pair of weights within 128 together, which 255 cannot overflow.
    That costs under half a bit, and unsigned weights, which need no such care, are a third slower.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    largest = np.maximum(*(np.abs(x).max(axis=1, initial=1e-12) for x in (weight, pairs)))
    scales = (largest / 127).astype(np.float32)
    return np.rint(weight / scales[:, None]).astype(np.int8).T, scales
