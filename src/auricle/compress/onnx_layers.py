"""GPT-2's and Llama's layers as an ONNX graph for one sequence, with a key-value cache."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto

from auricle.base.arrays import Floats
from auricle.compress.onnx_weights import Product
from auricle.errors import ModelError
from auricle.runtime.graph import CONTRIB, Graph, Value, ints

_FIXED_ROTATIONS = ("default", "linear", "llama3", "yarn")


class Layers:
    """Adds a Transformers model's layers to a graph. `products` has its matrices."""

    def __init__(
        self, graph: Graph, ids: str, config: Any, products: Mapping[Any, Product]
    ) -> None:
        self._graph, self._op, self._products = graph, graph.op, products
        self._heads = heads = config.num_attention_heads
        self._shared = getattr(config, "num_key_value_heads", None) or heads
        self._size = getattr(config, "head_dim", None) or config.hidden_size // heads
        self._past = [
            [
                graph.input(f"past.{n}.{x}", [self._shared, "past", self._size])
                for x in ("key", "value")
            ]
            for n in range(config.num_hidden_layers)
        ]
        op, zero, one = graph.op, np.array(0, np.int64), np.array(1, np.int64)
        first = op("Squeeze", op("Shape", self._past[0][0], start=1, end=2))
        end = op("Add", first, op("Size", ids))
        self._positions = op("Range", first, end, one)
        later = op(
            "Greater", op("Range", zero, end, one), op("Unsqueeze", self._positions, ints(1))
        )
        mask = op("Where", later, np.array(-np.inf, np.float32), np.array(0, np.float32))
        self._mask = op("Tile", mask, ints(heads // self._shared, 1))

    def gpt2(self, body: Any, x: str) -> str:
        """From the (tokens, width) rows of the table to the last hidden states."""
        op, config = self._op, body.config
        if (
            config.activation_function not in ("gelu_new", "gelu_pytorch_tanh")
            or config.add_cross_attention
        ):
            raise ModelError(
                "only a GPT-2 with its usual activation and no cross-attention can be exported"
            )

        def norm(module: Any, x: str) -> str:
            return op(
                "LayerNormalization",
                x,
                _array(module.weight),
                _array(module.bias),
                epsilon=module.eps,
            )

        x = op("Add", x, op("Gather", _array(body.wpe.weight), self._positions))
        for n, block in enumerate(body.h):
            parts = self._graph.ops(
                "Split",
                3,
                self.linear(block.attn.c_attn, norm(block.ln_1, x)),
                axis=1,
                num_outputs=3,
            )
            scale = self._size**-0.5 if config.scale_attn_weights else 1
            scale /= n + 1 if config.scale_attn_by_inverse_layer_idx else 1
            x = op(
                "Add",
                x,
                self.linear(
                    block.attn.c_proj, self._attended(n, list(map(self._by_head, parts)), scale)
                ),
            )
            inner = op("FastGelu", self.linear(block.mlp.c_fc, norm(block.ln_2, x)), domain=CONTRIB)
            x = op("Add", x, self.linear(block.mlp.c_proj, inner))
        return norm(body.ln_f, x)

    def llama(self, body: Any, x: str) -> str:
        """The same for a Llama."""
        op, rotary = self._op, body.rotary_emb
        if body.config.hidden_act != "silu" or rotary.rope_type not in _FIXED_ROTATIONS:
            raise ModelError("only a Llama with SiLU and fixed rotary frequencies can be exported")
        times = op("Unsqueeze", op("Cast", self._positions, to=TensorProto.FLOAT), ints(1))
        angles, half = op("Mul", times, np.tile(_array(rotary.inv_freq), 2)), self._size // 2
        gain = np.full(self._size, rotary.attention_scaling, np.float32)
        cosines = op("Mul", op("Cos", angles), gain)
        sines = op("Mul", op("Sin", angles), np.concatenate([-gain[:half], gain[half:]]))

        def rotated(x: str) -> str:
            swapped = op(
                "Concat", *self._graph.ops("Split", 2, x, axis=2, num_outputs=2)[::-1], axis=2
            )
            return op("Add", op("Mul", x, cosines), op("Mul", swapped, sines))

        def norm(module: Any, x: str) -> str:
            power = op(
                "Add",
                op("ReduceMean", op("Mul", x, x), ints(1)),
                np.array(module.variance_epsilon, np.float32),
            )
            return op("Mul", op("Div", x, op("Sqrt", power)), _array(module.weight))

        for n, layer in enumerate(body.layers):
            own, mlp, y = layer.self_attn, layer.mlp, norm(layer.input_layernorm, x)
            query, key, value = (
                self._by_head(self.linear(part, y)) for part in (own.q_proj, own.k_proj, own.v_proj)
            )
            x = op(
                "Add",
                x,
                self.linear(
                    own.o_proj,
                    self._attended(n, [rotated(query), rotated(key), value], own.scaling),
                ),
            )
            y = norm(layer.post_attention_layernorm, x)
            gate = self.linear(mlp.gate_proj, y)
            inner = op("Mul", op("Mul", gate, op("Sigmoid", gate)), self.linear(mlp.up_proj, y))
            x = op("Add", x, self.linear(mlp.down_proj, inner))
        return norm(body.norm, x)

    def linear(self, module: Any, x: str) -> str:
        """A dense layer. Its scales are stored in 16 bits, and its input is rounded to 8."""
        own = self._products[module]
        scales = self._op("Cast", own.scales, to=TensorProto.FLOAT)
        weights: list[Value] = [own.codes, scales]
        weights += [] if own.zero_points is None else [own.zero_points]
        settings = own.attributes | {"accuracy_level": 4}
        product = self._op("MatMulNBits", x, *weights, domain=CONTRIB, **settings)
        return product if module.bias is None else self._op("Add", product, _array(module.bias))

    def _by_head(self, x: str) -> str:
        """(heads, tokens, size)."""
        return self._op(
            "Transpose", self._op("Reshape", x, ints(0, -1, self._size)), perm=[1, 0, 2]
        )

    def _attended(self, layer: int, parts: list[str], scale: float) -> str:
        """(tokens, width). The query heads that share keys go through as one longer sequence."""
        op, (query, *new), whole = self._op, parts, []
        for name, past, x in zip(("key", "value"), self._past[layer], new, strict=True):
            whole.append(op("Concat", past, x, axis=1))
            self._graph.output(f"present.{layer}.{name}", whole[-1])
        query = op("Reshape", query, ints(self._shared, -1, self._size))
        scores = op("FusedMatMul", query, whole[0], domain=CONTRIB, transB=1, alpha=float(scale))
        mixed = op("MatMul", op("Softmax", op("Add", scores, self._mask)), whole[1])
        mixed = op("Reshape", mixed, ints(self._heads, -1, self._size))
        return op("Reshape", op("Transpose", mixed, perm=[1, 0, 2]), ints(0, -1))


def _array(tensor: Any) -> Floats:
    array: Floats = tensor.numpy()
    return array
