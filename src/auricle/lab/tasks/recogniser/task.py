"""Training the Disentangled-Transformer paper's recogniser."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset

from auricle.errors import OptionError
from auricle.lab import fingerprints
from auricle.lab.corpora.transcribed import read_transcribed
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.recogniser.data import (
    Batch,
    SpecAugment,
    Utterances,
    Vocabulary,
    word_error_rate,
)
from auricle.nn.hybrid import PAPER, SMALL, HybridRecogniser, HybridSize


@dataclass(frozen=True)
class RecogniserSettings:
    """The `[settings]` of a recogniser's recipe."""

    size: Literal["small", "paper"] | HybridSize = "small"
    constrained: Literal["all"] | tuple[int, ...] = "all"
    """The layers, from 0, whose last head is penalised."""
    penalty: float = 0.1
    ctc_weight: float = 0.3
    pieces: int | None = None
    """The number of byte-pair units; without it, characters."""
    batch_seconds: float = 30.0
    masking: SpecAugment = field(default_factory=SpecAugment)
    muon: bool = True
    beam: int = 20

    def network(self, tokens: int) -> HybridRecogniser:
        """A new network of these settings, for a vocabulary of this many tokens."""
        size = (
            {"small": SMALL, "paper": PAPER}[self.size] if isinstance(self.size, str) else self.size
        )
        layers = None if self.constrained == "all" else self.constrained
        try:
            return HybridRecogniser(tokens, size, layers, self.penalty)
        except ValueError as error:
            raise OptionError(f"recipe: settings: {error}") from error


class _Batches(Dataset[Batch]):
    """An example is a whole batch of clips of like length."""

    def __init__(self, part: Utterances, masking: SpecAugment, seed: int) -> None:
        self._part, self._masking, self._seed = part, masking, seed

    def __getitem__(self, index: int) -> Batch:
        epoch, place = divmod(index, len(self._part.batches))
        order = np.random.default_rng([self._seed, 0, epoch]).permutation(len(self._part.batches))
        rng = np.random.default_rng([self._seed, 1, index])
        return self._part.batch(order[place], rng, self._masking)


class RecogniserTask(Task):
    """Training the hybrid CTC/attention recogniser from scratch on transcribed clips."""

    network: HybridRecogniser

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__(recipe, workspace)
        self.settings = settings = recipe.settings_as(RecogniserSettings)
        if recipe.schedule.batch != 1:
            raise OptionError("recipe: schedule.batch must be 1; settings.batch_seconds sizes it")
        parts = read_transcribed(workspace.folders.get("clips", workspace.data / "clips"))
        self._vocabulary = Vocabulary([item.label for item in parts.train], settings.pieces)
        self._train, self._valid, self._test = (
            Utterances(part, self._vocabulary, settings.batch_seconds) for part in parts
        )
        self.network = settings.network(len(self._vocabulary.units))

    def data_fingerprints(self) -> dict[str, str | None]:
        """A digest of the clips and their texts."""
        parts = (self._train.items, self._valid.items, self._test.items)
        return {"clips": fingerprints.of_parts(parts)}

    def examples(self, *, tuning: bool) -> _Batches:
        """The training or the validation clips, as whole batches in a new order each epoch."""
        part = self._valid if tuning else self._train
        return _Batches(part, self.settings.masking, self.recipe.seed)

    @staticmethod
    def collate(examples: list[Any]) -> Any:
        """The one example, which is a whole batch."""
        return examples[0]

    def val_dataloader(self) -> DataLoader[Any]:
        """One dummy batch, as a single step decodes the whole validation part."""
        once: Any = [0]
        return DataLoader(once)

    def sample_input(self) -> dict[str, Tensor]:
        """The features of a validation clip, forwards and backwards, repeated four times."""
        features = torch.from_numpy(self._valid.features(0, 1.0))
        return {"input": torch.stack([features, features.flip(0)]).repeat(1, 4, 1)}

    def muon_matrices(self) -> list[nn.Parameter]:
        """All matrices and kernels, unless the recipe turns Muon off."""
        return [x for x in self.parameters() if x.ndim > 1 and self.settings.muon]

    def classes(self) -> list[str]:
        """The string of each token."""
        return self._vocabulary.units

    def training_step(self, batch: Batch) -> Tensor:
        """The weighted CTC and attention losses of a batch, and the slowness penalty."""
        losses = self.network.losses(self.network.encode(*batch[:2]), batch.texts)
        self.log_dict(losses._asdict())
        return losses.total(self.settings.ctc_weight)

    def validation_step(self, _: Tensor) -> None:
        """Log the WER of greedy CTC as `error`."""
        self.log("error", word_error_rate(self.network, self._valid), batch_size=1)

    def report(self, run: Path, history: Sequence[Mapping[str, float]]) -> None:
        """Print the WER of the test clips, or without any, of the validation clips."""
        name, part = ("test", self._test) if self._test.items else ("validation", self._valid)
        greedy, joint = (word_error_rate(self.network, part, n) for n in (None, self.settings.beam))
        print(
            f"WER on {len(part.items)} {name} clips: {100 * joint:.1f} by joint search, "
            f"{100 * greedy:.1f} by greedy CTC"
        )
