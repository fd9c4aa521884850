"""Training a denoiser: losses on compressed spectra, on audible damage and on lost speech."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import onnx
import torch
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt
from torch import Tensor
from torch.utils.data import Dataset

from auricle.base.arrays import Floats
from auricle.errors import AudioError, MissingExtraError, OptionError
from auricle.evaluation.quality import scores
from auricle.lab import fingerprints
from auricle.lab.corpora.folders import audio_files
from auricle.lab.corpora.material import Material, Sources, folder_material, load_material
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.denoiser.contract import add_contract
from auricle.lab.tasks.denoiser.data import Mixing, Mixtures
from auricle.lab.tasks.denoiser.losses import losses
from auricle.lab.tasks.denoiser.network import SECOND_FEED_FORWARD, DenoiserConfig, DenoiserNetwork
from auricle.lab.tasks.denoiser.perceptual_loss import Disturbance
from auricle.lab.tasks.denoiser.timeline import Timeline
from auricle.nn import hrf
from auricle.nn.enhancement import HOP, istft, power, stft

_SHORTEST_FRAMES = 32


@dataclass(frozen=True)
class DenoisingSettings:
    """The `[settings]` of a denoiser's recipe."""

    sources: Sources | None = None
    """Without lists of files, all of the folders `speech` and `noise` is used."""
    network: DenoiserConfig = field(default_factory=DenoiserConfig)
    mixing: Mixing = field(default_factory=Mixing)
    frames: PositiveInt = 160
    """The length of an example, in frames of 16 ms."""
    hrf_ratio: NonNegativeInt = 2
    """0 trains the plain network."""
    spectral_weight: NonNegativeFloat = 30.0
    phase_share: NonNegativeFloat = 0.3
    perceptual_weight: NonNegativeFloat = 1.0
    lost_speech_weight: NonNegativeFloat = 3.0
    """Without it, the model erases a voice of which it is only half sure."""
    tuning_examples: PositiveInt = 192


