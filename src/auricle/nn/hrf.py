"""HRF and deHRF (arXiv 2411.09339): train a linear layer as wide factors, then fold them back.

expand(model, ["*.linear2"], ratio=8)
...  # make the optimiser now, and train
fold(model)  # the plain model again, with the same outputs
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

Activation = Literal["relu", "gelu"]
Choice = str | Iterable[str] | Callable[[str, nn.Linear], bool]
"""Names as in `named_modules`, which may hold * and ?, or a test of a layer's name and module."""

_ACTIVATIONS: dict[str | None, type[nn.Module]] = {
    None: nn.Identity,
    "relu": nn.ReLU,
    "gelu": nn.GELU,
}


class ExpandedLinear(nn.Module):
    """Stands in for `layer`: `depth` + 1 factors, joined at `ratio` times its output width.

    `weight` and `bias` are the product of the factors, with gradients, for modules that read them
    instead of calling the layer. The factors start at PyTorch's default values; with `preserve`
    they are then adjusted so that their product is the layer that they replace.
    """

    def __init__(
        self,
        layer: nn.Linear,
        ratio: int = 8,
        depth: int = 1,
        *,
        activation: Activation | None = None,
        preserve: bool = False,
    ) -> None:
        super().__init__()
        if not (isinstance(ratio, int) and isinstance(depth, int) and min(ratio, depth) >= 1):
            raise ValueError(f"ratio and depth must be whole numbers from 1, not {ratio}, {depth}")
        if activation not in _ACTIVATIONS:
            raise ValueError(f"activation must be None, 'relu' or 'gelu', not {activation!r}")
        self.in_features, self.out_features = layer.in_features, layer.out_features
        widths = [self.in_features, *[ratio * self.out_features] * depth, self.out_features]
        self.factors = nn.ModuleList(
            nn.Linear(m, n, layer.bias is not None, layer.weight.device, layer.weight.dtype)
            for m, n in pairwise(widths)
        )
        self.activation = _ACTIVATIONS[activation]()
        self.foldable = activation is None
        if activation:
            # PyTorch's fused Transformer kernels, which want `weight`, stand back from hooks.
            self.register_forward_pre_hook(_no_change)
        if preserve:
            self._adjust_to(layer)
        self.requires_grad_(layer.weight.requires_grad).train(layer.training)

    def forward(self, x: Tensor) -> Tensor:
        """Turn (..., in_features) into (..., out_features), through all the factors."""
        # Multiplying the factors together costs as much as passing `in_features` rows.
        if self.foldable and x.numel() > self.in_features**2:
            return functional.linear(x, self.weight, self.bias)
        for factor in self.factors[:-1]:
            x = self.activation(factor(x))
        output: Tensor = self.factors[-1](x)
        return output

    @property
    def weight(self) -> Tensor:
        """The product of the factors' weights, (out_features, in_features)."""
        return _product([factor.weight for factor in self._linear_factors()])

    @property
    def bias(self) -> Tensor | None:
        """The bias of the whole chain, (out_features,), or None if the layer had none."""
        return self._bias()

    @torch.no_grad()
    def folded(self) -> nn.Linear:
        """Make the one `nn.Linear` that computes the same. The product is taken in float64."""
        factors = self._linear_factors()
        like, bias = factors[0].weight, self._bias(_float64)
        layer = nn.Linear(self.in_features, self.out_features, bias is not None, device="meta")
        weight = _product([_float64(factor.weight) for factor in factors])
        layer.weight = nn.Parameter(weight.to(like), like.requires_grad)
        if bias is not None:
            layer.bias = nn.Parameter(bias.to(like), like.requires_grad)
        return layer.train(self.training)

    def _bias(self, cast: Callable[[Tensor], Tensor] = lambda tensor: tensor) -> Tensor | None:
        first, *rest = self._linear_factors()
        if first.bias is None:
            return None
        bias = cast(first.bias)
        for factor in rest:
            bias = cast(factor.weight) @ bias + cast(factor.bias)
        return bias

    def _linear_factors(self) -> list[nn.Linear]:
        if not self.foldable:
            raise ValueError("with an activation between its factors, a layer has no single weight")
        return [factor for factor in self.factors if isinstance(factor, nn.Linear)]

    @torch.no_grad()
    def _adjust_to(self, layer: nn.Linear) -> None:
        """Change the first factor and the last bias as little as makes the chain equal `layer`."""
        first, *rest = self._linear_factors()
        after = _product([_float64(factor.weight) for factor in rest])
        missing = _float64(layer.weight) - after @ _float64(first.weight)
        first.weight.add_((torch.linalg.pinv(after) @ missing).to(first.weight))
        if (bias := self._bias(_float64)) is not None:
            rest[-1].bias.add_((_float64(layer.bias) - bias).to(first.weight))


