"""Parakeet as two ONNX graphs, built straight from a checkpoint's tensors.

encoder   features -> the FastConformer's states, projected for the joint network, and some layers
step      a token, the prediction network's state and a frame -> the next token and its duration
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from onnx import TensorProto

from auricle.asr.parakeet.config import MAX_FRAMES, ParakeetConfig
from auricle.asr.parakeet.pruning import live_units
from auricle.base.arrays import Floats
from auricle.models.checkpoints import Checkpoint
from auricle.runtime.converted import OnPart
from auricle.runtime.graph import CONTRIB, Graph, ints, writing_graph
from auricle.runtime.linear import Kernel, linear

_EPSILON = 1e-5
# The layers, of 24, whose output a head reads. How a voice sounds is clearest around the eighth.
_READ_LAYERS = (3, 6, 7, 8, 10, 14, 22)


class _Builder:
    """Parakeet's building blocks, named as Transformers names their weights."""

    def __init__(
        self, graph: Graph, source: Checkpoint, config: ParakeetConfig, int8: bool
    ) -> None:
        self.graph, self.config, self.tensor, self.int8 = graph, config, source.tensor, int8
        self._names = set(source.names())

    def bias(self, name: str) -> Floats:
        if f"{name}.bias" in self._names:
            return self.tensor(f"{name}.bias")
        return np.zeros((), np.float32)

    def product(self, x: str, weight: Floats, bias: Floats, kernel: Kernel) -> str:
        kernel = kernel if self.int8 else Kernel.FLOAT
        return linear(self.graph, x, weight, bias if bias.ndim else None, kernel)

    def dense(self, x: str, name: str, kernel: Kernel = Kernel.TENSOR, scale: float = 1.0) -> str:
        """A linear layer, or a convolution of width 1."""
        weight = self.tensor(f"{name}.weight")
        weight = weight.reshape(len(weight), -1) * scale
        return self.product(x, weight, self.bias(name) * scale, kernel)

    def rows_of(self, table: Floats, take: Callable[[str], str]) -> str:
        """What `take` picks from a table, which an int8 graph keeps in 16 bits."""
        stored = self.graph.constant(table.astype("f2" if self.int8 else "f4"))
        return self.graph.op("Cast", take(stored), to=TensorProto.FLOAT)

    def norm(self, x: str, name: str) -> str:
        weight, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return self.graph.op("LayerNormalization", x, weight, bias, epsilon=_EPSILON)

    def silu(self, x: str) -> str:
        return self.graph.op("QuickGelu", x, domain=CONTRIB, alpha=1.0)


def _subsampled(build: _Builder, x: str) -> str:
    """(1, frames / 8, width) from the features, by three convolutions of stride 2."""
    graph, name = build.graph, "encoder.subsampling"
    x = graph.op("Unsqueeze", x, ints(0, 1))
    for number in (0, 2, 3, 5, 6):
        weight, bias = (build.tensor(f"{name}.layers.{number}.{p}") for p in ("weight", "bias"))
        depthwise = number in (2, 5)
        shape = {"pads": [1] * 4, "strides": [2, 2]} if weight.shape[-1] > 1 else {}
        x = graph.op("Conv", x, weight, bias, group=len(weight) if depthwise else 1, **shape)
        x = x if depthwise else graph.op("Relu", x)
    x = graph.op("Reshape", graph.op("Transpose", x, perm=[0, 2, 1, 3]), ints(0, 0, -1))
    scale = build.config.width**0.5 if build.config.scales_input else 1.0
    return build.dense(x, f"{name}.linear", Kernel.ROW, scale)


