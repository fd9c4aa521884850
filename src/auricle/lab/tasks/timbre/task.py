"""Training the timbre network on pairs of crops of one voice, each through its own channel."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from auricle.evaluation.verification import verification_error
from auricle.lab.corpora.material import load_material
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.embedding_losses import margin_loss, pair_loss
from auricle.lab.tasks.memory_bank import MemoryBank
from auricle.lab.tasks.timbre.data import CropPairs, TimbreSettings
from auricle.lab.tasks.timbre.network import TimbreNetwork

Batch = tuple[Tensor, Tensor]


class TimbreTask(Task):
    """Training the timbre network with a margin loss and a contrastive loss."""

    network: TimbreNetwork

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__(recipe, workspace)
        self.settings = settings = recipe.settings_as(TimbreSettings)
        sources, schedule = settings.sources.relative_to(recipe.folder), recipe.schedule
        training, tuning = (load_material(sources, workspace.data, tuning=x) for x in (False, True))
        count = schedule.steps * schedule.batch
        self._training = CropPairs(training, settings, recipe.seed, count, schedule.batch)
        plain = replace(settings, seconds=(3.0,), speeds=(1.0,), ripple=0.0, animated=0.0)
        self._tuning = CropPairs(tuning, plain, 0, settings.tuning_pairs, 1)
        self.network = TimbreNetwork(settings.network)
        self.memory = MemoryBank(
            self._training.classes, settings.network.voice, settings.memory_half_life
        )
        self._trials: list[Batch] = []

    def examples(self, *, tuning: bool) -> CropPairs:
        """Pairs of crops of the training or the tuning speakers."""
        return self._tuning if tuning else self._training

    def sample_input(self) -> dict[str, Tensor]:
        """The two crops of the first tuning pair."""
        return {"input": self._tuning[0][0]}

    def muon_matrices(self) -> list[nn.Parameter]:
        """All matrices and convolution kernels."""
        return [parameter for parameter in self.parameters() if parameter.ndim > 1]

    def training_step(self, batch: Batch) -> Tensor:
        """The sum of both losses. The margin grows over the first half of the run."""
        settings, step = self.settings, self.global_step
        crops, classes = _single_crops(batch)
        vectors = functional.normalize(self.network(crops).float())
        margin = settings.margin * min(2 * step / self.recipe.schedule.steps, 1)
        centres = self.memory.centres.clone()
        losses = {
            "class_loss": margin_loss(
                vectors, centres, classes, centres[classes], settings.scale, margin
            ),
            "pair_loss": pair_loss(vectors, classes, settings.scale / 2),
        }
        self.log_dict(losses)
        self.memory.update(vectors, classes, torch.full_like(classes, step), step)
        return torch.stack(list(losses.values())).sum()

    def validation_step(self, batch: Batch) -> None:
        """Collect a batch's embeddings."""
        crops, classes = _single_crops(batch)
        self._trials.append((self.network(crops).float(), classes))

    def on_validation_epoch_end(self) -> None:
        """Log the equal error rate over all pairs of crops as `error`."""
        self.log("error", _error(self._trials))
        self._trials = []

    @torch.no_grad()
    def finish(self) -> dict[str, float]:
        """The equal error rate of the rounded network.

        No discriminant is fitted: whitening by the training voices made other voices worse.
        """
        trials = [
            (self.network(x), classes) for x, classes in map(_single_crops, self.val_dataloader())
        ]
        return {"error": _error(trials)}


def _single_crops(batch: Batch) -> Batch:
    """A batch of pairs as single crops, each with its class."""
    return batch[0].flatten(0, 1), batch[1].repeat_interleave(2)


def _error(trials: list[Batch]) -> float:
    vectors, classes = (torch.cat(part).cpu().numpy() for part in zip(*trials, strict=True))
    return verification_error(vectors, classes, np.arange(len(classes)))
