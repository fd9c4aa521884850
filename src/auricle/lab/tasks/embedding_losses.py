"""The losses that draw one voice's vectors together. All vectors have length one."""

import torch
from torch import Tensor
from torch.nn import functional


def margin_loss(
    vectors: Tensor, centres: Tensor, targets: Tensor, own: Tensor, scale: float, margin: float
) -> Tensor:
    """Additive-margin softmax, with `own` for each target's centre. A zero `own` is left out."""
    right = (vectors * own).sum(1, keepdim=True) - margin
    logits = scale * (vectors @ centres.T).float().scatter(1, targets[:, None], right)
    return _mean_where(functional.cross_entropy(logits, targets, reduction="none"), own.any(1))


def pair_loss(vectors: Tensor, classes: Tensor, scale: float) -> Tensor:
    """Each vector should find the others of its voice among those of the batch."""
    others = ~torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
    logits = (scale * vectors @ vectors.T).float().masked_fill(~others, -1e4)
    partners = (classes[:, None] == classes) & others
    losses = -(logits.log_softmax(1) * partners).sum(1) / partners.sum(1).clamp(min=1)
    return _mean_where(losses, partners.any(dim=1))


def _mean_where(values: Tensor, mask: Tensor) -> Tensor:
    return (values * mask).sum() / mask.sum().clamp(min=1)
