"""LAYA (arXiv 2511.12723), a classifier head over all layers, and three baseline heads.

A head takes one (batch, width) summary for each layer. `attach` gets those from any backbone:

    model = attach(bert, ["encoder.layer.*"], classes=2, example={"input_ids": tokens})
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor, nn

Pooling = Literal["mean", "first"] | Callable[[Tensor], Tensor]


class Explanation(NamedTuple):
    """A head's logits, split into `shares` that add up to them with the classifier's bias."""

    logits: Tensor
    """The head's output, (batch, classes)."""
    shares: Tensor
    """(batch, layers, classes): exactly what each layer adds to each logit."""
    weights: Tensor
    """(batch, layers): the mixture weights. They explain nothing, as a norm can offset them."""
    norms: Tensor
    """(batch, layers): the length of each layer's adapted vector."""


class LastLayerHead(nn.Module):
    """The usual head, as a baseline: a linear classifier on the last layer alone."""

    def __init__(self, widths: Sequence[int], classes: int) -> None:
        super().__init__()
        self.classifier = nn.Linear(widths[-1], classes)

    def forward(self, layers: Sequence[Tensor]) -> Tensor:
        """Turn a (batch, width) summary of each layer into (batch, classes) logits."""
        logits: Tensor = self.classifier(layers[-1])
        return logits


class _AdaptedHead(nn.Module):
    """A head with a linear adapter for each layer, and a classifier.

    These are made first, so that one seed gives all heads the same.
    """

    def __init__(self, widths: Sequence[int], classes: int, width: int) -> None:
        super().__init__()
        self.adapters = nn.ModuleList(nn.Linear(own, width) for own in widths)
        self.classifier = nn.Linear(width, classes)

    def adapted(self, layers: Sequence[Tensor]) -> Tensor:
        """Bring each layer's summary to the head's width, and stack to (batch, layers, width)."""
        if len(layers) != len(self.adapters):
            raise ValueError(
                f"the head was made for {len(self.adapters)} layers, not {len(layers)}"
            )
        return torch.stack([adapt(x) for adapt, x in zip(self.adapters, layers, strict=True)], 1)


class ConcatHead(_AdaptedHead):
    """A baseline that classifies the concatenated adapted layers, through one hidden layer."""

    def __init__(self, widths: Sequence[int], classes: int, width: int = 96) -> None:
        super().__init__(widths, classes, width)
        self.join = nn.Sequential(nn.Flatten(), nn.Linear(len(widths) * width, width), nn.GELU())

    def forward(self, layers: Sequence[Tensor]) -> Tensor:
        """Turn a (batch, width) summary of each layer into (batch, classes) logits."""
        logits: Tensor = self.classifier(self.join(self.adapted(layers)))
        return logits


class MixtureHead(_AdaptedHead, ABC):
    """Classifies a weighted mean of the adapted layers."""

    @abstractmethod
    def weights(self, adapted: Tensor) -> Tensor:
        """The (batch, layers) weights, summing to 1, for (batch, layers, width) vectors."""

    def forward(self, layers: Sequence[Tensor]) -> Tensor:
        """Turn a (batch, width) summary of each layer into (batch, classes) logits."""
        adapted = self.adapted(layers)
        logits: Tensor = self.classifier((self.weights(adapted)[..., None] * adapted).sum(1))
        return logits

    def explain(self, layers: Sequence[Tensor]) -> Explanation:
        """Give the logits of `forward`, with what each layer adds to each of them."""
        adapted = self.adapted(layers)
        weights = self.weights(adapted)
        shares = weights[..., None] * (adapted @ self.classifier.weight.T)
        return Explanation(
            shares.sum(1) + self.classifier.bias, shares, weights, adapted.norm(dim=-1)
        )


class ScalarMixHead(MixtureHead):
    """A baseline that mixes the layers with the same learned weights for every input."""

    def __init__(self, widths: Sequence[int], classes: int, width: int = 96) -> None:
        super().__init__(widths, classes, width)
        self.scores = nn.Parameter(torch.zeros(len(widths)))

    def weights(self, adapted: Tensor) -> Tensor:
        """The softmax of the learned scores, repeated to (batch, layers)."""
        return self.scores.softmax(0).expand(adapted.shape[0], -1)


