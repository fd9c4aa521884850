"""A memory bank of speaker embeddings, whose means are the class centres of the margin loss.

Most of the thousands of classes come up too seldom for a learned centre to keep up. And as windows
are used several times, a centre that held the window's own vector would reward remembering its room
and noise, so a window is always scored against what other windows gave.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

_SLOTS = 12
_EMPTY = -1


class MemoryBank(nn.Module):
    """For each class, its vector in each of the latest windows that it was met in."""

    vectors: Tensor
    windows: Tensor
    steps: Tensor
    centres: Tensor
    """(classes, size): of length one, or zero for a class that was never met."""

    def __init__(self, classes: int, size: int, half_life: float) -> None:
        """A vector's weight halves every `half_life` steps, as the network moves on."""
        super().__init__()
        self._half_life = half_life
        self.register_buffer("vectors", torch.zeros(classes, _SLOTS, size))
        self.register_buffer("windows", torch.full((classes, _SLOTS), _EMPTY))
        self.register_buffer("steps", torch.full((classes, _SLOTS), _EMPTY))
        self.register_buffer("centres", torch.zeros(classes, size))

    def centres_without(self, classes: Tensor, windows: Tensor) -> Tensor:
        """(n, size): the centre of each of n classes, leaving out its entry from `windows[n]`."""
        steps = self.steps[classes].masked_fill(self.windows[classes] == windows[:, None], _EMPTY)
        weights = 0.5 ** ((steps.amax(1, keepdim=True) - steps) / self._half_life) * (
            steps != _EMPTY
        )
        return functional.normalize((self.vectors[classes] * weights[..., None]).sum(1))

    @torch.no_grad()
    def update(self, vectors: Tensor, classes: Tensor, windows: Tensor, step: int) -> None:
        """Store the sum of the vectors of each class in each window, scaled to length one."""
        for label, window in torch.unique(torch.stack([classes, windows], 1), dim=0):
            slot = self.steps[label].masked_fill(self.windows[label] == window, _EMPTY - 1).argmin()
            total = vectors[(classes == label) & (windows == window)].sum(0)
            self.vectors[label, slot] = functional.normalize(total, dim=0)
            self.windows[label, slot], self.steps[label, slot] = window, step
        self.centres[classes] = self.centres_without(classes, torch.full_like(classes, _EMPTY))
