"""Whisper as three ONNX graphs, built straight from a checkpoint's tensors.

front   mel -> the first layer's output, and the early features that the speaker network reads
back    the remaining encoder layers
step    new tokens' rows, the cache and the states -> logits, and where the alignment heads look

front and back take any whole number of 80 ms, up to 30 s. At that rate front also gives the
convolutions' output, and back that of every layer. Both may work on fewer frames than they give:
`spread` says which of those stands for each frame of the result.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from auricle.asr.whisper import cross_attention
from auricle.asr.whisper.config import COARSE_FRAMES, WhisperConfig
from auricle.asr.whisper.token_table import write_table
from auricle.base.arrays import Floats
from auricle.models.checkpoints import Checkpoint
from auricle.models.tables.folder import check_weights, output_table, read_tables
from auricle.runtime.converted import OnPart
from auricle.runtime.graph import CONTRIB, Graph, ints, writing_graph
from auricle.runtime.linear import Kernel, grouped_linear, linear
from auricle.runtime.table_logits import table_logits


class _Builder:
    """Whisper's building blocks, named as Transformers names their weights."""

    def __init__(self, graph: Graph, source: Checkpoint, config: WhisperConfig, int8: bool) -> None:
        self.graph, self.config, self._source, self.int8 = graph, config, source, int8
        self.tables = read_tables(source)
        self._prefix = "" if "encoder.conv1.weight" in source.names() else "model."

    def tensor(self, name: str) -> Floats:
        return self._source.tensor(self._prefix + name)

    def logits(self, x: str, kernel: Kernel) -> str:
        if (table := output_table(self.tables)) is not None:
            return table_logits(self.graph, x, table, kernel if self.int8 else Kernel.FLOAT)
        if "proj_out.weight" in self._source.names():
            return self.product(x, self._source.tensor("proj_out.weight"), None, kernel)
        return self.product(x, self.tensor("decoder.embed_tokens.weight"), None, kernel)

    def product(self, x: str, weight: Floats, bias: Floats | None, kernel: Kernel) -> str:
        return linear(self.graph, x, weight, bias, kernel if self.int8 else Kernel.FLOAT)

    def dense(self, x: str, name: str, kernel: Kernel, scale: float = 1.0) -> str:
        bias = None if name.endswith("k_proj") else self.tensor(f"{name}.bias") * scale
        return self.product(x, self.tensor(f"{name}.weight") * scale, bias, kernel)

    def norm(self, x: str, name: str) -> str:
        weight, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return self.graph.op("LayerNormalization", x, weight, bias, epsilon=1e-5)

    def gelu(self, x: str) -> str:
        return self.graph.op("Gelu", x, domain=CONTRIB)

    def feed_forward(self, x: str, layer: str, first: Kernel, second: Kernel) -> str:
        inner = self.dense(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1", first)
        return self.graph.op("Add", x, self.dense(self.gelu(inner), f"{layer}.fc2", second))

    def encoder_layer(self, x: str, index: int) -> str:
        layer, kernel = f"encoder.layers.{index}", Kernel.TENSOR
        normed = self.norm(x, f"{layer}.self_attn_layer_norm")
        query, *others = (self.dense(normed, f"{layer}.self_attn.{x}_proj", kernel) for x in "qkv")
        qkv, heads = [query, *map(self.spread, others)], self.config.encoder_heads
        mixed = self.graph.op("MultiHeadAttention", *qkv, domain=CONTRIB, num_heads=heads)
        x = self.graph.op("Add", x, self.dense(mixed, f"{layer}.self_attn.out_proj", kernel))
        # Past the first layer a few huge activations reach fc2, and would drown all the others.
        return self.feed_forward(x, layer, kernel, Kernel.ROW if index else kernel)

    def spread(self, x: str) -> str:
        """A row for each frame of the result, from the frames that are worked on."""
        return self.graph.op("Gather", x, "spread", axis=1)

    def coarse(self, x: str) -> str:
        """The mean of each 80 ms."""
        shape = ints(1, -1, COARSE_FRAMES, self.config.width)
        groups = self.graph.op("Reshape", self.spread(x), shape)
        return self.graph.op("ReduceMean", groups, ints(2), keepdims=0)

    def positions(self) -> str:
        """Declare which frames are worked on, and give their rows of the encoder's table."""
        self.graph.input("spread", ["all frames"], np.int64)
        places = self.graph.input("places", [1, "frames"], np.int64)
        return self.graph.op("Gather", self.tensor("encoder.embed_positions.weight"), places)


def _front(build: _Builder) -> None:
    graph, width = build.graph, build.config.width
    x = graph.input("mel", [1, build.config.mel_bands, "mel frames"])
    for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
        weight, bias = build.tensor(f"{name}.weight"), build.tensor(f"{name}.bias")
        x = build.gelu(graph.op("Conv", x, weight, bias, pads=[1, 1], strides=[stride]))
    convolved = graph.op("Transpose", x, perm=[0, 2, 1])
    placed = graph.op("Add", convolved, build.positions())
    hidden = build.encoder_layer(placed, 0)
    graph.output("hidden", hidden)
    # What the convolutions give and what the layer adds, without the positions, at 40 ms.
    early = graph.op("Concat", convolved, graph.op("Sub", hidden, placed), axis=2)
    pairs = graph.op("Reshape", build.spread(early), ints(-1, 2, 2 * width))
    graph.output("early", graph.op("ReduceMean", pairs, ints(1), keepdims=0))
    graph.output("layers", build.coarse(convolved))


def _back(build: _Builder) -> None:
    graph, positions = build.graph, build.coarse(build.positions())
    layers = [graph.input("hidden", [1, "frames", build.config.width])]
    for index in range(1, build.config.encoder_layers):
        layers.append(build.encoder_layer(layers[-1], index))
    graph.output("states", build.spread(build.norm(layers[-1], "encoder.layer_norm")))
    joined = graph.op("Concat", *map(build.coarse, layers), axis=0)
    graph.output("layers", graph.op("Sub", joined, positions))


def _cross_attention(build: _Builder, x: str, name: str) -> tuple[str, str]:
    """The layer's output and its weights, without ever making the frames' keys and values.

    As q·(Ks) is (Kᵀq)·s, and a weighted sum of Vs is V times that of s, every head of every layer
    can read the states themselves. They fit the processor's cache, where keys and values, which
    are twice as large for each layer, would come from memory at every token.
    """
    graph, width, heads = build.graph, build.config.width, build.config.decoder_heads

    def by_head(joined: str, matrices: Floats) -> str:
        return grouped_linear(graph, joined, matrices, Kernel.ROW if build.int8 else Kernel.FLOAT)

    keys, values = (build.tensor(f"{name}.{x}_proj.weight").reshape(heads, -1, width) for x in "kv")
    query = build.dense(x, f"{name}.q_proj", Kernel.ROW, (width // heads) ** -0.5)
    wide = by_head(query, keys.transpose(0, 2, 1))
    by_window = graph.op("Concat", graph.op("Shape", "states", end=1), ints(-1, width), axis=0)
    queries = graph.op("Reshape", wide, by_window)
    read, weights = cross_attention.attend(graph, queries, width, build.int8)
    read = graph.op("Reshape", read, graph.op("Shape", wide))
    # The weights sum to one, so the values' bias passes through.
    mixed = graph.op("Add", by_head(read, values), build.tensor(f"{name}.v_proj.bias"))
    return build.dense(mixed, f"{name}.out_proj", Kernel.ROW), weights


def _step(build: _Builder) -> None:
    """Rows are grouped by window, so that the beams of a window share its states."""
    graph, config, kernel = build.graph, build.config, Kernel.ROW
    width, heads = config.width, config.decoder_heads
    size = width // heads
    positions = graph.input("positions", ["new"], np.int64)
    x = graph.op(
        "Add",
        graph.input("embedded", ["rows", "new", width]),
        graph.op("Gather", build.tensor("decoder.embed_positions.weight"), positions),
    )
    cross_attention.add_inputs(graph, width, build.int8)
    watched, caches = [], {}
    for index in range(config.decoder_layers):
        layer = f"decoder.layers.{index}"
        past = [graph.input(f"past_{part}{index}", ["rows", heads, "old", size]) for part in "kv"]
        normed = build.norm(x, f"{layer}.self_attn_layer_norm")
        qkv = [build.dense(normed, f"{layer}.self_attn.{part}_proj", kernel) for part in "qkv"]
        mixed, caches[f"present_k{index}"], caches[f"present_v{index}"] = graph.ops(
            "MultiHeadAttention", 3, *qkv, "", "", "", *past,
            domain=CONTRIB, num_heads=heads, unidirectional=1,
        )  # fmt: skip
        x = graph.op("Add", x, build.dense(mixed, f"{layer}.self_attn.out_proj", kernel))

        normed = build.norm(x, f"{layer}.encoder_attn_layer_norm")
        mixed, weights = _cross_attention(build, normed, f"{layer}.encoder_attn")
        if chosen := [head for home, head in config.alignment_heads if home == index]:
            shape = graph.op("Concat", ints(-1, heads), graph.op("Shape", weights, start=2), axis=0)
            by_row = graph.op("Reshape", weights, shape)
            watched.append(graph.op("Gather", by_row, ints(*chosen), axis=1))
        x = graph.op("Add", x, mixed)
        x = build.feed_forward(x, layer, kernel, kernel)

    last = build.norm(graph.op("Gather", x, np.array(-1), axis=1), "decoder.layer_norm")
    graph.output("logits", build.logits(last, kernel))
    graph.output("attention", graph.op("Concat", *watched, axis=1))
    for name, value in caches.items():
        graph.output(name, value)


_GRAPHS: dict[str, Callable[[_Builder], None]] = {
    "front": _front,
    "back": _back,
    "step": _step,
}


def write_graphs(
    source: Checkpoint, config: WhisperConfig, int8: bool, folder: Path, on_part: OnPart
) -> None:
    """Write each graph with its weights beside it, and the token table."""
    if source.compressed:
        check_weights(source)
    for name, add_nodes in _GRAPHS.items():
        with writing_graph(folder, name, on_part) as graph:
            add_nodes(build := _Builder(graph, source, config, int8))
    if not build.tables:
        write_table(folder, build.tensor("decoder.embed_tokens.weight"), int8)
