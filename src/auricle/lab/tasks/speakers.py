"""Training the speaker network: a margin loss on voices, and the slow head's penalty."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from auricle.evaluation.verification import equal_error_rate
from auricle.lab.corpora.material import Sources, load_material
from auricle.lab.discriminant import Discriminant
from auricle.lab.networks.speaker import SpeakerNetwork, SpeakerNetworkConfig, frame_pairs
from auricle.lab.recipe import Recipe, checked
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.speaker_windows import UNLABELLED, SpeakerWindows, WindowSettings
from auricle.lab.tasks.voice_memory import VoiceMemory
from auricle.nn.disentangle import slowness_penalty
from auricle.numeric import unit
from auricle.recognition.whisper import Whisper

Batch = tuple[Tensor, Tensor, Tensor]

_RIVALS = 256
_SHORTEST_TRIAL_FRAMES = 19  # 1.5 s


@dataclass(frozen=True)
class SpeakerSettings:
    encoder: str
    sources: Sources
    windows: WindowSettings
    network: SpeakerNetworkConfig = field(default_factory=SpeakerNetworkConfig)
    penalty: float = 0.1
    margin: float = 0.1
    scale: float = 22.0
    pair_weight: float = 0.7
    memory_half_life: float = 600
    feature_dropout: float = 0.1
    tuning_windows: int = 160
    discriminant_windows: int = 12_000


class SpeakerTask(Task):
    network: SpeakerNetwork

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__(recipe, workspace)
        self.settings = settings = checked(SpeakerSettings, recipe.settings, "recipe: settings")
        sources = settings.sources.relative_to(recipe.folder)
        self._training = SpeakerWindows(
            load_material(sources, workspace.data, tuning=False),
            settings.windows,
            settings.encoder,
            recipe.seed,
            recipe.schedule.steps * recipe.schedule.batch,
        )
        self._tuning = SpeakerWindows(
            load_material(sources, workspace.data, tuning=True),
            replace(settings.windows, speeds=(1.0,), uses=1),
            settings.encoder,
            0,
            settings.tuning_windows,
        )
        self.network = SpeakerNetwork(settings.network)
        self.memory = VoiceMemory(
            self._training.classes, settings.network.voice, settings.memory_half_life
        )
        self._trials: list[Batch] = []

    def examples(self, *, tuning: bool) -> SpeakerWindows:
        return self._tuning if tuning else self._training

    def sample_input(self) -> dict[str, Tensor]:
        return {"input": torch.stack([self._tuning[index][0] for index in range(2)])}

    def encoder(self) -> dict[str, str]:
        return {"model": self.settings.encoder, "hash": Whisper(self.settings.encoder).encoder_hash}

    def training_step(self, batch: Batch) -> Tensor:
        early, labels, windows = batch
        rng = np.random.default_rng([self.recipe.seed, self.global_step])
        slow = self.network.slow_heads(early, self._feature_mask(rng, early))
        voices = self.network.voices(slow)
        means, classes, rows, lengths = _turn_means(voices, labels)
        means, frames = (
            functional.normalize(means),
            functional.normalize(voices[labels != UNLABELLED]),
        )
        own = self.memory.centres_without(classes, windows[rows])
        # Whole turns face every class. Single frames, which make the borders sharp, are too many
        # for that: they face the classes of this batch and some others.
        everyone = self.memory.centres.clone()
        others = torch.as_tensor(rng.integers(len(everyone), size=_RIVALS), device=self.device)
        rivals, targets = torch.unique(torch.cat([classes, others]), return_inverse=True)
        per_frame = [part.repeat_interleave(lengths, 0) for part in (targets[: len(classes)], own)]
        losses = {
            "turn_loss": self._margin_loss(means, everyone, classes, own),
            "frame_loss": self._margin_loss(frames, everyone[rivals], *per_frame),
            "pair_loss": self.settings.pair_weight * self._pair_loss(means, classes),
            "penalty": slowness_penalty(slow, weight=self.settings.penalty, per="frame"),
        }
        self.log_dict(losses)
        self.memory.remember(means * lengths[:, None], classes, windows[rows], self.global_step)
        return torch.stack(list(losses.values())).sum()

    def validation_step(self, batch: Batch, number: int) -> None:
        early, labels, windows = batch
        self._trials.append(_long_turns(self.network(early)[0], labels, windows))
        if number == 0:
            last = asdict(self.network.statistics(early)[-1])
            self.log_dict(
                {f"slow_head_{name}": value for name, value in last.items()}, batch_size=1
            )

    def on_validation_epoch_end(self) -> None:
        self.log("error", _verification_error(self._trials))
        self._trials = []

    @torch.no_grad()
    def finish(self) -> dict[str, float]:
        """Fit the discriminant on training windows, and score both vectors."""
        network, uses = self.network, self.settings.windows.uses
        discriminant = Discriminant(self._training.classes, len(network.offset))
        firsts = range(0, len(self._training), uses)[: self.settings.discriminant_windows]
        for early, labels, windows in DataLoader(self._training, 32, sampler=firsts):
            means, classes, _ = _long_turns(frame_pairs(early), labels, windows)
            discriminant.add(means.numpy(), classes.numpy())
        mean, projection = discriminant.solve(self.settings.network.linear)
        network.offset.copy_(torch.tensor(mean))
        network.discriminant.copy_(torch.tensor(projection))
        slow, full = zip(
            *(
                [_long_turns(vectors, labels, windows) for vectors in network(early)]
                for early, labels, windows in self.val_dataloader()
            ),
            strict=True,
        )
        return {
            "error": _verification_error(slow),
            "error_of_full_vector": _verification_error(full),
        }

    def _feature_mask(self, rng: np.random.Generator, early: Tensor) -> Tensor:
        """Dropout of whole features, so that a window that is used again is not the same."""
        share = 1 - self.settings.feature_dropout
        kept = rng.random((len(early), 1, early.shape[2])) < share
        return torch.as_tensor(kept / share, dtype=early.dtype, device=self.device)

    def _margin_loss(
        self, vectors: Tensor, centres: Tensor, targets: Tensor, own: Tensor
    ) -> Tensor:
        """Additive-margin softmax, with `own` for each target's centre. The margin grows from 0."""
        margin = self.settings.margin * min(3 * self.global_step / self.recipe.schedule.steps, 1)
        right = (vectors * own).sum(1, keepdim=True) - margin
        logits = self.settings.scale * (vectors @ centres.T).float().scatter(
            1, targets[:, None], right
        )
        return _mean_where(functional.cross_entropy(logits, targets, reduction="none"), own.any(1))

    def _pair_loss(self, means: Tensor, classes: Tensor) -> Tensor:
        """Each turn should find the other turns of its voice among those of the batch."""
        others = ~torch.eye(len(means), dtype=torch.bool, device=self.device)
        logits = (self.settings.scale / 2 * means @ means.T).float().masked_fill(~others, -1e4)
        partners = (classes[:, None] == classes) & others
        losses = -(logits.log_softmax(1) * partners).sum(1) / partners.sum(1).clamp(min=1)
        return _mean_where(losses, partners.any(dim=1))


