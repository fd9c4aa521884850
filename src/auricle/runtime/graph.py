"""A small builder of ONNX graphs."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from auricle.base.files import atomic_file

Value = str | NDArray[Any]
"""The name of a tensor in the graph, or a constant."""

CONTRIB = "com.microsoft"
_INLINE_BYTES = 1024
_ALIGNMENT = 64


def ints(*values: int) -> NDArray[np.int64]:
    """A one-dimensional int64 constant, as ONNX takes shapes, axes and bounds."""
    return np.array(values, np.int64)


class Graph:
    """Collects nodes. With `weights`, large constants stream to that file as external data.

    `on_write` then gets the size of each in bytes.
    """

    def __init__(
        self,
        weights: BinaryIO | None = None,
        location: str = "",
        on_write: Callable[[int], object] = lambda size: None,
    ) -> None:
        self._weights, self._location, self._on_write = weights, location, on_write
        self._graph = helper.make_graph([], "auricle", [], [])

    def input(self, name: str, shape: Sequence[int | str], dtype: type = np.float32) -> str:
        """Declare an input and return its name. A text in `shape` is a free axis."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def output(self, name: str, value: str, dtype: type = np.float32) -> None:
        """Give out the tensor `value` under `name`."""
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph.node.append(helper.make_node("Identity", [value], [name]))
        self._graph.output.append(helper.make_tensor_value_info(name, kind, None))

    def constant(self, array: NDArray[Any]) -> str:
        """Store an array and return its name."""
        name = f"c{len(self._graph.initializer)}"
        if self._weights is None or array.nbytes <= _INLINE_BYTES:
            self._graph.initializer.append(numpy_helper.from_array(array, name))
            return name
        self._weights.write(bytes(-self._weights.tell() % _ALIGNMENT))
        tensor = self._graph.initializer.add(
            name=name,
            dims=array.shape,
            data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
            data_location=onnx.TensorProto.EXTERNAL,
        )
        place = {"location": self._location, "offset": self._weights.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._weights.write(np.ascontiguousarray(array).data)
        self._on_write(array.nbytes)
        return name

    def op(self, kind: str, *inputs: Value, **attributes: Any) -> str:
        """Add a node of the ONNX operator `kind`, and return the name of its one output."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: Value, **attributes: Any) -> list[str]:
        """Add a node with `count` outputs."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        outputs = [f"{kind}{len(self._graph.node)}_{index}" for index in range(count)]
        self._graph.node.append(helper.make_node(kind, names, outputs, **attributes))
        return outputs

    def serialise(self) -> bytes:
        """The bytes of the ONNX file."""
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid(CONTRIB, 1)]
        model = helper.make_model(self._graph, opset_imports=opsets, ir_version=9)
        return bytes(model.SerializeToString())


@contextmanager
def writing_graph(folder: Path, name: str, on_write: Callable[[int], object]) -> Iterator[Graph]:
    """A graph that becomes NAME.onnx in `folder`. Its weights go to NAME.data as they are added."""
    with atomic_file(folder / f"{name}.data") as weights:
        yield (graph := Graph(weights, f"{name}.data", on_write))
    with atomic_file(folder / f"{name}.onnx") as file:
        file.write(graph.serialise())
