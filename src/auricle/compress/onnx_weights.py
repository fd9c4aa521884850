"""A language model's matrices in 8 or 4 bits, for ONNX Runtime's MatMulNBits.

ONNX Runtime's quantiser makes each product and its scales. The 4-bit weights are then rounded anew
by GPTQ (Frantar et al. 2023), and the matrices that lose most by them keep 8 bits.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import matmul_nbits_quantizer as quantiser
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from auricle.compress.generation import generate_samples
from auricle.compress.pretrained import Pretrained
from auricle.models.tables.codes import unpack

# The model writes this much text to calibrate on, which goes through it a few samples at a time.
_SAMPLES, _SAMPLE_TOKENS, _AT_ONCE = 48, 192, 4
# The share of its mean diagonal that is added to the inputs' second moment.
_DAMPING = 0.03
_ROWS_AT_ONCE = 64


@dataclass(frozen=True)
class Product:
    """A MatMulNBits node's attributes and weights."""

    attributes: dict[str, Any]
    codes: NDArray[np.uint8]
    """(outputs, blocks, bytes)"""
    scales: NDArray[np.float16]
    zero_points: NDArray[np.uint8] | None


def quantised(pretrained: Pretrained, bits: float) -> dict[nn.Module, Product]:
    """A product for each dense layer of the model, whose weights have at most `bits` on average."""
    layers = [x for x in pretrained.model.modules() if isinstance(x, nn.Linear | Conv1D)]
    narrow, harm = dict[nn.Module, Product](), dict[nn.Module, float]()
    for layer, (moment, gradients) in _statistics(pretrained, layers).items() if bits < 8 else ():
        weight = _weight(layer)
        narrow[layer], error = _rounded(weight, _product(weight, 4), moment)
        # To second order, the rise of the loss for each weight.
        harm[layer] = float((moment @ error * error).sum(0) @ gradients) / weight.numel()
    spare = (bits - 4) / 4 * sum(x.weight.numel() for x in layers)
    for layer in sorted(harm, key=harm.__getitem__, reverse=True):
        if (size := _weight(layer).numel()) <= spare:
            spare -= size
            del narrow[layer]
    return {x: narrow.get(x) or _product(_weight(x), 8) for x in layers}


def _weight(layer: Any) -> Tensor:
    """(inputs, outputs)."""
    weight: Tensor = layer.weight if isinstance(layer, Conv1D) else layer.weight.T
    return weight


def _statistics(
    pretrained: Pretrained, layers: list[Any]
) -> dict[nn.Module, tuple[Tensor, Tensor]]:
    """Each layer's second moment of its inputs, and the summed squared gradient of each output."""
    length = min(_SAMPLE_TOKENS, pretrained.max_positions)
    samples = generate_samples(pretrained, _SAMPLES, length, torch.Generator().manual_seed(0))
    shapes = {x: _weight(x).shape for x in layers}
    found = {x: (torch.zeros(m, m), torch.zeros(n)) for x, (m, n) in shapes.items()}

    def note(layer: nn.Module, inputs: tuple[Tensor], output: Tensor) -> None:
        # The first token is left out, as its huge activations would outweigh all others.
        (moment, gradients), x = found[layer], inputs[0].detach()[:, 1:].flatten(0, 1)
        moment.addmm_(x.T, x)

        def add(gradient: Tensor) -> None:
            gradients.add_(gradient[:, 1:].square().sum((0, 1)))

        output.requires_grad_().register_hook(add)  # type: ignore[no-untyped-call]

    hooks = [layer.register_forward_hook(note) for layer in layers]
    with torch.enable_grad():
        for ids in torch.split(torch.cat([sample.ids for sample in samples]), _AT_ONCE):
            logits = pretrained.model(ids, attention_mask=torch.ones_like(ids)).logits[:, :-1]
            loss = nn.functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())
            loss.backward()  # type: ignore[no-untyped-call]
    for hook in hooks:
        hook.remove()
    return found


def _rounded(weight: Tensor, product: Product, moment: Tensor) -> tuple[Product, Tensor]:
    """GPTQ on the product's own scales, and the error of the weights that it leaves.

    Input after input is rounded, the strongest first, and the later ones make up for its error.
    """
    assert product.zero_points is not None
    (inputs, outputs), (_, blocks, width) = weight.shape, product.codes.shape
    damped = moment + (_DAMPING * moment.diag().mean() + 1e-12) * torch.eye(inputs)
    order = damped.diag().argsort(descending=True)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(damped[order][:, order]))
    upper = torch.linalg.cholesky(inverse, upper=True)
    points = unpack(product.zero_points.reshape(outputs, -1), 4)[:, :blocks]
    scales, zeros = (
        torch.tensor(x.reshape(outputs, blocks).T, dtype=torch.float32)[order // (2 * width)]
        for x in (product.scales, points)
    )
    wanted, codes, errors = weight[order], torch.zeros(weight.shape), torch.zeros(weight.shape)
    for first in range(0, inputs, _ROWS_AT_ONCE):
        last = min(first + _ROWS_AT_ONCE, inputs)
        for n in range(first, last):
            row = wanted[n] - upper[first:n, n] @ errors[first:n]
            codes[n] = ((row / scales[n]).nan_to_num().round() + zeros[n]).clamp(0, 15)
            errors[n] = (row - (codes[n] - zeros[n]) * scales[n]) / upper[n, n]
        wanted[last:] -= upper[first:last, last:].T @ errors[first:last]
    back = order.argsort()
    padded = np.pad(codes[back].T.byte().numpy(), ((0, 0), (0, 2 * width * blocks - inputs)))
    packed = (padded[:, ::2] | padded[:, 1::2] << 4).reshape(product.codes.shape)
    return replace(product, codes=packed), ((codes - zeros) * scales)[back] - weight


def _product(weight: Tensor, bits: int) -> Product:
    """What ONNX Runtime makes of one matrix. So no float copy of the whole model is needed."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    node = helper.make_node("MatMul", ["x", "weight"], ["y"], "product")
    stored = numpy_helper.from_array(weight.numpy(), "weight")
    model = helper.make_model(helper.make_graph([node], "product", [x], [y], [stored]))
    done = quantiser.MatMulNBitsQuantizer(model, bits, 8 * bits, is_symmetric=bits == 8)
    done.process()
    (node,), tensors = done.model.model.graph.node, done.model.model.graph.initializer
    arrays = {x.name: numpy_helper.to_array(x) for x in tensors}
    codes, scales, *zero_points = (arrays[name] for name in node.input[1:])
    attributes = {x.name: helper.get_attribute_value(x) for x in node.attribute}
    return Product(attributes, codes, scales.astype(np.float16), next(iter(zero_points), None))
