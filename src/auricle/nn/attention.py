"""Multi-head self-attention that can show each head's weights and output."""

from torch import Tensor, nn

from auricle.nn.positions import without_padding


class SelfAttention(nn.Module):
    """Ordinary attention over (batch, time, width), split at the output projection.

    `padding` is (batch, time), true where a frame is padding. `bias` is added to the logits and
    broadcasts to (batch, heads, time, time). For a scheme of `auricle.nn.positions`, put its
    `attend` between `project` and `merge`.
    """

    def __init__(self, width: int, heads: int, *, projection_bias: bool = True) -> None:
        super().__init__()
        if width % heads:
            raise ValueError(f"a width of {width} cannot be split into {heads} heads")
        self.heads = heads
        self.query, self.key, self.value, self.output = (
            nn.Linear(width, width, projection_bias) for _ in range(4)
        )

    def forward(
        self, x: Tensor, padding: Tensor | None = None, bias: Tensor | None = None
    ) -> Tensor:
        """Attend over (batch, time, width), which gives the same shape."""
        return self.merge(self.head_outputs(x, padding, bias))

    def weights(
        self, x: Tensor, padding: Tensor | None = None, bias: Tensor | None = None
    ) -> Tensor:
        """The attention weights, (batch, heads, time, time)."""
        query, key = self.split(self.query(x)), self.split(self.key(x))
        logits: Tensor = (query / query.shape[-1] ** 0.5) @ key.transpose(2, 3)
        if bias is not None:
            logits = logits + bias.to(logits.dtype)
        if padding is not None:
            logits = without_padding(logits, padding)
        return logits.softmax(-1)

    def head_outputs(
        self, x: Tensor, padding: Tensor | None = None, bias: Tensor | None = None
    ) -> Tensor:
        """Each head's weighted values, (batch, heads, time, width / heads)."""
        return self.weights(x, padding, bias) @ self.split(self.value(x))

    def project(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Queries, keys and values, each (batch, heads, time, width / heads)."""
        return self.split(self.query(x)), self.split(self.key(x)), self.split(self.value(x))

    def split(self, x: Tensor) -> Tensor:
        """Reshape (batch, time, width) to (batch, heads, time, width / heads)."""
        return x.reshape(x.shape[0], x.shape[1], self.heads, -1).transpose(1, 2)

    def merge(self, head_outputs: Tensor) -> Tensor:
        """Concatenate the heads' outputs and project them, to (batch, time, width)."""
        merged: Tensor = self.output(head_outputs.transpose(1, 2).flatten(2))
        return merged