class LayaHead(MixtureHead):
    """Weights for each input, from a small network that sees all the adapted layers.

    The defaults are the author's best on Fashion-MNIST. `transform` is the paper's psi, which only
    the scorer sees; `scorer_width` is twice `width` unless given.
    """

    def __init__(
        self,
        widths: Sequence[int],
        classes: int,
        width: int = 96,
        *,
        temperature: float = 1.5,
        transform: Literal["identity", "mlp"] = "identity",
        scorer_width: int | None = None,
    ) -> None:
        super().__init__(widths, classes, width)
        if not temperature > 0 or transform not in ("identity", "mlp"):
            raise ValueError("temperature must be positive, and transform 'identity' or 'mlp'")
        self.temperature, inner = temperature, scorer_width or 2 * width
        self.scorer = nn.Sequential(
            nn.Flatten(),
            nn.Linear(len(widths) * width, inner),
            nn.GELU(),
            nn.Linear(inner, len(widths)),
        )
        self.transform = nn.Sequential()
        for _ in range(2 if transform == "mlp" else 0):
            self.transform.extend([nn.Linear(width, width), nn.GELU()])

    def weights(self, adapted: Tensor) -> Tensor:
        """The (batch, layers) softmax of what the scorer makes of all the adapted layers."""
        return torch.softmax(self.scorer(self.transform(adapted)) / self.temperature, -1)


HEADS: dict[str, Callable[..., nn.Module]] = {
    "laya": LayaHead,
    "scalar-mix": ScalarMixHead,
    "concat": ConcatHead,
    "last": LastLayerHead,
}


class LayerSummaries(nn.Module):
    """Calls `backbone` and gives a (batch, width) summary of each named layer's output.

    Names are those of `named_modules`; a * stands for any part between two dots. Of a tuple, the
    first item is taken. "mean" averages over time, or (batch, width, height, breadth) over the
    image, and "first" takes the first token. Both leave out what the backbone's `attention_mask`
    or `src_key_padding_mask` marks as padding. Time is the second axis, or the first in PyTorch's
    modules without `batch_first`. Any other layout needs a function.
    """

    def __init__(
        self, backbone: nn.Module, layers: str | Sequence[str], pool: Pooling = "mean"
    ) -> None:
        super().__init__()
        if not callable(pool) and pool not in ("mean", "first"):
            raise ValueError(f"pool must be 'mean', 'first' or a function, not {pool!r}")
        self.backbone, self.pool = backbone, pool
        self.names = _matching(backbone, [layers] if isinstance(layers, str) else layers)
        self._time_first = {name for name in self.names if _is_time_first(backbone, name)}
        self._arguments = list(inspect.signature(backbone.forward).parameters)

    def forward(self, *inputs: Any, **keywords: Any) -> list[Tensor]:
        """Call the backbone with these arguments, for the summaries in the order of `names`."""
        seen: dict[str, list[Tensor]] = {name: [] for name in self.names}
        kept = _kept_frames(dict(zip(self._arguments, inputs, strict=False)) | keywords)

        def keeper(name: str) -> Callable[[nn.Module, Any, Any], None]:
            def keep(module: nn.Module, arguments: Any, output: Any) -> None:
                first = output if isinstance(output, Tensor) else output[0]
                seen[name].append(self._summary(first, kept, name))

            return keep

        hooks = [self.backbone.get_submodule(x).register_forward_hook(keeper(x)) for x in seen]
        try:
            self.backbone(*inputs, **keywords)
        finally:
            for hook in hooks:
                hook.remove()
        for name, outputs in seen.items():
            if len(outputs) != 1:
                raise ValueError(f"{name} ran {len(outputs)} times in one call, and must run once")
        return [outputs[0] for outputs in seen.values()]

    def _summary(self, x: Tensor, kept: Tensor | None, name: str) -> Tensor:
        """Pool a layer's output into a new tensor, as a later layer may change `x` in place."""
        if x.is_nested and kept is not None:  # An encoder's fast path has dropped the padding.
            x = x.to_padded_tensor(0.0, (*kept.shape, x.size(-1)))
        if callable(self.pool):
            return self.pool(x).clone()
        if x.ndim not in (2, 3, 4):
            raise ValueError(f"{name} gives the shape {tuple(x.shape)}; pass a function as pool")
        if x.ndim != 3:
            return x.mean((2, 3)) if x.ndim == 4 else x.clone()
        x = x.transpose(0, 1) if name in self._time_first else x
        if kept is None:
            return x[:, 0].clone() if self.pool == "first" else x.mean(1)
        if kept.shape != x.shape[:2]:
            raise ValueError(
                f"the padding mask does not fit the frames of {name}; pass a function as pool"
            )
        if self.pool == "first":
            kept = kept & (kept.cumsum(1) == 1)
        # Padded frames may hold anything, NaN included; and bfloat16 cannot count far.
        total = x.masked_fill(~kept[..., None], 0).sum(
            1, dtype=torch.promote_types(x.dtype, torch.float32)
        )
        return (total / kept.sum(1, keepdim=True).clamp(min=1)).to(x.dtype)


