"""Silero's detector of speech, rebuilt to take a long stretch in one call."""

import numpy as np
import onnx
from onnx import numpy_helper

from auricle.base.arrays import Floats
from auricle.runtime.graph import Graph, ints


def _weights(original: bytes) -> dict[str, Floats]:
    """The weights of the 16 kHz branch of Silero's own graph."""
    model = onnx.load_from_string(original)
    (switch,) = (node for node in model.graph.node if node.op_type == "If")
    (branch,) = (part.g for part in switch.attribute if part.name == "then_branch")
    return {
        node.output[0].rpartition("__")[2]: numpy_helper.to_array(node.attribute[0].t)
        for node in branch.node
        if node.op_type == "Constant" and "." in node.output[0]
    }


def sequence_graph(original: bytes, frame: int, context: int, size: int) -> bytes:
    """Rebuild Silero's ONNX graph, which takes one frame a call, to take many frames at once.

    The new graph takes (n, 1, `context` + `frame`) samples and the LSTM's two (1, 1, `size`)
    states. It gives (n,) probabilities of speech and the next states.
    """
    weights, graph = _weights(original), Graph()
    x = graph.input("frames", ["n", 1, frame + context])
    x = graph.op("Pad", x, ints(0, 0, 0, 0, 0, context), mode="reflect")
    x = graph.op("Conv", x, weights["stft.forward_basis_buffer"], strides=[128])
    real, imaginary = graph.ops("Split", 2, graph.op("Mul", x, x), axis=1, num_outputs=2)
    x = graph.op("Sqrt", graph.op("Add", real, imaginary))
    for index, stride in enumerate((1, 2, 2, 1)):
        kernel = [weights[f"encoder.{index}.reparam_conv.{part}"] for part in ("weight", "bias")]
        x = graph.op("Relu", graph.op("Conv", x, *kernel, pads=[1, 1], strides=[stride]))

    def gates(name: str) -> Floats:  # PyTorch orders them i, f, c, o and ONNX i, o, f, c.
        parts = np.split(weights[f"decoder.rnn.{name}"], 4)
        return np.concatenate([parts[index] for index in (0, 3, 1, 2)])[None]

    state = [graph.input(name, [1, 1, size]) for name in ("hidden", "cell")]
    bias = np.concatenate([gates("bias_ih"), gates("bias_hh")], axis=1)
    x, hidden, cell = graph.ops(
        "LSTM", 3, graph.op("Reshape", x, ints(-1, 1, size)),
        gates("weight_ih"), gates("weight_hh"), bias, "", *state, hidden_size=size,
    )  # fmt: skip
    x = graph.op("MatMul", graph.op("Relu", x), weights["decoder.decoder.2.weight"][0])
    x = graph.op("Sigmoid", graph.op("Add", x, weights["decoder.decoder.2.bias"]))
    graph.output("speech_probs", graph.op("Reshape", x, ints(-1)))
    graph.output("next_hidden", hidden)
    graph.output("next_cell", cell)
    return graph.serialise()
