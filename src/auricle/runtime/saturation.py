"""Asking the processor which form of 8-bit weights it multiplies rightly."""

from functools import cache

import numpy as np

from auricle.runtime.sessions import Session


@cache
def signed_products_saturate() -> bool:
    """Whether this CPU clips sums of uint8 x int8 products, as x86 without VNNI does."""
    (y,) = Session.kept("saturation-1", _probe).run(x=np.full((4, 64), 255, np.uint8))
    return bool((y != 64 * 255 * 127).any())


def _probe() -> bytes:
    from auricle.runtime.graph import Graph

    graph = Graph()
    x = graph.input("x", [4, 64], np.uint8)
    graph.output("y", graph.op("MatMulInteger", x, np.full((64, 16), 127, np.int8)), np.int32)
    return graph.serialise()
