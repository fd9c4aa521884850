"""Training one model of a study on the lab's loop: for a number of steps, or epoch by epoch."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from lightning import LightningModule
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.pytorch.strategies import SingleDeviceStrategy
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer
from torch.optim.lr_scheduler import LambdaLR

from auricle.lab.loop import run_loop
from auricle.lab.optimisers import MuonWithAdamW

_WARMUP_SHARE = 0.05


@dataclass(frozen=True)
class Budget:
    """How long and how fast a model is trained. `batch` is in examples."""

    epochs: int
    batch: int
    rate: float
    weight_decay: float = 0.0
    anneal: bool = False
    """The rate rises for 5% of the steps and then falls linearly to zero; else it is constant."""
    patience: int | None = None
    """Training ends after this many epochs without a better validation score."""

    def epoch_steps(self, examples: int) -> int:
        """The number of batches that hold this many examples."""
        return -(-examples // self.batch)

    def adamw(self, model: nn.Module) -> AdamW:
        """The optimiser of a study that names no other."""
        return AdamW(model.parameters(), self.rate, weight_decay=self.weight_decay, fused=True)

    def scheduler(self, optimiser: Optimizer, examples: int) -> LambdaLR:
        """The schedule that `anneal` describes, for a training set of this size."""
        steps = self.epochs * self.epoch_steps(examples)

        def factor(step: int) -> float:
            rising = (step + 1) / (_WARMUP_SHARE * steps)
            return min(rising, 1 - step / steps) if self.anneal else 1.0

        return LambdaLR(optimiser, factor)


def muon(model: nn.Module, rate: float, weight_decay: float) -> MuonWithAdamW:
    """Muon for the model's matrices, and AdamW for the rest."""
    matrices = [weight for weight in model.parameters() if weight.ndim == 2]
    others = [weight for weight in model.parameters() if weight.ndim != 2]
    return MuonWithAdamW(matrices, others, rate, weight_decay)


class Validation(NamedTuple):
    """A check that runs every so many steps, in evaluation mode, and returns whether to stop."""

    every: int
    should_stop: Callable[[], bool]


def fit_steps(
    model: nn.Module,
    steps: int,
    loss: Callable[[int], Tensor],
    scheduler: LambdaLR,
    *,
    clip_value: float | None = None,
    validation: Validation | None = None,
) -> Tensor:
    """Minimise `loss(step)` with the scheduler's optimiser, and return the loss of each step.

    Each element of the gradient is clipped to `clip_value`. The model stays on its device, and ends
    in evaluation mode.
    """
    device = next(model.parameters()).device
    module = _StudyModule(model.train(), steps, loss, scheduler, validation)
    run_loop(
        module,
        steps,
        validation.every if validation else steps,
        accelerator=device.type,
        devices=1,
        strategy=SingleDeviceStrategy(device),
        # Processes that share a study each train alone, even under a cluster's scheduler.
        plugins=[LightningEnvironment()],
        gradient_clip_val=clip_value,
        gradient_clip_algorithm="value",
        logger=False,
    )
    model.to(device).eval()  # Lightning leaves it on the CPU.
    return torch.tensor(module.losses)


def tenths(losses: Tensor) -> list[float]:
    """The mean loss of each tenth of a run."""
    return [float(part.mean()) for part in losses.double().tensor_split(min(10, len(losses)))]


def fit(
    model: nn.Module,
    budget: Budget,
    examples: int,
    seed: int,
    loss: Callable[[Tensor, np.random.Generator], Tensor],
    validate: Callable[[], float],
    *,
    scheduler: LambdaLR | None = None,
    averaged: int = 1,
) -> dict[str, list[float]]:
    """Minimise `loss` of batches of example numbers, whose order depends on `seed` alone.

    The model ends with the weights of the epoch that scored highest in `validate`, or with the mean
    of the `averaged` best. `scheduler` and its optimiser replace the budget's. Returns the mean
    training loss and the validation score of each epoch.
    """
    torch.manual_seed(seed)
    rng, epoch_steps = np.random.default_rng(seed), budget.epoch_steps(examples)
    batches = _shuffled_batches(rng, examples, epoch_steps)
    epochs = _BestEpochs(model, validate, averaged, budget.patience)
    losses = fit_steps(
        model,
        budget.epochs * epoch_steps,
        lambda _: loss(next(batches), rng),
        scheduler or budget.scheduler(budget.adamw(model), examples),
        validation=Validation(epoch_steps, epochs.end_epoch),
    )
    model.load_state_dict(epochs.mean_weights())
    curve = [float(epoch.mean()) for epoch in losses.view(-1, epoch_steps)]
    return {"training_loss": curve, "validation": epochs.scores}


def _shuffled_batches(rng: np.random.Generator, examples: int, count: int) -> Iterator[Tensor]:
    """Epoch after epoch in `count` nearly equal batches, as a batch of one breaks batch norm."""
    while True:
        yield from torch.from_numpy(rng.permutation(examples)).tensor_split(count)


class _BestEpochs:
    """The validation score of every epoch, and the weights of the `kept` best."""

    def __init__(
        self, model: nn.Module, validate: Callable[[], float], kept: int, patience: int | None
    ) -> None:
        self._model, self._validate, self._kept, self._patience = model, validate, kept, patience
        self._weights: dict[int, dict[str, Tensor]] = {}
        self.scores: list[float] = []

    def end_epoch(self) -> bool:
        """Score the model, and return whether the patience has run out."""
        self.scores.append(self._validate())
        best = np.argsort(np.negative(self.scores), kind="stable")[: self._kept].tolist()
        self._weights = {
            epoch: self._weights.get(epoch) or deepcopy(self._model.state_dict()) for epoch in best
        }
        return bool(self._patience and len(self.scores) - 1 - best[0] >= self._patience)

    def mean_weights(self) -> dict[str, Tensor | float]:
        states = list(self._weights.values())
        return {name: sum(state[name] for state in states) / len(states) for name in states[0]}


class _StudyModule(LightningModule):
    """A study's functions as Lightning's hooks.

    A batch is only its step's number. The loss draws the data, so that no loader reads ahead or
    takes a random number, and arms with one seed see the same batches and the same dropout.
    """

    def __init__(
        self,
        model: nn.Module,
        steps: int,
        loss: Callable[[int], Tensor],
        scheduler: LambdaLR,
        validation: Validation | None,
    ) -> None:
        super().__init__()
        self.model, self._steps, self._loss = model, steps, loss
        self._scheduler, self._validation = scheduler, validation
        self.losses: list[float] = []

    def train_dataloader(self) -> range:
        return range(self._steps)

    def val_dataloader(self) -> range:
        return range(1)

    def training_step(self, step: int) -> Tensor:
        loss = self._loss(step)
        self.losses.append(loss.item())
        return loss

    def validation_step(self, _: int) -> None:
        if self._validation and self._validation.should_stop():
            self.trainer.should_stop = True

    def configure_optimizers(self) -> OptimizerLRScheduler:
        return {
            "optimizer": self._scheduler.optimizer,
            "lr_scheduler": {"scheduler": self._scheduler, "interval": "step"},
        }
