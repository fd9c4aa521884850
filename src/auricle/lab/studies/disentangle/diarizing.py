"""Training and scoring the study's diarizers, one for each condition."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from auricle.lab.batching import padded
from auricle.lab.studies.disentangle.mixtures import Mixture
from auricle.lab.studies.fitting import Budget, fit
from auricle.nn.activity import FrameErrors, frame_errors, permutation_free_loss
from auricle.nn.disentangle import slowness_penalty

_FRAME_SECONDS = 0.04

Parts = Mapping[str, Sequence[Mixture]]
"""Mixtures whose features are what the diarizer takes."""


def train_and_score(
    model: nn.Module, parts: Parts, budget: Budget, seed: int, penalty: float = 0.0
) -> dict[str, float]:
    """Train a diarizer, and return its DER on unseen and on seen speakers.

    `model` takes features and padding, and gives logits, or those and a slow head.
    """
    device = next(model.parameters()).device
    train = sorted(parts["train"], key=lambda mixture: len(mixture.activity))
    groups = [train[first : first + budget.batch] for first in range(0, len(train), budget.batch)]

    def run(mixtures: Sequence[Mixture]) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        features, activity = (padded(part) for part in zip(*mixtures, strict=True))
        found = model(*(x.to(device) for x in features))
        logits, slow = found if isinstance(found, tuple) else (found, None)
        return logits, activity[0].to(device), activity[1].to(device), slow

    def loss(number: Tensor, _: object) -> Tensor:
        logits, targets, padding, slow = run(groups[int(number)])
        value = permutation_free_loss(logits, targets, padding)
        if penalty and slow is not None:
            value = value + slowness_penalty(slow, padding, weight=penalty, per="frame")
        return value

    @torch.no_grad()
    def errors(part: str) -> FrameErrors:
        mixtures = parts[part]
        firsts = range(0, len(mixtures), budget.batch)
        found = (frame_errors(*run(mixtures[n : n + budget.batch])[:3]) for n in firsts)
        return FrameErrors(*map(sum, zip(*found, strict=True)))

    by_group = Budget(budget.epochs, 1, budget.rate, budget.weight_decay, budget.anneal)
    fit(model, by_group, len(groups), seed, loss, lambda: -errors("valid").rate)
    unseen = errors("unseen")
    return {
        "der": unseen.rate,
        "der_seen": errors("seen").rate,
        "confused_seconds": unseen.confused * _FRAME_SECONDS,
    }


def always_active(mixtures: Sequence[Mixture], speakers: int) -> float:
    """The error of saying that this many people speak all the time."""
    targets, padding = padded([mixture.activity for mixture in mixtures])
    logits = torch.tensor([1.0, 1.0 if speakers == 2 else -1.0]).expand_as(targets)
    return frame_errors(logits, targets, padding).rate
