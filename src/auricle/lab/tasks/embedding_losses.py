"""Losses that draw the embeddings of one speaker together. All embeddings have length one."""

import torch
from torch import Tensor
from torch.nn import functional


def margin_loss(
    vectors: Tensor, centres: Tensor, targets: Tensor, own: Tensor, scale: float, margin: float
) -> Tensor:
    """Additive-margin softmax of (n, size) vectors against (classes, size) centres.

    The rows of `own`, (n, size), replace the centre of each target. A zero row is left out.
    """
    right = (vectors * own).sum(1, keepdim=True) - margin
    logits = scale * (vectors @ centres.T).float().scatter(1, targets[:, None], right)
    return _mean_where(functional.cross_entropy(logits, targets, reduction="none"), own.any(1))


def pair_loss(vectors: Tensor, classes: Tensor, scale: float) -> Tensor:
    """The supervised contrastive loss of (n, size) vectors: each should find those of its class."""
    others = ~torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    logits = (scale * vectors @ vectors.T).float().masked_fill(~others, -1e4)
    partners = (classes[:, None] == classes) & others
    losses = -(logits.log_softmax(1) * partners).sum(1) / partners.sum(1).clamp(min=1)
    return _mean_where(losses, partners.any(dim=1))


def _mean_where(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