def expand(
    model: nn.Module,
    layers: Choice,
    ratio: int = 8,
    depth: int = 1,
    *,
    activation: Activation | None = None,
    preserve: bool = False,
) -> nn.Module:
    """Replace the chosen `nn.Linear` layers of `model` in place by `ExpandedLinear`; return it.

    As in the paper, the new layers start at random. Pass `preserve=True` to keep what a trained
    model has learned. If any chosen layer cannot be expanded, none is.
    """
    owners = Counter(id(weight) for part in model.modules() for weight in part.parameters(False))
    expanded: dict[nn.Module, nn.Module] = {}
    for name, layer in _chosen(model, layers).items():
        if type(layer).forward is not nn.Linear.forward:
            raise ValueError(f"{name} is a {type(layer).__name__}, which has a forward of its own")
        if any(owners[id(weight)] > 1 for weight in layer.parameters()):
            raise ValueError(f"{name} shares its weights with another module; leave it out")
        expanded[layer] = ExpandedLinear(
            layer, ratio, depth, activation=activation, preserve=preserve
        )
    for part in model.modules():  # Its fast path wants each layer's one weight.
        if activation and isinstance(part, nn.TransformerEncoder):
            part.use_nested_tensor &= expanded.keys().isdisjoint(part.modules())
    return _replaced(model, expanded)


def fold(model: nn.Module) -> nn.Module:
    """Replace every expanded layer in place by its plain one, and return the model."""
    return _replaced(model, _plain_layers(model))


def folded_state_dict(model: nn.Module) -> dict[str, Tensor]:
    """The state dict of the plain model. The model stays expanded, so that training can go on."""
    plain = _plain_layers(model)
    try:
        return _replaced(model, plain).state_dict()
    finally:
        _replaced(model, {folded: layer for layer, folded in plain.items()})


def _plain_layers(model: nn.Module) -> dict[nn.Module, nn.Module]:
    """Map each expanded layer of the model to its folded one."""
    return {part: part.folded() for part in model.modules() if isinstance(part, ExpandedLinear)}


def _chosen(model: nn.Module, choice: Choice) -> dict[str, nn.Linear]:
    """The plain linear layers that `choice` selects, by name. Selecting none is an error."""
    modules = dict(model.named_modules(remove_duplicate=False))
    wide = tuple(f"{name}." for name, part in modules.items() if isinstance(part, ExpandedLinear))
    linear = {
        name: module
        for name, module in modules.items()
        if isinstance(module, nn.Linear) and not name.startswith(wide)
    }
    if callable(choice):
        chosen = {name: layer for name, layer in linear.items() if choice(name, layer)}
    else:
        chosen = {}
        for pattern in [choice] if isinstance(choice, str) else choice:
            if not (found := [name for name in linear if fnmatchcase(name, pattern)]):
                some = ", ".join(list(linear)[:8]) or "none"
                raise ValueError(f"no plain nn.Linear is named {pattern!r}; the first are: {some}")
            chosen |= {name: linear[name] for name in found}
    if not chosen:
        raise ValueError("no nn.Linear was chosen")
    return chosen


def _replaced(model: nn.Module, replacements: dict[nn.Module, nn.Module]) -> nn.Module:
    """Swap the modules in place. A layer that the model holds under several names stays one."""
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if name and module in replacements:
            parent, _, child = name.rpartition(".")
            setattr(model.get_submodule(parent), child, replacements[module])
    return replacements.get(model, model)


def _product(weights: Sequence[Tensor]) -> Tensor:
    """Multiply a chain's weights from the last back, as its few rows keep every step small."""
    product = weights[-1]
    for weight in reversed(weights[:-1]):
        product = product @ weight
    return product


def _float64(tensor: Tensor) -> Tensor:
    return tensor.cpu().double()  # Some accelerators have no float64.


def _no_change(*_: object) -> None:
    return None
