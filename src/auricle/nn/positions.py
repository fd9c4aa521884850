"""LearnLin (arXiv 2506.06697) and ten other ways to tell attention where its frames are.

One scheme serves all layers of a model. Pass the input through `embed` once, and let each layer
call `attend`, or `logits` if it does its own softmax:

    positions = create("learnlin", heads=8, width=256, layers=4)
    x = positions.embed(x)
    mixed = positions.attend(query, key, value, layer=0)
"""

import math
from typing import Any, ClassVar, Literal

import torch
from torch import Tensor, nn

# The queries whose logits `attend` holds at once.
_QUERY_BLOCK = 256


class Positions(nn.Module):
    """The base class of all position schemes, and by itself the one without positions (No-Pos).

    A `causal` scheme hides later frames. `span` hides frames further away than that, which makes
    `attend` linear in time. `width` and `layers` matter only to schemes whose weights need them.
    """

    name: ClassVar[str] = "none"

    def __init__(
        self,
        heads: int,
        width: int = 256,
        layers: int = 1,
        *,
        causal: bool = False,
        span: int | None = None,
    ) -> None:
        super().__init__()
        if min(heads, width, layers) < 1 or (span is not None and span < 0):
            raise ValueError("heads, width and layers must be positive, and span not negative")
        self.heads, self.width, self.layers = heads, width, layers
        self.causal, self.span = causal, span

    def embed(self, x: Tensor, start: int = 0) -> Tensor:
        """Add absolute positions to (batch, time, width), whose first frame is number `start`."""
        return x

    def bias(self, offsets: Tensor, layer: int = 0) -> Tensor | None:
        """The (heads, n) term for n offsets j - i of key j from query i, if the scheme has one."""
        return None

    def logits(self, query: Tensor, key: Tensor, layer: int = 0, start: int = 0) -> Tensor:
        """What the softmax takes, (batch, heads, queries, keys), with -inf on hidden frames.

        `query` and `key` are (batch, heads, time, width / heads). The first query belongs to the
        frame of key number `start`, as when keys are cached. `key` may have fewer heads.
        """
        if query.ndim != 4 or query.shape[1] != self.heads:
            raise ValueError(f"query must be (batch, {self.heads} heads, time, features)")
        key = self._for_each_head(key)
        queries, keys = query.shape[2], key.shape[2]
        offsets = torch.arange(1 - queries - start, keys - start, device=query.device)
        logits, term = self._scores(query, key, offsets, layer, start), self.bias(offsets, layer)
        if self.causal or self.span is not None:
            hidden = (offsets > 0) if self.causal else torch.zeros_like(offsets, dtype=torch.bool)
            if self.span is not None:
                hidden = hidden | (offsets.abs() > self.span)
            term = logits.new_zeros(1, offsets.shape[0]) if term is None else term
            term = term.masked_fill(hidden, -math.inf)
        return logits if term is None else logits + _by_offset(term.to(logits.dtype), keys)

    def attend(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        layer: int = 0,
        padding: Tensor | None = None,
        start: int | None = None,
    ) -> Tensor:
        """Self-attention's output, with a row for each query. `padding` is true on keys to ignore.

        With a key-value cache the queries belong to the last keys, or to those from number `start`.
        Keys and values may have fewer heads. Queries go in blocks, so long inputs fit in memory.
        """
        queries, keys = query.shape[2], key.shape[2]
        start = keys - queries if start is None else start
        if start < 0 or start + queries > keys:
            raise ValueError(f"{queries} queries do not fit {keys} keys; this is self-attention")
        if padding is not None and (padding.dtype != torch.bool or padding.shape[1:] != (keys,)):
            raise ValueError(f"padding must be booleans of (batch, {keys} keys), true to ignore")
        key, value, parts = self._for_each_head(key), self._for_each_head(value), []
        reach = keys if self.span is None else self.span
        # A traced graph takes any length, so it cannot have a number of blocks.
        blocks = [0] if torch.compiler.is_compiling() else range(0, queries, _QUERY_BLOCK)
        for first in blocks:
            block = query if len(blocks) == 1 else query[:, :, first : first + _QUERY_BLOCK]
            seen = slice(0, None)
            if not torch.compiler.is_compiling():
                end = start + first + block.shape[2]
                seen = slice(max(start + first - reach, 0), end if self.causal else end + reach)
            logits = self.logits(block, key[:, :, seen], layer, start + first - seen.start)
            if padding is not None:
                logits = without_padding(logits, padding[:, seen])
            parts.append(logits.softmax(-1) @ value[:, :, seen])
        return torch.cat(parts, 2) if parts else value[:, :, :0]

    def _for_each_head(self, x: Tensor) -> Tensor:
        """Keys or values with a head for each query head. Neighbouring heads share one."""
        if self.heads % x.shape[1]:
            raise ValueError(f"{x.shape[1]} key and value heads do not divide {self.heads} heads")
        return x if x.shape[1] == self.heads else x.repeat_interleave(self.heads // x.shape[1], 1)

    def _scores(
        self, query: Tensor, key: Tensor, offsets: Tensor, layer: int, start: int
    ) -> Tensor:
        """The scaled products of queries and keys, (batch, heads, queries, keys), without bias."""
        scores: Tensor = (query / query.shape[-1] ** 0.5) @ key.transpose(2, 3)
        return scores


class Sinusoidal(Positions):
    """Fixed sines and cosines, added to the input."""

    name = "sinusoidal"

    def embed(self, x: Tensor, start: int = 0) -> Tensor:
        """Add the sinusoids of the frames from number `start` on to (batch, time, width)."""
        angles = _angles(x, start, x.shape[-1])
        table = torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
        return x + table[:, : x.shape[-1]].to(x.dtype)


class Learned(Positions):
    """BERT-Pos: a learned row for each of the first `rows` frames, added to the input."""

    name = "bert"

    def __init__(self, *sizes: int, rows: int = 4096, **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.table = nn.Parameter(0.02 * torch.randn(rows, self.width))

    def embed(self, x: Tensor, start: int = 0) -> Tensor:
        """Add the table's rows from `start` on to (batch, time, width), if it has enough."""
        if (end := start + x.shape[1]) > len(self.table):
            raise ValueError(f"{end} frames are more than the table's {len(self.table)} rows")
        return x + self.table[start:end]


class Gaussian(Positions):
    """Gauss-Bias: adds -n^2 / (2 sigma^2) at a distance n, with a learned sigma for each head."""

    name = "gauss"

    def __init__(self, *sizes: int, **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.log_sigma = nn.Parameter(torch.linspace(math.log(2), math.log(64), self.heads))

    def bias(self, offsets: Tensor, layer: int = 0) -> Tensor:
        """The (heads, n) term for n offsets, the same in every layer."""
        return -0.5 * (offsets / self.log_sigma.exp()[:, None]).square()


class T5(Positions):
    """T5-Bias: adds a learned value for each head and each of 32 ranges of distance."""

    name = "t5"

    def __init__(self, *sizes: int, **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.table = nn.Parameter(torch.zeros(self.heads, 32))

    def buckets(self, offsets: Tensor) -> Tensor:
        """The bucket of each offset: one for each small distance, then wider ones up to 128."""
        exact = 16 if self.causal else 8
        distance = (-offsets).clamp(min=0) if self.causal else offsets.abs()
        steps = (distance.clamp(min=exact) / exact).log() / math.log(128 / exact) * exact
        bucket = torch.where(distance < exact, distance, exact + steps.long().clamp(max=exact - 1))
        return bucket if self.causal else bucket + 16 * (offsets > 0)

    def bias(self, offsets: Tensor, layer: int = 0) -> Tensor:
        """The (heads, n) values of the buckets of n offsets, the same in every layer."""
        return self.table[:, self.buckets(offsets)]


class Tisa(Positions):
    """TISA: adds five learned bumps over the signed offset, for each head of each layer."""

    name = "tisa"

    def __init__(self, *sizes: int, **options: Any) -> None:
        super().__init__(*sizes, **options)
        shape = (self.layers, self.heads, 5, 1)
        self.height = nn.Parameter(0.1 + 0.01 * torch.randn(shape))
        self.sharpness = nn.Parameter(0.1 + 0.01 * torch.randn(shape))
        self.centre = nn.Parameter(5 * torch.randn(shape))

    def bias(self, offsets: Tensor, layer: int = 0) -> Tensor:
        """The (heads, n) sum of this layer's bumps at n offsets."""
        if not 0 <= layer < self.layers:
            raise ValueError(f"layer {layer} is not among the {self.layers} that TISA was made for")
        bumps = (-self.sharpness[layer].abs() * (offsets - self.centre[layer]).square()).exp()
        return (self.height[layer] * bumps).sum(1)


class DistanceAware(Positions):
    """DA-Bias: multiplies the rectified scores by a learned sigmoid of the distance."""

    name = "da"

    def __init__(self, *sizes: int, **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.v = nn.Parameter(torch.zeros(self.heads))
        self.w = nn.Parameter(torch.zeros(self.heads))

    def _scores(
        self, query: Tensor, key: Tensor, offsets: Tensor, layer: int, start: int
    ) -> Tensor:
        v, w = self.v[:, None], self.w[:, None]
        factor = (1 + v.exp()) * (w * offsets.abs() - v).sigmoid()
        scores = super()._scores(query, key, offsets, layer, start).relu()
        return scores * _by_offset(factor.to(scores.dtype), key.shape[2])


class Kerple(Positions):
    """KERPLE: adds -r1 ln(1 + r2 n) at a distance n, with r1 and r2 learned for each head."""

    name = "kerple"

    def __init__(self, *sizes: int, **options: Any) -> None:
        super().__init__(*sizes, **options)
        self.r1 = nn.Parameter(2 * torch.rand(self.heads))
        self.r2 = nn.Parameter(torch.rand(self.heads))

    def bias(self, offsets: Tensor, layer: int = 0) -> Tensor:
        """The (heads, n) term for n offsets. It first raises r1 and r2 to at least 0.01."""
        # Clamping the weights themselves, unlike clamping their use, lets them come back. A traced
        # graph cannot change them, and passes their gradients through the clamp instead.
        if not torch.compiler.is_compiling():
            self.r1.data.clamp_(min=0.01)
            self.r2.data.clamp_(min=0.01)
        r1, r2 = (x + (x.clamp(min=0.01) - x).detach() for x in (self.r1, self.r2))
        return -r1[:, None] * (r2[:, None] * offsets.abs()).log1p()


class Rotary(Positions):
    """RoPE: turns each pair of neighbouring coordinates of queries and keys by its own angle."""

    name = "rope"

    def _scores(
        self, query: Tensor, key: Tensor, offsets: Tensor, layer: int, start: int
    ) -> Tensor:
        if query.shape[-1] % 2:
            raise ValueError(f"RoPE needs an even head width, not {query.shape[-1]}")
        return super()._scores(_rotated(query, start), _rotated(key, 0), offsets, layer, start)


class Alibi(Positions):
    """ALiBi: adds -m n at a distance n, with the fixed slope m = 2^(-8h / heads) for head h."""

    name = "alibi"

    def bias(self, offsets: Tensor, layer: int = 0) -> Tensor:
        """The (heads, n) term for n offsets, the same in every layer."""
        return -alibi_slopes(self.heads).to(offsets.device)[:, None] * offsets.abs()


class LearnLin(Positions):
    """LearnLin: adds beta n at a distance n, with a learned beta for each head (Eq. 15).

    All layers share the slopes, which start at zero, or as ALiBi's. A positive one favours the
    farthest frame, more so the longer the input; `negative` rules that out by learning
    log(-beta), from ALiBi's slopes.
    """

    name = "learnlin"

    def __init__(
        self,
        *sizes: int,
        init: Literal["zero", "alibi"] = "zero",
        negative: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(*sizes, **options)
        if init not in ("zero", "alibi"):
            raise ValueError(f"init must be 'zero' or 'alibi', not {init!r}")
        self.negative, alibi = negative, alibi_slopes(self.heads)
        if negative:
            self.log_decay = nn.Parameter(alibi.log())
        else:
            self.beta = nn.Parameter(-alibi if init == "alibi" else torch.zeros(self.heads))

    @property
    def slopes(self) -> Tensor:
        """Each head's beta, (heads,)."""
        return -self.log_decay.exp() if self.negative else self.beta

    def bias(self, offsets: Tensor, layer: int = 0) -> Tensor:
        """The (heads, n) term for n offsets, the same in every layer."""
        return self.slopes[:, None] * offsets.abs()


SCHEMES: dict[str, type[Positions]] = {
    scheme.name: scheme
    for scheme in (
        *(Positions, Sinusoidal, Learned, Gaussian, T5, Tisa),
        *(DistanceAware, Kerple, Rotary, Alibi, LearnLin),
    )
}


def create(name: str, heads: int, width: int = 256, layers: int = 1, **options: Any) -> Positions:
    """Make the scheme of that name. `options` are `causal`, `span`, and the scheme's own."""
    if name not in SCHEMES:
        raise ValueError(f"unknown position scheme {name!r}; choose from {', '.join(SCHEMES)}")
    return SCHEMES[name](heads, width, layers, **options)


def alibi_slopes(heads: int) -> Tensor:
    """ALiBi's (heads,) slopes: as published for a power of two, else by the same formula."""
    return torch.exp2(-8 * torch.arange(1, heads + 1) / heads)


def without_padding(logits: Tensor, padding: Tensor) -> Tensor:
    """Hide padded keys. A query that sees nothing else still gets finite weights."""
    return logits.masked_fill(padding[:, None, None], torch.finfo(logits.dtype).min)


def _by_offset(values: Tensor, keys: int) -> Tensor:
    """Spread (heads, offsets), in rising order of offset, over (heads, queries, keys)."""
    if not torch.compiler.is_compiling():
        return values.unfold(1, keys, 1).flip(1)
    # ONNX has no `unfold` of a size that is only known when the graph runs.
    rows = torch.arange(values.shape[1] - keys, -1, -1, device=values.device)
    return values[:, rows[:, None] + torch.arange(keys, device=values.device)]


def _angles(x: Tensor, start: int, width: int) -> Tensor:
    """(time, width / 2): t / 10000^(2p / width) for the frames t along x's last axis but one."""
    kind = torch.promote_types(x.dtype, torch.float32)
    frames = torch.arange(start, start + x.shape[-2], device=x.device, dtype=kind)
    rates: Tensor = 10000 ** (-torch.arange(0, width, 2, device=x.device, dtype=kind) / width)
    return frames[:, None] * rates


def _rotated(x: Tensor, start: int) -> Tensor:
    """Apply RoPE to (..., time, width), whose first frame is number `start`."""
    angles = _angles(x, start, x.shape[-1])
    cos, sin, even, odd = angles.cos(), angles.sin(), x[..., 0::2], x[..., 1::2]
    return torch.stack([even * cos - odd * sin, even * sin + odd * cos], -1).flatten(-2).to(x.dtype)
