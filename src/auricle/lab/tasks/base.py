"""`Task`, the base class of everything that `auricle train` can train."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import onnx
import torch
from lightning import LightningModule
from lightning.pytorch.utilities.types import OptimizerLRScheduler
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, default_collate

from auricle.errors import OptionError
from auricle.lab import fingerprints
from auricle.lab.export import load_exported
from auricle.lab.optimisers import MuonWithAdamW
from auricle.lab.recipe import Recipe


@dataclass(frozen=True)
class Workspace:
    """Where a run finds its data, and how it uses the machine."""

    data: Path
    """The folder that holds one folder for each corpus."""
    workers: int = 1
    """Processes that make examples."""
    threads: int | None = None
    device: str = "auto"
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Folders that lie elsewhere than in `data`, by name."""
    devices: int = 1
    """Processes that train on this machine, each on a batch of its own."""
    nodes: int = 1

    def folder(self, name: str) -> Path:
        """The folder of that name, given or in `data`. Raises `OptionError` if there is none."""
        if not (folder := self.folders.get(name, self.data / name)).is_dir():
            raise OptionError(f"{folder}: no such folder; name the right one with --{name}")
        return folder


class Task(LightningModule, ABC):
    """A network with its data and loss. Validation logs `error`, where lower is better."""

    network: nn.Module
    """The part that is exported."""
    settings: Any
    """The recipe's settings, as a dataclass of the task's own."""
    report_files: ClassVar[tuple[str, ...]] = ()
    """The files that `report` writes into the run's folder."""

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__()
        self.recipe, self.workspace = recipe, workspace

    @abstractmethod
    def examples(self, *, tuning: bool) -> Dataset[Any]:
        """The training examples, or with `tuning` those for validation.

        Training example n must depend on n and the seed alone, which makes resuming exact.
        """

    @abstractmethod
    def sample_input(self) -> dict[str, Tensor]:
        """Real inputs with a batch of at least two, as `export_onnx` takes them."""

    @staticmethod
    def collate(examples: list[Any]) -> Any:
        """Join training examples into a batch."""
        return default_collate(examples)

    def data_fingerprints(self) -> dict[str, str | None]:
        """A digest of each source of data. A task that reads the user's folders adds those."""
        return fingerprints.of_lists(self.settings, self.recipe.folder, self.workspace.data)

    def start_from(self, graph: Path) -> None:
        """Take the first weights from an exported model."""
        load_exported(self.network, graph)

    def fold(self) -> None:
        """Turn the network as it was trained into the one that is exported."""

    def finish(self) -> dict[str, float]:
        """Fit what is fitted after training and before export, and return figures for the card."""
        return {}

    def describe_graph(self, model: onnx.ModelProto) -> None:
        """Put into the exported graph what a program outside Auricle needs to know of it."""

    def encoder(self) -> dict[str, str]:
        """The `model` and `hash` of the frozen encoder that the network reads, if it reads one."""
        return {}

    def classes(self) -> list[str]:
        """The labels of the network's outputs, if they have any."""
        return []

    def calibration(self) -> dict[str, Any]:
        """What `finish` fitted that is no weight."""
        return {}

    def report(self, run: Path, history: Sequence[Mapping[str, float]]) -> None:
        """Show the user how it went, after the export. `history` has each validation's figures."""

    def muon_matrices(self) -> list[nn.Parameter]:
        """The parameters that Muon trains. AdamW trains all others."""
        return [parameter for parameter in self.parameters() if parameter.ndim == 2]

    def train_dataloader(self) -> DataLoader[Any]:
        """This process's batches from the current step to the last."""
        return DataLoader(
            self.examples(tuning=False),
            batch_sampler=_RemainingBatches(self),
            collate_fn=self.collate,
            num_workers=self.workspace.workers,
            prefetch_factor=8 if self.workspace.workers else None,
        )

    def val_dataloader(self) -> DataLoader[Any]:
        """The validation examples in order."""
        return DataLoader(self.examples(tuning=True), batch_size=self.recipe.schedule.batch)

    def configure_optimizers(self) -> OptimizerLRScheduler:
        """Muon with AdamW, on the recipe's schedule."""
        schedule, matrices = self.recipe.schedule, self.muon_matrices()
        optimiser = MuonWithAdamW(
            matrices,
            [parameter for parameter in self.parameters() if parameter not in set(matrices)],
            schedule.learning_rate,
            schedule.weight_decay,
        )
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: schedule.factor(step))
        return {
            "optimizer": optimiser,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }


class _RemainingBatches:
    """Example numbers from the current step on. It has no length, so a run is a single epoch."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def __iter__(self) -> Iterator[list[int]]:
        schedule, trainer = self._task.recipe.schedule, self._task.trainer
        for step in range(trainer.global_step, schedule.steps):
            first = (step * trainer.world_size + trainer.global_rank) * schedule.batch
            yield list(range(first, first + schedule.batch))
