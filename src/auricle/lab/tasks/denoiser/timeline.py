"""How a network's layers see neighbouring frames: in a whole clip, or in a stream of blocks.

A layer that is written against `Timeline` gives the same output either way.
"""

import torch
from torch import Tensor
from torch.nn import functional

from auricle.nn.positions import Positions, without_padding


class Timeline:
    """A whole clip, with nothing before or after it. Tensors are (batch, time, ...)."""

    def with_context(self, x: Tensor, before: int, after: int) -> Tensor:
        """`x` with frames of context at both ends. What bypasses the layer must `delay` as long."""
        return functional.pad(x, (0, 0) * (x.ndim - 2) + (before, after))

    def delay(self, x: Tensor, frames: int) -> Tensor:
        """`x` in step with a layer that looks `frames` ahead, which in a whole clip is as it is."""
        return x

    def attend(self, positions: Positions, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Attention over (batch, heads, time, features), which looks ahead by `reach`."""
        return positions.attend(query, key, value)


class Streaming(Timeline):
    """One block of a stream. A layer that looks ahead answers that many frames late.

    `present` is (batch, time), zero for frames before the start and past the end, and is delayed
    in step. `state` is (batch, n): what the block before left, or zeros, or None to find n.
    """

    def __init__(self, present: Tensor, state: Tensor | None) -> None:
        self.present, self._state, self._used = present, state, 0
        self._kept: list[Tensor] = []

    def state(self) -> Tensor:
        """(batch, n): the frames that the layers keep for the next block."""
        return torch.cat(self._kept, 1)

    def with_context(self, x: Tensor, before: int, after: int) -> Tensor:
        """`x` after the last `before + after` frames of the blocks before."""
        x = self._extended(x * self.present[(..., *[None] * (x.ndim - 2))], before + after)
        self.present = self.delay(self.present, after)
        return x

    def delay(self, x: Tensor, frames: int) -> Tensor:
        """`x` delayed by `frames` frames."""
        return self._extended(x, frames)[:, :-frames] if frames else x

    def attend(self, positions: Positions, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        """Attention over this block and the kept keys and values, late by its look-ahead."""
        before, after = reach(positions)
        absent = self._extended(self.present, before + after) == 0
        key, value = (
            self._extended(x.transpose(1, 2), before + after).transpose(1, 2) for x in (key, value)
        )
        query = self.delay(query.transpose(1, 2), after).transpose(1, 2)
        self.present = self.delay(self.present, after)
        logits = positions.logits(query, key, start=before)
        return without_padding(logits, absent).softmax(-1) @ value

    def _extended(self, x: Tensor, frames: int) -> Tensor:
        """`x` after the last `frames` frames that this call was given in earlier blocks."""
        shape = torch.Size([frames, *x.shape[2:]])
        if self._state is None:
            past = x.new_zeros(x.shape[0], *shape)
        else:
            past = self._state[:, self._used : self._used + shape.numel()].reshape(-1, *shape)
        self._used += shape.numel()
        x = torch.cat([past, x], 1)
        self._kept.append(x[:, -frames:].flatten(1))
        return x


def reach(positions: Positions) -> tuple[int, int]:
    """How many frames attention sees before a frame and after it."""
    assert positions.span is not None
    return positions.span, 0 if positions.causal else positions.span