def _feed_forward(build: _Builder, x: str, layer: str, name: str) -> str:
    """Half of what a feed-forward module adds. In int8 its dead units are left out."""
    norm, first, second = (
        f"{layer}.{x}" for x in (f"norm_{name}", f"{name}.linear1", f"{name}.linear2")
    )
    inward, outward = build.tensor(f"{first}.weight"), build.tensor(f"{second}.weight")
    bias = build.bias(first)
    if build.int8:
        gain, shift = build.tensor(f"{norm}.weight"), build.tensor(f"{norm}.bias")
        kept = live_units(inward * gain, inward @ shift + bias, outward)
        inward, outward, bias = inward[kept], outward[:, kept], bias[kept] if bias.ndim else bias
    inner = build.silu(build.product(build.norm(x, norm), inward, bias, Kernel.TENSOR))
    return build.product(inner, outward / 2, build.bias(second) / 2, Kernel.TENSOR)


def _position_keys(build: _Builder, name: str) -> Floats:
    """(heads, head width, distances): the key of each distance, from the farthest back on."""
    width, heads = build.config.width, build.config.heads
    distances = np.arange(MAX_FRAMES - 1, -MAX_FRAMES, -1)
    angles = distances[:, None] / 10_000 ** (np.arange(0, width, 2) / width)
    sinusoids = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(len(angles), -1)
    keys = build.tensor(f"{name}.relative_k_proj.weight") @ sinusoids.T.astype(np.float32)
    return keys.reshape(heads, width // heads, -1)


def _attention(build: _Builder, x: str, name: str, frames: str) -> str:
    """Transformer-XL's attention: a term for the content, and one for the distance."""
    graph, heads = build.graph, build.config.heads
    content, position = (build.tensor(f"{name}.bias_{part}") for part in "uv")
    weight, bias = build.tensor(f"{name}.q_proj.weight"), build.bias(f"{name}.q_proj")
    query = build.product(x, weight, bias + content.ravel(), Kernel.TENSOR)
    key, value = (build.dense(x, f"{name}.{part}_proj") for part in "kv")

    # One distance more than is needed, so that reshaping shifts each row by one against the last.
    first = graph.op("Sub", ints(MAX_FRAMES), frames)
    last = graph.op("Add", ints(MAX_FRAMES), frames)
    keys = np.pad(_position_keys(build, name), ((0, 0), (0, 0), (0, 1))) * content.shape[1] ** -0.5
    near = build.rows_of(keys, lambda table: graph.op("Slice", table, first, last, ints(2)))
    by_head = graph.op(
        "Add", graph.op("Reshape", query, ints(-1, *content.shape)), position - content
    )
    scores = graph.op("MatMul", graph.op("Transpose", by_head, perm=[1, 0, 2]), near)
    flat = graph.op("Reshape", scores, ints(heads, -1))
    flat = graph.op("Slice", flat, graph.op("Sub", frames, ints(1)), ints(-1), ints(1))
    shifted = graph.op(
        "Reshape", flat, graph.op("Concat", ints(1, heads), frames, ints(-1), axis=0)
    )
    bias_ = graph.op("Slice", shifted, ints(0), frames, ints(3))
    mixed = graph.op(
        "MultiHeadAttention", query, key, value, "", "", bias_, domain=CONTRIB, num_heads=heads
    )
    return build.dense(mixed, f"{name}.o_proj")


def _convolution(build: _Builder, x: str, name: str) -> str:
    """The Conformer's convolution module, with its batch norm folded into the depthwise filter."""
    graph = build.graph
    value, gate = graph.ops(
        "Split", 2, build.dense(x, f"{name}.pointwise_conv1"), axis=2, num_outputs=2
    )
    x = graph.op("Mul", value, graph.op("Sigmoid", gate))
    gain, shift, mean, variance = (
        build.tensor(f"{name}.norm.{p}") for p in ("weight", "bias", "running_mean", "running_var")
    )
    gain = gain / np.sqrt(variance + _EPSILON)
    weight = build.tensor(f"{name}.depthwise_conv.weight") * gain[:, None, None]
    bias = (build.bias(f"{name}.depthwise_conv") - mean) * gain + shift
    # In two dimensions, for which alone ONNX Runtime has a fast depthwise kernel.
    x = graph.op("Unsqueeze", graph.op("Transpose", x, perm=[0, 2, 1]), ints(2))
    reach = weight.shape[-1] // 2
    x = graph.op("Conv", x, weight[:, :, None], bias, group=len(weight), pads=[0, reach] * 2)
    x = graph.op("Transpose", graph.op("Squeeze", x, ints(2)), perm=[0, 2, 1])
    return build.dense(build.silu(x), f"{name}.pointwise_conv2")


def _encoder(build: _Builder) -> None:
    graph = build.graph
    x = _subsampled(build, graph.input("features", ["frames", build.config.mel_bands]))
    frames = graph.op("Shape", x, start=1, end=2)
    outputs = [x]
    for index in range(build.config.layers):
        layer = f"encoder.layers.{index}"
        x = graph.op("Add", x, _feed_forward(build, x, layer, "feed_forward1"))
        normed = build.norm(x, f"{layer}.norm_self_att")
        x = graph.op("Add", x, _attention(build, normed, f"{layer}.self_attn", frames))
        normed = build.norm(x, f"{layer}.norm_conv")
        x = graph.op("Add", x, _convolution(build, normed, f"{layer}.conv"))
        x = graph.op("Add", x, _feed_forward(build, x, layer, "feed_forward2"))
        x = build.norm(x, f"{layer}.norm_out")
        outputs.append(x)
    states = build.dense(x, "encoder_projector", Kernel.ROW)
    graph.output("states", graph.op("Squeeze", states, ints(0)))
    read = (outputs[round(n * build.config.layers / 24)] for n in _READ_LAYERS)
    graph.output("layers", graph.op("Concat", *read, axis=0))


def _step(build: _Builder) -> None:
    """Every product has scales for each row, so the rows of a batch do not disturb each other."""
    graph, config, kernel = build.graph, build.config, Kernel.ROW
    tokens = graph.input("tokens", ["rows"], np.int64)
    frames = graph.input("frames", ["rows", config.decoder_width])
    count = 2 * config.decoder_layers
    state = graph.input("state", ["rows", count * config.decoder_width])
    before, after = graph.ops("Split", count, state, axis=1, num_outputs=count), []
    table = build.tensor("decoder.embedding.weight")
    x = build.rows_of(table, lambda stored: graph.op("Gather", stored, tokens))
    for layer in range(config.decoder_layers):
        hidden, cell = before[2 * layer : 2 * layer + 2]
        weights, biases = (
            [build.tensor(f"decoder.lstm.{kind}_{part}_l{layer}") for part in ("ih", "hh")]
            for kind in ("weight", "bias")
        )
        joined = graph.op("Concat", x, hidden, axis=1)
        gates = build.product(joined, np.hstack(weights), biases[0] + biases[1], kernel)
        let_in, keep, new, let_out = graph.ops("Split", 4, gates, axis=1, num_outputs=4)
        added = graph.op("Mul", graph.op("Sigmoid", let_in), graph.op("Tanh", new))
        cell = graph.op("Add", graph.op("Mul", graph.op("Sigmoid", keep), cell), added)
        x = graph.op("Mul", graph.op("Sigmoid", let_out), graph.op("Tanh", cell))
        after += [x, cell]
    joint = graph.op("Add", frames, build.dense(x, "decoder.decoder_projector", kernel))
    logits = build.dense(graph.op("Relu", joint), "joint.head", kernel)
    parts = graph.ops("Split", 2, logits, ints(config.vocabulary, len(config.durations)), axis=1)
    for name, part in zip(("token_logprobs", "duration_logprobs"), parts, strict=True):
        graph.output(name, graph.op("LogSoftmax", part))
    graph.output("next_state", graph.op("Concat", *after, axis=1))


def write_graphs(
    source: Checkpoint, config: ParakeetConfig, int8: bool, folder: Path, on_part: OnPart
) -> None:
    """Write each graph with its weights beside it."""
    for name, add_nodes in (("encoder", _encoder), ("step", _step)):
        with writing_graph(folder, name, on_part) as graph:
            add_nodes(_Builder(graph, source, config, int8))
