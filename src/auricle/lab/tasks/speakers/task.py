"""Training the speaker network: voices, who speaks at once, and the slow head's penalty."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from auricle.evaluation.verification import equal_error_rate, verification_error
from auricle.lab.corpora.material import Sources, load_material
from auricle.lab.recipe import Recipe
from auricle.lab.tasks.base import Task, Workspace
from auricle.lab.tasks.embedding_losses import margin_loss, pair_loss
from auricle.lab.tasks.frozen_encoder import open_frozen
from auricle.lab.tasks.memory_bank import MemoryBank
from auricle.lab.tasks.speakers.data import NOBODY, SpeakerWindows, WindowSettings
from auricle.lab.tasks.speakers.discriminant import Discriminant
from auricle.lab.tasks.speakers.network import SpeakerNetwork, SpeakerNetworkConfig, frame_pairs
from auricle.nn.activity import permutation_free_loss
from auricle.nn.disentangle import slowness_penalty

Batch = tuple[Tensor, Tensor, Tensor]

_RIVALS = 256  # Random classes that single frames are scored against.
_SHORTEST_TRIAL_FRAMES = 19  # 1.5 s
_BLOCK_FRAMES = 25  # 2 s


@dataclass(frozen=True)
class SpeakerSettings:
    """The `[settings]` of a speaker network's recipe."""

    encoder: str
    sources: Sources
    windows: WindowSettings
    network: SpeakerNetworkConfig = field(default_factory=SpeakerNetworkConfig)
    penalty: float = 0.1
    margin: float = 0.1
    scale: float = 22.0
    pair_weight: float = 0.7
    activity_weight: float = 12.0
    memory_half_life: float = 600
    feature_dropout: float = 0.1
    tuning_windows: int = 160
    discriminant_windows: int = 12_000


class SpeakerTask(Task):
    """Training the speaker network on simulated windows, encoded by a frozen encoder."""

    network: SpeakerNetwork

    def __init__(self, recipe: Recipe, workspace: Workspace) -> None:
        super().__init__(recipe, workspace)
        self.settings = settings = recipe.settings_as(SpeakerSettings)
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
        self.memory = MemoryBank(
            self._training.classes, settings.network.voice, settings.memory_half_life
        )
        self._trials: list[Batch] = []
        self._overlaps: list[tuple[Tensor, Tensor]] = []

    def examples(self, *, tuning: bool) -> SpeakerWindows:
        """Windows of the training or the tuning speakers."""
        return self._tuning if tuning else self._training

    def sample_input(self) -> dict[str, Tensor]:
        """The early features of two tuning windows."""
        return {"input": torch.stack([self._tuning[index][0] for index in range(2)])}

    def encoder(self) -> dict[str, str]:
        """The recipe's encoder, and the hash of its weights."""
        model = self.settings.encoder
        return {"model": model, "hash": open_frozen(model).encoder.weights_hash}

    def training_step(self, batch: Batch) -> Tensor:
        """The sum of the speaker losses, the activity loss and the slowness penalty."""
        (early, pairs, windows), settings = batch, self.settings
        labels, scale = _alone(pairs), settings.scale
        margin = settings.margin * min(3 * self.global_step / self.recipe.schedule.steps, 1)
        rng = np.random.default_rng([self.recipe.seed, self.global_step])
        slow, activity = self.network.heads(early, self._feature_mask(rng, early))
        voices = self.network.voices(slow)
        means, classes, rows, lengths = _turn_means(voices, labels)
        means, frames = (
            functional.normalize(means),
            functional.normalize(voices[labels != NOBODY]),
        )
        own = self.memory.centres_without(classes, windows[rows])
        # Whole turns face every class. Single frames, which make the borders sharp, are too many
        # for that: they face the classes of this batch and some others.
        everyone = self.memory.centres.clone()
        others = torch.as_tensor(rng.integers(len(everyone), size=_RIVALS), device=self.device)
        rivals, targets = torch.unique(torch.cat([classes, others]), return_inverse=True)
        targets, each = (x.repeat_interleave(lengths, 0) for x in (targets[: len(classes)], own))
        losses = {
            "turn_loss": margin_loss(means, everyone, classes, own, scale, margin),
            "frame_loss": margin_loss(frames, everyone[rivals], targets, each, scale, margin),
            "pair_loss": settings.pair_weight * pair_loss(means, classes, scale / 2),
            "activity_loss": settings.activity_weight * _activity_loss(activity, pairs),
            "penalty": slowness_penalty(slow, weight=settings.penalty, per="frame"),
        }
        self.log_dict(losses)
        self.memory.update(means * lengths[:, None], classes, windows[rows], self.global_step)
        return torch.stack(list(losses.values())).sum()

    def validation_step(self, batch: Batch, number: int) -> None:
        """Collect a batch's turn embeddings and activity logits."""
        early, labels, windows = batch
        slow, _, activity = self.network(early)
        self._trials.append(_long_turns(slow, labels, windows))
        self._overlaps.append((activity.float(), labels))
        if number == 0:
            last = asdict(self.network.statistics(early)[-1])
            self.log_dict(
                {f"slow_head_{name}": value for name, value in last.items()}, batch_size=1
            )

    def on_validation_epoch_end(self) -> None:
        """Log the equal error rates of speakers and of overlap, and their sum as `error`."""
        voices, overlap = _verification_error(self._trials), _overlap_error(self._overlaps)
        errors = {"voice_error": voices}
        if overlap is not None and self.settings.activity_weight:
            errors["overlap_error"] = overlap
        self.log_dict({"error": sum(errors.values()), **errors})
        self._trials, self._overlaps = [], []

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
                [_long_turns(vectors, labels, windows) for vectors in network(early)[:2]]
                for early, labels, windows in self.val_dataloader()
            ),
            strict=True,
        )
        return {
            "voice_error": _verification_error(slow),
            "voice_error_of_full_vector": _verification_error(full),
        }

    def _feature_mask(self, rng: np.random.Generator, early: Tensor) -> Tensor:
        """Dropout of whole features, so that a window that is used again is not the same."""
        share = 1 - self.settings.feature_dropout
        kept = rng.random((len(early), 1, early.shape[2])) < share
        return torch.as_tensor(kept / share, dtype=early.dtype, device=self.device)


