"""Whether LAYA's mixture weights say what each layer did for a prediction."""

from collections.abc import Sequence

import torch
from scipy import stats
from torch import Tensor

from auricle.lab.studies.results import Figures
from auricle.nn.laya import LayaHead

PASS = 0.7
"""Below this rank correlation, the weights are no attribution."""


def examine(head: LayaHead, layers: Sequence[Tensor], labels: Tensor) -> Figures:
    """Compare the head's weights with each layer's share of the logits, and with leaving it out.

    `layers` holds a (batch, width) tensor for each layer. Returns figures for the results file.
    """
    inputs = [x.detach().requires_grad_() for x in layers]
    own_logits = head(inputs)
    gradients = torch.autograd.grad(_of(own_logits.softmax(1), labels).sum(), inputs)
    with torch.no_grad():
        logits, shares, weights, norms = head.explain(layers)
        predicted, centred = logits.argmax(1), shares - shares.mean(2, keepdim=True)
        figures: Figures = {"sum_error": float((logits - own_logits).abs().max())}
        for name, parts in (("share", shares), ("centred_share", centred)):
            sizes = _of(parts, predicted).abs()
            figures[f"{name}_per_sample"] = spearman(weights, sizes)
            figures[f"{name}_pooled"] = spearman(weights.view(1, -1), sizes.reshape(1, -1))

        bias, probability = head.classifier.bias, _of(logits.softmax(1), labels)[:, None]
        others = (logits - bias)[:, None] - shares
        renormalised = others / (1 - weights[..., None]).clamp(min=1e-6)
        noise = torch.rand(weights.shape, generator=torch.Generator().manual_seed(0))
        rankings = {
            "weights": weights,
            "shuffled weights": weights.gather(1, noise.argsort(1).to(weights.device)),
            "mean weights": weights.mean(0).expand_as(weights),
            "gradient x activation": torch.stack(
                [(x * y).sum(1) for x, y in zip(gradients, layers, strict=True)], 1
            ),
            "exact shares": _of(centred, labels),
        }
        for name, rest in (("removed", others), ("renormalised", renormalised)):
            # In float64, as a confident prediction loses less than float32 can tell.
            drops = probability.cpu().double() - _of(
                (rest + bias).cpu().double().softmax(2), labels.cpu()
            )
            figures[name] = {
                ranking: [spearman(values, drops), _top_agreement(values.cpu(), drops)]
                for ranking, values in rankings.items()
            }
        right, classes = predicted == labels, logits.shape[1]
        return figures | {
            "weight_mean": weights.mean(0).tolist(),
            "weight_deviation": weights.std(0).tolist(),
            "norm": norms.mean(0).tolist(),
            "share_size": _of(centred, predicted).abs().mean(0).tolist(),
            "by_class": {
                "all": _by_class(weights, labels, classes),
                "correct": _by_class(weights[right], labels[right], classes),
                "wrong": _by_class(weights[~right], labels[~right], classes),
                "shares": _by_class(_of(centred, labels), labels, classes),
            },
        }


def spearman(first: Tensor, second: Tensor) -> float:
    """The mean over rows of the rank correlation. A row without variation counts as 0."""
    x, y = (torch.from_numpy(stats.rankdata(v.cpu().numpy(), axis=1)) for v in (first, second))
    return float(torch.cosine_similarity(x - x.mean(1, True), y - y.mean(1, True)).mean())


def _of(values: Tensor, classes: Tensor) -> Tensor:
    """From (batch, ..., classes), each example's own class."""
    return values[torch.arange(len(classes)), ..., classes]


def _top_agreement(first: Tensor, second: Tensor) -> float:
    return float((first.argmax(1) == second.argmax(1)).double().mean())


def _by_class(values: Tensor, labels: Tensor, classes: int) -> list[list[float] | None]:
    groups = (values[labels == label] for label in range(classes))
    return [
        [round(x, 3) for x in group.mean(0).tolist()] if len(group) else None for group in groups
    ]
