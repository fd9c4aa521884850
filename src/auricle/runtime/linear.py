"""Matrix products in a graph, in float32 or with 8-bit weights."""

from enum import Enum

import numpy as np

from auricle.base.arrays import Floats
from auricle.runtime.graph import CONTRIB, Graph
from auricle.runtime.saturation import signed_products_saturate

Bytes = np.typing.NDArray[np.uint8]


class Kernel(Enum):
    """How a product is computed: in floats, or in 8 bits with one of two kinds of scale."""

    FLOAT = "float"
    TENSOR = "tensor"
    """One activation scale for the whole input: the fastest on many rows."""
    BLOCK = "block"
    """An activation scale for each block of each row: outliers and other rows do no harm."""


def linear(graph: Graph, x: str, weight: Floats, bias: Floats | None, kernel: Kernel) -> str:
    """Add `x @ weight.T + bias`, for a weight of shape (outputs, inputs)."""
    extra = [] if bias is None else [bias]
    if kernel is Kernel.FLOAT:
        product = graph.op("MatMul", x, weight.T)
        return product if bias is None else graph.op("Add", product, bias)
    if kernel is Kernel.TENSOR:
        values, scales = _quantise(weight)
        zero = np.full(len(weight), 128, np.uint8)
        stored = (
            (values.T, scales, zero)
            if signed_products_saturate()
            else ((values.T ^ 128).view(np.int8), scales, "")
        )
        return graph.op("DynamicQuantizeMatMul", x, *stored, *extra, domain=CONTRIB)
    outputs, inputs = weight.shape
    size = 128 if inputs > 64 else 64
    values, scales = _quantise(
        np.pad(weight, ((0, 0), (0, -inputs % size))).reshape(outputs, -1, size)
    )
    return block_product(graph, x, inputs, values, scales, 8, *extra)


def block_product(
    graph: Graph, x: str, inputs: int, values: Bytes, scales: Floats, bits: int, *bias: Floats
) -> str:
    """Add a product with weights of (outputs, blocks, bytes), centred on half their range."""
    return graph.op(
        "MatMulNBits", x, values, scales, "", "", *bias, domain=CONTRIB, K=inputs, N=len(values),
        bits=bits, block_size=values.shape[2] * 8 // bits, accuracy_level=4,
    )  # fmt: skip


def _quantise(weight: Floats) -> tuple[Bytes, Floats]:
    """Bytes centred on 128, and one scale for each vector along the last axis."""
    scales = np.maximum(np.maximum(weight.max(axis=-1), -weight.min(axis=-1)), 1e-12) / 127
    scaled = weight / scales[..., None]
    scaled += 128.5
    return scaled.astype(np.uint8), scales.astype(np.float32)