def _alone(labels: Tensor) -> Tensor:
    """The class of each frame in which just one person speaks."""
    return labels[..., 1].masked_fill(labels[..., 0] != NOBODY, NOBODY)


def _activity_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The permutation-free loss in each block of 2 s, as a window has too many speakers for it.

    A block's two speakers are the one who speaks the most in it, and all the others.
    """
    logits, labels = (x.reshape(-1, _BLOCK_FRAMES, 2) for x in (logits, labels))
    present = labels.flatten(1)
    counts = (present[:, :, None] == present[:, None]).sum(2) * (present != NOBODY)
    main = labels == present.gather(1, counts.argmax(1, keepdim=True))[..., None]
    first = (main & (labels != NOBODY)).any(2) | (labels != NOBODY).all(2)
    second = (~main & (labels != NOBODY)).any(2)
    return permutation_free_loss(logits.float(), torch.stack([first, second], 2))


def _overlap_error(overlaps: Sequence[tuple[Tensor, Tensor]]) -> float | None:
    """The equal error rate of finding two speakers, over the frames of speech; None if none do."""
    logits, labels = (torch.cat(part).cpu() for part in zip(*overlaps, strict=True))
    spoken = labels[..., 1] != NOBODY
    both = (labels[spoken][:, 0] != NOBODY).numpy()
    return equal_error_rate(logits.amin(2)[spoken].numpy(), both) if both.any() else None


def _long_turns(vectors: Tensor, labels: Tensor, windows: Tensor) -> Batch:
    """The mean vector, class and window of each turn that is long enough to judge."""
    means, classes, rows, lengths = _turn_means(vectors.float(), _alone(labels))
    kept = lengths >= _SHORTEST_TRIAL_FRAMES
    return means[kept], classes[kept], windows[rows[kept]]


def _verification_error(trials: Sequence[Batch]) -> float:
    """The equal error rate over pairs of turns from different windows."""
    return verification_error(*(torch.cat(x).cpu().numpy() for x in zip(*trials, strict=True)))


def _turn_means(voices: Tensor, labels: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """For each run of one label: its mean vector, the label, its batch row and its length."""
    starts = torch.ones_like(labels, dtype=torch.bool)
    starts[:, 1:] = labels[:, 1:] != labels[:, :-1]
    run = starts.flatten().cumsum(0) - 1
    lengths = torch.bincount(run)
    sums = voices.new_zeros(len(lengths), voices.shape[-1]).index_add(0, run, voices.flatten(0, 1))
    kept = labels[starts] != NOBODY
    rows = starts.nonzero()[:, 0]
    return (sums / lengths[:, None])[kept], labels[starts][kept], rows[kept], lengths[kept]
