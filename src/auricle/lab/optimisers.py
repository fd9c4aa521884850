"""Muon for a network's matrices and AdamW for the rest, as one optimiser."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

_MOMENTUM = 0.95
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5


class MuonWithAdamW(Optimizer):
    """Muon for `matrices` and AdamW for the `others`, with one learning rate.

    Muon's steps are scaled to the size of AdamW's. A convolution's kernel counts as a matrix with a
    row for each output channel.

    PyTorch's own Muon computes in bfloat16, which is 40 times slower than float32 on a CPU that
    lacks instructions for it.
    """

    def __init__(
        self,
        matrices: Sequence[nn.Parameter],
        others: Sequence[nn.Parameter],
        learning_rate: float,
        weight_decay: float,
    ) -> None:
        self._adam = AdamW(others, learning_rate, betas=(0.9, 0.98), weight_decay=0.0, fused=True)
        muon = {"params": list(matrices), "lr": learning_rate, "weight_decay": weight_decay}
        super().__init__([muon, self._adam.param_groups[0]], {})

    def step(self, closure: Callable[[], float] | None = None) -> Any:
        """Update all parameters, and return the loss that `closure` computes, if there is one."""
        loss = closure() if closure else None
        muon, adam = self.param_groups
        self._muon_step(muon)
        # Loading a checkpoint replaces both of these, so they are handed over at each step.
        self._adam.param_groups, self._adam.state = [adam], self.state
        self._adam.step()
        return loss

    @torch.no_grad()
    def _muon_step(self, group: dict[str, Any]) -> None:
        alike = defaultdict(list)
        for matrix in group["params"]:
            if matrix.grad is not None:
                state = self.state[matrix]
                momentum = state.setdefault("momentum_buffer", torch.zeros_like(matrix))
                momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
                update = matrix.grad.lerp(momentum, _MOMENTUM).flatten(1)
                alike[update.shape].append((matrix, update))
        for shape, pairs in alike.items():
            updates = _orthogonalised(torch.stack([update for _, update in pairs]))
            for (matrix, _), update in zip(pairs, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.sub_(update.view(matrix.shape), alpha=group["lr"] * 0.2 * max(shape) ** 0.5)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """Newton-Schulz iteration, which brings every singular value near one."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    a, b, c = _QUINTIC
    x: Tensor = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
