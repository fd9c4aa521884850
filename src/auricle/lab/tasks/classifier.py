"""What training a head and training a tiny model share: the clips, validation and the report."""

import sys
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import NonNegativeFloat
from scipy.optimize import minimize_scalar
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset, Subset

from auricle.errors import OptionError, warn
from auricle.evaluation.classes import calibration_error, class_scores
from auricle.lab import fingerprints
from auricle.lab.corpora import labelled
from auricle.lab.corpora.clips import Clip, load_clips
from auricle.lab.corpora.folders import audio_files
from auricle.lab.corpora.labelled import Item
from auricle.lab.corpora.material import Material, listed_sounds
from auricle.lab.export import load_exported
from auricle.lab.recipe import Recipe
from auricle.lab.tasks import classifier_report
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.head.summaries import Augmentation
from auricle.models.cards import Card

MOST_CLASSES = 1000


@dataclass(frozen=True)
class ClassifierSettings:
    """The settings that the head and the tiny classifier share."""

    corpus: str = "own"
    """A name in `labelled.LOADERS`."""
    left_out: str | None = None
    """A second corpus that is never trained on, and shows how far the model carries."""
    left_out_weight: NonNegativeFloat = 1.0
    """Its weight in choosing the best checkpoint, where the validation speakers have 1."""
    noise: Path | None = None
    rooms: Path | None = None
    """Lists of files. Without them, noise and rooms are made up."""
    augmentation: Augmentation = field(default_factory=Augmentation)
    smoothing: NonNegativeFloat = 0.1
    """The label smoothing of the cross-entropy."""


class Predictions(NamedTuple):
    """A network's logits, (clips, classes), and the true class numbers, (clips,)."""

    logits: Tensor
    labels: Tensor


