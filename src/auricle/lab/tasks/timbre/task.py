"""Training the timbre network on pairs of crops of one voice, each through its own channel."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.data import Dataset

from auricle.audio.activity import FRAME
from auricle.audio.spectra import SAMPLE_RATE
from auricle.base.arrays import Floats
from auricle.diarization.embedders import timbre_features
from auricle.evaluation.verification import verification_error
from auricle.lab import augment
from auricle.lab.conversations import Style, recorded
from auricle.lab.corpora.clips import Clip
from auricle.lab.corpora.material import Material, Sources, load_material
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.embedding_losses import margin_loss, pair_loss
from auricle.lab.tasks.memory_bank import MemoryBank
from auricle.lab.tasks.timbre.network import TimbreNetwork, TimbreNetworkConfig

Batch = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class TimbreSettings:
    sources: Sources
    style: Style
    network: TimbreNetworkConfig = field(default_factory=TimbreNetworkConfig)
    seconds: tuple[float, ...] = (2.0, 1.2, 2.0, 2.8)
    """The batches take these lengths in turn."""
    speeds: tuple[float, ...] = (0.88, 1.0, 1.12)
    ripple: float = 1.5
    """The spread in dB of a second, finer equaliser, as the resonances of a cheap microphone."""
    margin: float = 0.15
    scale: float = 24.0
    memory_half_life: float = 400
    tuning_pairs: int = 400


class CropPairs(Dataset[tuple[Tensor, int]]):
    """The mel frames of two crops, and their class: a voice at one speed."""

    def __init__(
        self, material: Material, settings: TimbreSettings, seed: int, count: int, batch: int
    ) -> None:
        self._material, self._settings = material, settings
        self._seed, self._count, self._batch = seed, count, batch
        self._voices, self._shares = list(material.voices.values()), material.shares(6000, 0.7)
        self.classes = len(self._voices) * len(settings.speeds)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        rng, settings = np.random.default_rng([self._seed, index]), self._settings
        voice = int(rng.choice(len(self._voices), p=self._shares))
        speed = int(rng.integers(len(settings.speeds)))
        length = round(settings.seconds[index // self._batch % len(settings.seconds)] * SAMPLE_RATE)
        crops = [self._crop(rng, self._voices[voice], length, settings.speeds[speed]) for _ in "ab"]
        return torch.from_numpy(np.stack(crops)), voice * len(settings.speeds) + speed

    def _crop(self, rng: Generator, clips: list[Clip], length: int, speed: float) -> Floats:
        parts, wanted = [], int(length * speed) // FRAME + 1
        while wanted:
            clip = clips[rng.integers(len(clips))]
            spoken = clip.spoken(rng, wanted)
            parts.append(clip.stored.reshape(-1, FRAME)[spoken].reshape(-1))
            wanted -= len(spoken)
        samples = np.concatenate(parts).astype(np.float32)
        samples = recorded(rng, samples, self._settings.style, self._material, speed)[:length]
        features = timbre_features(samples)
        return features + augment.mel_ripple(rng, features.shape[1], self._settings.ripple)


class TimbreTask(Task):
    network: TimbreNetwork

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__(recipe, workspace)
        self.settings = settings = recipe.settings_as(TimbreSettings)
        sources, schedule = settings.sources.relative_to(recipe.folder), recipe.schedule
        training, tuning = (load_material(sources, workspace.data, tuning=x) for x in (False, True))
        count = schedule.steps * schedule.batch
        self._training = CropPairs(training, settings, recipe.seed, count, schedule.batch)
        plain = replace(settings, seconds=(3.0,), speeds=(1.0,), ripple=0.0)
        self._tuning = CropPairs(tuning, plain, 0, settings.tuning_pairs, 1)
        self.network = TimbreNetwork(settings.network)
        self.memory = MemoryBank(
            self._training.classes, settings.network.voice, settings.memory_half_life
        )
        self._trials: list[Batch] = []

    def examples(self, *, tuning: bool) -> CropPairs:
        return self._tuning if tuning else self._training

    def sample_input(self) -> dict[str, Tensor]:
        return {"input": self._tuning[0][0]}

    def muon_matrices(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.parameters() if parameter.ndim > 1]

    def training_step(self, batch: Batch) -> Tensor:
        settings, step = self.settings, self.global_step
        crops, classes = _singly(batch)
        vectors = functional.normalize(self.network(crops))
        margin = settings.margin * min(2 * step / self.recipe.schedule.steps, 1)
        centres = self.memory.centres.clone()
        losses = {
            "class_loss": margin_loss(
                vectors, centres, classes, centres[classes], settings.scale, margin
            ),
            "pair_loss": pair_loss(vectors, classes, settings.scale / 2),
        }
        self.log_dict(losses)
        self.memory.remember(vectors, classes, torch.full_like(classes, step), step)
        return torch.stack(list(losses.values())).sum()

    def validation_step(self, batch: Batch) -> None:
        crops, classes = _singly(batch)
        self._trials.append((self.network(crops), classes))

    def on_validation_epoch_end(self) -> None:
        self.log("error", _error(self._trials))
        self._trials = []

    @torch.no_grad()
    def finish(self) -> dict[str, float]:
        """No discriminant is fitted: whitening by the training voices made other voices worse."""
        trials = [(self.network(x), classes) for x, classes in map(_singly, self.val_dataloader())]
        return {"error": _error(trials)}


def _singly(batch: Batch) -> Batch:
    return batch[0].flatten(0, 1), batch[1].repeat_interleave(2)


def _error(trials: list[Batch]) -> float:
    vectors, classes = (torch.cat(part).cpu().numpy() for part in zip(*trials, strict=True))
    return verification_error(vectors, classes, np.arange(len(classes)))