def _long_turns(vectors: Tensor, labels: Tensor, windows: Tensor) -> Batch:
    """The mean vector, class and window of each turn that is long enough to judge."""
    means, classes, rows, lengths = _turn_means(vectors.float(), labels)
    kept = lengths >= _SHORTEST_TRIAL_FRAMES
    return means[kept], classes[kept], windows[rows[kept]]


def _verification_error(trials: Sequence[Batch]) -> float:
    """The equal error rate over pairs of turns from different windows."""
    means, classes, windows = (torch.cat(part).cpu().numpy() for part in zip(*trials, strict=True))
    apart = np.less.outer(windows, windows)
    cosines = unit(means) @ unit(means).T
    return equal_error_rate(cosines[apart], np.equal.outer(classes, classes)[apart])


def _mean_where(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)


def _turn_means(voices: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each run of one label: its mean vector, the label, its batch row and its length."""
    starts = torch.ones_like(labels, dtype=torch.bool)
    starts[:, 1:] = labels[:, 1:] != labels[:, :-1]
    run = starts.flatten().cumsum(0) - 1
    lengths = torch.bincount(run)
    sums = voices.new_zeros(len(lengths), voices.shape[-1]).index_add(0, run, voices.flatten(0, 1))
    kept = labels[starts] != UNLABELLED
    rows = starts.nonzero()[:, 0]
    return (sums / lengths[:, None])[kept], labels[starts][kept], rows[kept], lengths[kept]