class ClassifierTask(Task):
    """Training on labelled clips, chosen by unweighted accuracy (UA) and then calibrated.

    A subclass's network has a buffer `sharpness`, the inverse temperature of its logits.
    """

    settings: ClassifierSettings
    report_files = classifier_report.FILES

    def __init__(self, recipe: Recipe, workspace: Workspace, settings: ClassifierSettings) -> None:
        super().__init__(recipe, workspace)
        self.settings, corpus = settings, settings.corpus
        usual = workspace.data / ("clips" if corpus == "own" else corpus)
        if "clips" not in workspace.folders and not usual.exists():
            raise OptionError(f"{usual}: no such folder; name your clips with --clips")
        self.parts = labelled.load(corpus, workspace.folders.get("clips", usual))
        self._classes = sorted({item.label for item in self.parts.train})
        if len(self._classes) > MOST_CLASSES:
            raise OptionError(
                f"{len(self._classes)} classes are more than the limit of {MOST_CLASSES}"
            )
        if absent := set(self._classes) - {item.label for item in self.parts.valid}:
            warn(f"no clip of the class {min(absent)!r} is left for validation; add speakers")
        self._losses: list[Tensor] = []
        self._shown: tuple[str, Predictions] | None = None

    @abstractmethod
    def make_network(self, classes: int) -> nn.Module:
        """A new network for this many classes, in the form that is exported."""

    @abstractmethod
    def training_examples(self) -> Dataset[Any]:
        """The examples, whose batches hold the network's inputs and then the labels."""

    @abstractmethod
    def predictions(self, name: str, items: Sequence[Item]) -> Predictions:
        """The network's logits for clips without augmentation. Inputs are cached by `name`."""

    def logits(self, *inputs: Tensor) -> Tensor:
        """(batch, classes), from the inputs of a training batch."""
        logits: Tensor = self.network(*inputs)
        return logits

    def validation_parts(self) -> dict[str, list[Item]]:
        """The clips that choose the best checkpoint, by the name of their part."""
        return {"valid": self.parts.valid} | (
            {"left_out": self._left_out} if self._left_out else {}
        )

    def validation_predictions(self) -> dict[str, Predictions]:
        """The network's logits for each of `validation_parts`."""
        return {
            name: self.predictions(name, items) for name, items in self.validation_parts().items()
        }

    def classes(self) -> list[str]:
        """The labels of the training clips, sorted."""
        return self._classes

    def labels(self, items: Sequence[Item]) -> list[int]:
        """The class number of each clip."""
        return [self._classes.index(item.label) for item in items]

    def material(self, voices: dict[str, list[Clip]] | None = None) -> Material:
        """The training noises and rooms of the recipe and the user, with `voices`."""
        noises, rooms = (
            listed_sounds(self.recipe.folder / files, self.workspace.data, tuning=False)
            if files
            else []
            for files in (self.settings.noise, self.settings.rooms)
        )
        if own := self.workspace.folders.get("noise"):
            noises += load_clips(audio_files(own), mark_speech=False)
        return Material(voices or {}, noises, rooms)

    def examples(self, *, tuning: bool) -> Dataset[Any]:
        """The training examples; for validation one dummy, as one step scores whole parts."""
        return Subset(torch.zeros(1), [0]) if tuning else self.training_examples()  # type: ignore[arg-type]

    def data_fingerprints(self) -> dict[str, str | None]:
        """Digests of the clips, the user's noise, the left-out corpus and the recipe's lists."""
        noise = self.workspace.folders.get("noise")
        digests = {
            "clips": fingerprints.of_parts(self.parts),
            "noise": fingerprints.of_files(audio_files(noise)) if noise else None,
        }
        if corpus := self.settings.left_out:
            parts = labelled.load(corpus, self.workspace.data / corpus)
            digests[f"clips of {corpus}"] = fingerprints.of_parts(parts)
        return digests | super().data_fingerprints()

    def start_from(self, graph: Path) -> None:
        """Take an exported model's weights. With other classes, the last layer starts anew."""
        classes = Card.load(graph.parent, self.recipe.task).classes
        load_exported(earlier := self.make_network(len(classes)), graph)
        kept = {
            name: values
            for name, values in earlier.state_dict().items()
            if name != "sharpness" and (classes == self._classes or "classifier." not in name)
        }
        self.network = self.make_network(len(self._classes))
        self.network.load_state_dict(kept, strict=False)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Record the classes in the checkpoint."""
        checkpoint["classes"] = self._classes

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Refuse a checkpoint that was trained on other classes."""
        if checkpoint["classes"] != self._classes:
            raise OptionError("this run was begun on other classes; choose another output folder")

    def training_step(self, batch: Sequence[Tensor]) -> Tensor:
        """The cross-entropy of a batch, with label smoothing."""
        *inputs, labels = batch
        logits = self.logits(*inputs)
        loss = functional.cross_entropy(logits, labels, label_smoothing=self.settings.smoothing)
        self._losses.append(loss.detach())
        return loss

    def validation_step(self, _: Tensor) -> None:
        """Log each part's UA, and as `error` 100 less their mean, with the loss to break ties."""
        found = self.validation_predictions()
        figures = {f"{name}_ua": self._scores(part)["ua"] for name, part in found.items()}
        loss = float(functional.cross_entropy(*found["valid"]))
        weights = [self.settings.left_out_weight if "left_out" in name else 1 for name in found]
        figures["error"] = (
            100 - float(np.average(list(figures.values()), weights=weights)) + 0.01 * loss
        )
        figures |= {"training_loss": float(torch.stack(self._losses).mean()), "valid_loss": loss}
        self._losses.clear()
        self.log_dict(figures, batch_size=1)

    @torch.no_grad()
    def finish(self) -> dict[str, float]:
        """Calibrate on the validation parts, and then score the test part."""
        found = self.validation_predictions()  # Sharpness changes no label, and so no UA.
        self.network.get_buffer("sharpness").fill_(best_sharpness(list(found.values())))
        figures = {f"{name}_ua": self._scores(part)["ua"] for name, part in found.items()}
        name = "test" if self.parts.test else "valid"
        self._shown = name, self.predictions(name, getattr(self.parts, name))
        return figures | {f"{name}_{key}": x for key, x in self._scores(self._shown[1]).items()}

    def report(self, run: Path, history: Sequence[Mapping[str, float]]) -> None:
        """Print the scores and the confusion matrix, and draw them with the learning curves."""
        assert self._shown
        name, (logits, labels) = self._shown
        true, predicted = (
            [self._classes[n] for n in x.tolist()] for x in (labels, logits.argmax(1))
        )
        scores = class_scores(true, predicted, self._classes)
        print(classifier_report.write(run, name, scores, history), file=sys.stderr)

    def _scores(self, answers: Predictions) -> dict[str, float]:
        """The accuracies, F1 scores and calibration error, in percent."""
        logits, labels = answers.logits.float().cpu(), answers.labels.cpu()
        scores = class_scores(labels.tolist(), logits.argmax(1).tolist())
        error = calibration_error(logits.softmax(1).numpy(), labels.numpy())
        return scores.percent() | {"calibration_error": 100 * error}

    @cached_property
    def _left_out(self) -> list[Item]:
        if not (corpus := self.settings.left_out):
            return []
        parts = labelled.load(corpus, self.workspace.data / corpus)
        items = sorted((item for part in parts for item in part), key=lambda item: item.path)
        return [item for item in items if item.label in self._classes]


def best_sharpness(parts: Sequence[Predictions]) -> float:
    """Temperature scaling: the factor on the logits under which the labels are likeliest.

    One wrong answer more than was seen is assumed, so that a few easy clips cannot make it certain.
    """

    def loss(log_factor: float) -> float:
        return sum(
            float(
                functional.cross_entropy(
                    x * np.exp(log_factor), y, label_smoothing=1 / (len(y) + 1)
                )
            )
            for x, y in parts
        )

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3)).x))


def balanced_shares(labels: Sequence[int]) -> np.typing.NDArray[np.float64]:
    """The probability of drawing each example, so that all classes come up equally often."""
    counts = np.bincount(labels)
    return 1 / (counts[list(labels)] * np.count_nonzero(counts))