def _kept_frames(arguments: Mapping[str, Any]) -> Tensor | None:
    """(batch, time), true where a frame is no padding; None if the backbone was given no mask."""
    mask: Tensor | None = arguments.get("attention_mask")
    if mask is not None:
        return mask != 0
    mask = arguments.get("src_key_padding_mask")
    return None if mask is None else mask == 0  # True, or minus infinity, marks padding here.


def _is_time_first(backbone: nn.Module, name: str) -> bool:
    """Whether the nearest module at or around this one that states its layout has time first."""
    parts = name.split(".")
    for depth in reversed(range(len(parts) + 1)):
        module = backbone.get_submodule(".".join(parts[:depth]))
        if isinstance(module, nn.TransformerEncoder | nn.TransformerDecoder):
            module = module.layers[0]
        if isinstance(module, nn.TransformerEncoderLayer | nn.TransformerDecoderLayer):
            module = module.self_attn
        if isinstance(module, nn.MultiheadAttention | nn.RNNBase):
            return not module.batch_first
    return False


class LayerClassifier(nn.Module):
    """A backbone under a head. It takes the backbone's arguments and gives logits."""

    def __init__(self, summaries: LayerSummaries, head: nn.Module) -> None:
        super().__init__()
        self.summaries, self.head = summaries, head

    def forward(self, *inputs: Any, **keywords: Any) -> Tensor:
        """Call the backbone with these arguments, and give (batch, classes) logits."""
        logits: Tensor = self.head(self.summaries(*inputs, **keywords))
        return logits

    def explain(self, *inputs: Any, **keywords: Any) -> Explanation:
        """Give the logits with each layer's share of them, in the order of `summaries.names`."""
        if not isinstance(self.head, MixtureHead):
            raise ValueError(
                "only the heads 'laya' and 'scalar-mix' split a logit among the layers"
            )
        return self.head.explain(self.summaries(*inputs, **keywords))


def attach(
    backbone: nn.Module,
    layers: str | Sequence[str],
    classes: int,
    example: Tensor | Mapping[str, Any],
    *,
    head: str = "laya",
    pool: Pooling = "mean",
    **options: Any,
) -> LayerClassifier:
    """Put a head of `HEADS`, made with `options`, on the named layers. The backbone is unchanged.

    `example` is an input, or a dict of keywords, on which the layers' widths are measured.
    """
    if head not in HEADS:
        raise ValueError(f"unknown head {head!r}; choose from {', '.join(HEADS)}")
    summaries = LayerSummaries(backbone, layers, pool)
    modes = [(module, module.training) for module in backbone.modules()]
    backbone.eval()  # The example must not move any running statistics.
    try:
        with torch.no_grad():
            found = summaries(**example) if isinstance(example, Mapping) else summaries(example)
    finally:
        for module, training in modes:
            module.training = training
    made = HEADS[head]([x.shape[1] for x in found], classes, **options)
    return LayerClassifier(summaries, made.to(found[0]))


def _matching(backbone: nn.Module, patterns: Sequence[str]) -> list[str]:
    """The names of the modules that match the patterns, without repeats. Each must match one."""
    known, names = [name for name, _ in backbone.named_modules() if name], []
    for pattern in patterns:
        depth = pattern.count(".")
        found = [name for name in known if name.count(".") == depth and fnmatchcase(name, pattern)]
        if not found:
            some = ", ".join([name for name in known if name.count(".") <= depth][:12])
            raise ValueError(f"no layer is named {pattern!r}; some names are: {some}")
        names += found
    if not names:
        raise ValueError("no layer was named")
    return list(dict.fromkeys(names))
