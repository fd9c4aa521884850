"""Training one model of a study: epochs, validation after each, and the best one kept."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer


@dataclass(frozen=True)
class Budget:
    epochs: int
    batch: int
    rate: float
    weight_decay: float = 0.0
    anneal: bool = False
    """The rate rises for 5% of the steps and then falls linearly to zero; else it is constant."""
    patience: int | None = None
    """Training ends after this many epochs without a better validation score."""


def fit(
    model: nn.Module,
    budget: Budget,
    examples: int,
    seed: int,
    loss: Callable[[Tensor, np.random.Generator], Tensor],
    validate: Callable[[], float],
    *,
    optimiser: Optimizer | None = None,
    factor: Callable[[int], float] | None = None,
    averaged: int = 1,
) -> dict[str, list[float]]:
    """Minimise `loss` of batches of example numbers, whose order depends on `seed` alone.

    The model ends with the weights that scored highest in `validate`, or with the mean of the
    `averaged` best. `factor` replaces the budget's schedule of the rate. Returns both curves.
    """
    torch.manual_seed(seed)
    rng, steps = np.random.default_rng(seed), budget.epochs * -(-examples // budget.batch)
    optimiser = optimiser or torch.optim.AdamW(
        model.parameters(), budget.rate, weight_decay=budget.weight_decay, fused=True
    )

    def usual(step: int) -> float:
        return min((step + 1) / (0.05 * steps), 1 - step / steps) if budget.anneal else 1.0

    scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, factor or usual)
    losses: list[float] = []
    scores: list[float] = []
    best: dict[int, dict[str, Tensor]] = {}
    for epoch in range(budget.epochs):
        model.train()
        seen = []
        for numbers in _batches(rng, examples, budget.batch):
            optimiser.zero_grad()
            torch.autograd.backward(value := loss(numbers, rng))
            optimiser.step()
            scheduler.step()
            seen.append(value.detach())
        losses.append(float(torch.stack(seen).mean()))
        model.eval()
        with torch.no_grad():
            scores.append(validate())
        leaders = np.argsort(np.negative(scores), kind="stable")[:averaged].tolist()
        best = {n: best.get(n) or deepcopy(model.state_dict()) for n in leaders}
        if budget.patience and epoch - np.argmax(scores) >= budget.patience:
            break
    model.load_state_dict(
        {k: sum(x[k] for x in best.values()) / len(best) for k in best[leaders[0]]}
    )
    return {"training_loss": losses, "validation": scores}


def _batches(rng: np.random.Generator, examples: int, batch: int) -> Iterable[Tensor]:
    """Of nearly equal size, as a last batch of one would break batch normalisation."""
    return torch.from_numpy(rng.permutation(examples)).tensor_split(-(-examples // batch))
