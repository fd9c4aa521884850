"""Training a LAYA head over the frozen layers of a recogniser's encoder."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import Parameter
from torch.utils.data import Dataset

from auricle.classification.network import Lean
from auricle.errors import ModelError, OptionError
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.labelled import Item
from auricle.lab.corpora.material import listed_voices
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Workspace
from auricle.lab.tasks.classifier import (
    ClassifierSettings,
    ClassifierTask,
    Predictions,
)
from auricle.lab.tasks.head.batches import HeadBatches, Talk
from auricle.lab.tasks.head.data import TALK, Examples, HeadData, Passes
from auricle.lab.tasks.head.network import HeadConfig, HeadNetwork
from auricle.lab.tasks.head.summaries import Summariser
from auricle.models.cards import Card
from auricle.runtime.sessions import default_threads


@dataclass(frozen=True)
class HeadSettings(ClassifierSettings):
    """The `[settings]` of a head's recipe."""

    encoder: str = "openai/whisper-base"
    speech_only: bool = False
    """The model gets only the speech in a clip, and gives no answer without any."""
    network: HeadConfig = field(default_factory=HeadConfig)
    passes: Passes = field(default_factory=Passes)
    talk: Talk | None = None
    lean: Lean | None = None
    """It goes into the card, and plays no part in training or in the card's figures."""


class HeadTask(ClassifierTask):
    """Training a head on summaries that are encoded once, before the first step."""

    network: HeadNetwork
    settings: HeadSettings

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        settings = recipe.settings_as(HeadSettings)
        super().__init__(recipe, workspace, settings)
        for name, part in (("talk", settings.talk), ("lean", settings.lean)):
            if part and part.label not in self.classes():
                raise OptionError(f"recipe: settings: {name}: {part.label!r} is not a class")
        material = self.material(self._voices(tuning=False))
        threads = workspace.threads or default_threads()
        summariser = Summariser(
            settings.encoder, material, threads, speech_only=settings.speech_only
        )
        self._summariser = summariser
        self._data = HeadData(
            self.parts, self.classes(), summariser, material, settings.passes, settings.augmentation
        )
        self._examples: dict[str, Examples] = {}
        self.network = self.make_network(len(self.classes()))
        summaries = self._data.training.summaries
        some = torch.tensor(summaries[:: len(summaries) // 5000 + 1]).float()
        self.network.mean.copy_(some.mean(0))
        self.network.deviation.copy_(some.std(0, correction=0) + 1e-3)

    def make_network(self, classes: int) -> HeadNetwork:
        """A new head for the encoder's layers and this many classes."""
        return HeadNetwork(self.settings.network, *self._summariser.shape, classes)

    def start_from(self, graph: Path) -> None:
        """Take the weights of an exported head, which must be of the same encoder."""
        card = Card.load(graph.parent, self.recipe.task)
        if card.encoder.get("hash") != self._summariser.encoder.weights_hash:
            raise ModelError(f"{graph.parent}: was trained on another encoder than the recipe's")
        super().start_from(graph)

    def training_examples(self) -> Dataset[Any]:
        """Batches of summaries with balanced classes, mixed with the recipe's talk."""
        talk = self.settings.talk
        usual = self.classes().index(talk.label) if talk else TALK
        return HeadBatches(self._data.training, talk, usual, self.recipe.seed)

    @staticmethod
    def collate(examples: list[Any]) -> list[Tensor]:
        """The batch as it is, since `HeadBatches` makes it whole."""
        return examples

    def muon_matrices(self) -> list[Parameter]:
        """No parameters: the adapters need few directions, and Muon spreads its steps over all."""
        return []

    def logits(self, *inputs: Tensor) -> Tensor:
        """(batch, classes): the sum of the layers' shares."""
        shares: Tensor = self.network(*inputs)
        return shares.sum(1)

    def predictions(self, name: str, items: Sequence[Item]) -> Predictions:
        """The logits of clips that are encoded alone, or packed if `name` ends in "packed"."""
        if name not in self._examples:
            summarise = self._data.packed if name.endswith("packed") else self._data.alone
            self._examples[name] = summarise(items)
        return self._predictions(self._examples[name])

    def validation_parts(self) -> dict[str, list[Item]]:
        """The validation clips, and the same again as packed if training has such passes."""
        parts = super().validation_parts()
        packed = {f"{name}_packed": items for name, items in parts.items()}
        return parts | packed if self.settings.passes.packed else parts

    @torch.no_grad()
    def finish(self) -> dict[str, float]:
        """Calibrate and score, and add the percentage of unseen talk that gets the talk's label."""
        figures = super().finish()
        if talk := self.settings.talk:
            voices, usual = self._voices(tuning=True), self.classes().index(talk.label)
            for name, examples in self._data.talk(voices).items():
                share = float(
                    (self._predictions(examples).logits.argmax(1) == usual).float().mean()
                )
                figures[f"tuning_{name}_{talk.label}"] = 100 * share
        return figures

    def calibration(self) -> dict[str, Any]:
        """The recipe's lean, if it has one."""
        return {"lean": asdict(self.settings.lean)} if self.settings.lean else {}

    def sample_input(self) -> dict[str, Tensor]:
        """The summaries of two training clips."""
        return {"summaries": torch.tensor(self._data.training.summaries[:2]).float()}

    def encoder(self) -> dict[str, str]:
        """The recipe's encoder, and the hash of its weights."""
        return {"model": self.settings.encoder, "hash": self._summariser.encoder.weights_hash}

    def _predictions(self, examples: Examples) -> Predictions:
        summaries = torch.tensor(examples.summaries, device=self.device).float()
        return Predictions(self.logits(summaries).cpu(), torch.tensor(examples.labels))

    def _voices(self, *, tuning: bool) -> dict[str, list[Clip]]:
        if not (talk := self.settings.talk):
            return {}
        files, aside = (self.recipe.folder / path for path in (talk.speech, talk.tuning_speakers))
        return listed_voices(files, aside, self.workspace.data, tuning=tuning)
