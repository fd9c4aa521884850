"""The studies' protocol on the lab's loop: batches, schedule, clipping and the epochs kept."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from auricle.lab.studies.fitting import Budget, fit, fit_steps


def test_each_step_has_its_rate_and_its_clipped_gradient():
    model = nn.Linear(2, 1, bias=False)
    nn.init.zeros_(model.weight)
    scheduler = LambdaLR(torch.optim.SGD(model.parameters(), 1.0), lambda step: 0.5**step)
    losses = fit_steps(
        model, 3, lambda _: model(torch.tensor([8.0, 0.5])).sum(), scheduler, clip_value=1.0
    )
    assert model.weight.tolist() == [[-1.75, -0.875]]
    assert losses.tolist() == [0, -8.25, -12.375]
    assert not model.training


def test_batches_and_random_numbers_are_the_seeds_and_nothing_else_draws_any():
    model, seen, modes = nn.Linear(1, 1), [], []

    def loss(numbers, rng):
        seen.append((numbers.tolist(), rng.random(), float(torch.rand(1)), model.training))
        return model.bias.sum()

    fit(model, Budget(2, 4, 0.1), 5, 7, loss, lambda: modes.append(model.training) or 0)
    rng, generator = np.random.default_rng(7), torch.Generator().manual_seed(7)
    assert seen == [
        (batch.tolist(), rng.random(), float(torch.rand(1, generator=generator)), True)
        for _ in range(2)
        for batch in np.split(rng.permutation(5), [3])
    ]
    assert modes == [False, False]


def test_an_annealed_rate_rises_for_a_twentieth_and_falls_to_zero():
    budget = Budget(10, 2, 1.0, anneal=True)
    (factor,) = budget.scheduler(budget.adamw(nn.Linear(1, 1)), 19).lr_lambdas
    assert [factor(step) for step in (0, 3, 50, 99)] == pytest.approx([0.2, 0.8, 0.5, 0.01])


@pytest.mark.parametrize(("averaged", "kept"), [(1, [1]), (2, [1, 3])])
def test_the_best_epochs_are_kept_and_patience_runs_out(averaged, kept):
    model, scores, seen = nn.Linear(1, 1), iter([1, 3, 2, 3, 9]), []

    def validate():
        seen.append(model.bias.item())
        return next(scores)

    budget = Budget(9, 2, 0.1, patience=2)
    curves = fit(model, budget, 4, 0, lambda *_: model.bias.sum(), validate, averaged=averaged)
    assert curves["validation"] == [1, 3, 2, 3]
    # Adam lowers the bias by the rate at each of an epoch's two steps.
    assert curves["training_loss"] == pytest.approx(np.add(seen, 0.15), abs=1e-5)
    assert model.bias.item() == pytest.approx(np.take(seen, kept).mean(), abs=1e-6)