class DenoisingTask(Task):
    """Training the denoiser on mixtures, wide with HRF, and folded for export."""

    network: DenoiserNetwork

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__(recipe, workspace)
        self.settings = recipe.settings_as(DenoisingSettings)
        if self.settings.frames < _SHORTEST_FRAMES:
            raise OptionError(f"recipe: settings: frames must be at least {_SHORTEST_FRAMES}")
        if self.settings.sources and workspace.folders:
            raise OptionError(
                "this recipe lists its own files; for folders, use the recipe denoiser"
            )
        self.network, self.disturbance = DenoiserNetwork(self.settings.network), Disturbance()
        self._widen(preserve=False)
        self._tuning  # noqa: B018  (a missing folder is reported before any work)

    def data_fingerprints(self) -> dict[str, str | None]:
        """Digests of the recipe's lists, or without those, of the folders of speech and noise."""
        if self.settings.sources:
            return super().data_fingerprints()
        return {
            name: fingerprints.of_files(audio_files(self.workspace.folder(name)))
            for name in ("speech", "noise")
        }

    def start_from(self, graph: Path) -> None:
        """Take an exported model's weights, and widen it without changing its output."""
        hrf.fold(self.network)
        super().start_from(graph)
        self._widen(preserve=True)

    def examples(self, *, tuning: bool) -> Dataset[Floats]:
        """Mixtures of the training or the tuning speakers and noises."""
        if tuning:
            return self._tuning
        count = self.recipe.schedule.steps * self.recipe.schedule.batch
        return self._mixtures(
            self._material(tuning=False), self.settings.mixing, self.recipe.seed, count
        )

    def sample_input(self) -> dict[str, Tensor]:
        """The magnitudes of two mixtures, and the state of a stream that is under way."""
        noisy = torch.tensor(np.stack([self._tuning[index].sum(0) for index in range(2)]))
        magnitudes, state = power(stft(noisy)).sqrt(), self.network.first_state(2)
        with torch.no_grad():  # Until the state is filled, an offline model answers nothing.
            for _ in range(1 + 1000 // magnitudes.shape[1]):
                state = self.network(magnitudes, state)[1]
        return {"input": magnitudes, "state": state}

    def describe_graph(self, model: onnx.ModelProto) -> None:
        """Give it plain names, and its window, hop and scaling."""
        add_contract(model, causal=self.settings.network.causal)

    def training_step(self, batch: Tensor) -> Tensor:
        """The sum of the three losses on a batch of shape (batch, 2, samples)."""
        self.log_dict(weighted := self._losses(batch))
        return torch.stack(list(weighted.values())).sum()

    def validation_step(self, batch: Tensor) -> None:
        """Log the sum of the three losses as `error`."""
        self.log(
            "error", torch.stack(list(self._losses(batch).values())).sum(), batch_size=len(batch)
        )

    def fold(self) -> None:
        """Multiply out the factors of the HRF layers."""
        hrf.fold(self.network)

    @torch.no_grad()
    def finish(self) -> dict[str, float]:
        """LearnLin's slopes, and the scores of the tuning mixtures before and after denoising."""
        slopes = self.network.positions.slopes.tolist()
        found: dict[str, list[float]] = {}
        for batch in self.val_dataloader():
            batch = batch[batch.flatten(2).any(2).all(1)]
            if not len(batch):
                continue
            noisy = batch.sum(1)
            for clean, *pair in zip(
                *(x.numpy() for x in (batch[:, 0], noisy, self._enhanced(noisy))), strict=True
            ):
                for metric in ("pesq", "estoi", "si_sdr"):
                    # Some examples hold too little speech to score, and PESQ is optional.
                    with suppress(AudioError, MissingExtraError):
                        before, after = (scores(clean, x, [metric])[metric] for x in pair)
                        found.setdefault(f"tuning_{metric}_before", []).append(before)
                        found.setdefault(f"tuning_{metric}_after", []).append(after)
        return {name: float(np.mean(values)) for name, values in found.items()} | {
            f"slope_{head}": slope for head, slope in enumerate(slopes, 1)
        }

    def _enhanced(self, noisy: Tensor) -> Tensor:
        spectra = stft(noisy)
        gains = self.network.gains(power(spectra).sqrt(), Timeline())
        return istft(spectra * gains.float(), noisy.shape[-1])

    def _losses(self, batch: Tensor) -> dict[str, Tensor]:
        """The weighted losses."""
        speech, noisy, settings = batch[:, 0], batch.sum(1), self.settings
        spectral, perceptual, lost = losses(
            self._enhanced(noisy), speech, noisy, self.disturbance, settings.phase_share
        )
        return {
            "spectral_loss": settings.spectral_weight * spectral,
            "perceptual_loss": settings.perceptual_weight * perceptual,
            "lost_speech_loss": settings.lost_speech_weight * lost,
        }

    def _widen(self, *, preserve: bool) -> None:
        if self.settings.hrf_ratio:
            hrf.expand(
                self.network, SECOND_FEED_FORWARD, self.settings.hrf_ratio, preserve=preserve
            )

    @cached_property
    def _tuning(self) -> Mixtures:
        mixing = replace(self.settings.mixing, uses=1.0)
        return self._mixtures(self._material(tuning=True), mixing, 0, self.settings.tuning_examples)

    def _mixtures(self, material: Material, mixing: Mixing, seed: int, count: int) -> Mixtures:
        return Mixtures(material, mixing, (self.settings.frames - 1) * HOP, seed, count)

    def _material(self, *, tuning: bool) -> Material:
        if self.settings.sources is None:
            speech, noise = map(self.workspace.folder, ("speech", "noise"))
            return folder_material(speech, noise, tuning=tuning)
        sources = self.settings.sources.relative_to(self.recipe.folder)
        return load_material(sources, self.workspace.data, tuning=tuning, mark_speech=False)
