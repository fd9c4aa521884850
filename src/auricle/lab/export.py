"""Exporting a network to ONNX with int8 matrices, checked against PyTorch, and loading it back."""

import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from torch import Tensor, nn

from auricle.base.arrays import Floats, Ints
from auricle.base.files import atomic_file
from auricle.errors import ModelError
from auricle.models.exported_weights import SCALES, VALUES, stored_weights
from auricle.runtime.sessions import Session

# The largest relative error of an output, by its norm, with which a graph is still written.
_TOLERANCE = 1e-3


def round_weights(network: nn.Module) -> None:
    """Round the learned matrices to what int8 can store, so that what is measured is what ships."""
    for weight in _matrices(network).values():
        values, scales = _as_int8(weight.numpy())
        weight.copy_(torch.tensor(values * scales))


def export_onnx(
    network: nn.Module,
    sample: dict[str, Tensor],
    path: Path,
    describe: Callable[[onnx.ModelProto], None] = lambda model: None,
) -> float:
    """Write a network that went through `round_weights`, and return the graph's relative error.

    `sample` names the graph's inputs. An `input` is (batch, time, ...) and free in both; any other
    is free in its batch. Nothing is written unless ONNX Runtime agrees with PyTorch on `sample`,
    and on a shorter cut of it. `describe` may rename the graph's inputs and outputs, and add notes.
    """
    network.eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    free = torch.export.Dim.AUTO
    with warnings.catch_warnings(action="ignore"):
        # Optimising would fold the weights and lose the names that `load_exported` goes by.
        program = torch.onnx.export(
            network,
            tuple(sample.values()),
            input_names=list(sample),
            dynamic_shapes=[
                {0: free, 1: free} if name == "input" else {0: free} for name in sample
            ],
            opset_version=20,
            dynamo=True,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    _strip_notes(model)
    _quantise(model.graph, set(_matrices(network)))
    describe(model)
    content = model.SerializeToString()

    session, worst = Session(content), 0.0
    cut = {name: values[:1] for name, values in sample.items()}
    if "input" in cut:
        cut["input"] = cut["input"][:, : cut["input"].shape[1] // 4 * 2]
    for case in (sample, cut):
        with torch.no_grad():
            outputs = network(*case.values())
        expected = outputs if isinstance(outputs, tuple) else (outputs,)
        arrays = dict(zip(session.input_shapes, (x.numpy() for x in case.values()), strict=True))
        for found, wanted in zip(session.run(**arrays), expected, strict=True):
            error = float((torch.tensor(found) - wanted).norm() / wanted.norm())
            if not error <= _TOLERANCE:
                raise ModelError(f"the exported graph differs from the network by {error:.2g}")
            worst = max(worst, error)
    with atomic_file(path) as file:
        file.write(content)
    return worst


def weights_as_stored(network: nn.Module) -> dict[str, NDArray[Any]]:
    """The network's weights as its export holds them: matrices as int8 values and scales."""
    stored: dict[str, NDArray[Any]] = {k: x.numpy() for k, x in network.state_dict().items()}
    for name in _matrices(network):
        stored[name + VALUES], stored[name + SCALES] = _as_int8(stored.pop(name))
    return stored


def load_exported(network: nn.Module, path: Path) -> None:
    """Set the weights of `network` from its export. Those that no output needs are not in it."""
    stored = stored_weights(path)
    own = dict(network.named_parameters()) | dict(network.named_buffers())
    for name, values in stored.items():
        if name.endswith(SCALES):
            continue
        if name.endswith(VALUES):
            name = name.removesuffix(VALUES)
            values = values * stored[name + SCALES]
        if name not in own or own[name].shape != values.shape:
            raise ModelError(f"{path}: its weight {name} does not fit the recipe's network")
        own[name].data.copy_(torch.tensor(values))


def _strip_notes(model: onnx.ModelProto) -> None:
    """Drop the exporter's notes, which hold stack traces with local paths, and unused nodes."""
    graph = model.graph
    needed = {output.name for output in graph.output}
    for index in reversed(range(len(graph.node))):
        if needed.intersection(graph.node[index].output):
            needed.update(graph.node[index].input)
        else:
            del graph.node[index]
    for index in reversed(range(len(graph.initializer))):
        if graph.initializer[index].name not in needed:
            del graph.initializer[index]
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for function in model.functions:
        parts += [function, *function.node]
    for part in parts:
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


def _quantise(graph: onnx.GraphProto, names: set[str]) -> None:
    """Store these matrices as int8 with a scale for each row. They are expanded on loading."""
    for tensor in list(graph.initializer):
        if (name := tensor.name) in names:
            values, scales = _as_int8(numpy_helper.to_array(tensor))
            tensor.CopyFrom(numpy_helper.from_array(values, name + VALUES))
            graph.initializer.append(numpy_helper.from_array(scales, name + SCALES))
            cast = helper.make_node(
                "Cast", [name + VALUES], [f"{name}.cast"], to=onnx.TensorProto.FLOAT
            )
            graph.node.insert(0, helper.make_node("Mul", [f"{name}.cast", name + SCALES], [name]))
            graph.node.insert(0, cast)


def _as_int8(matrix: Floats) -> tuple[Ints, Floats]:
    scales = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12) / 127
    return np.rint(matrix / scales).astype(np.int8), scales


def _matrices(network: nn.Module) -> dict[str, Tensor]:
    return {name: weight.data for name, weight in network.named_parameters() if weight.ndim == 2}
