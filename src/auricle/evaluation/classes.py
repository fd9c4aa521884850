"""Scores of a classifier."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from auricle.base.arrays import Floats, Ints
from auricle.errors import OptionError

METRICS = ("ua", "wa", "wf1", "mf1")
"""The scores among the fields of `ClassScores`."""
# How far rounded probabilities may add up to more than 1. Less is fine: classes may be left out.
_ROUNDING = 0.02

Label = TypeVar("Label", bound=Hashable)


@dataclass(frozen=True)
class ClassScores(Generic[Label]):
    """A classifier's confusion matrix, and its accuracies and F1 scores from 0 to 1."""

    classes: list[Label]
    confusion: Ints
    """A row for each true class and a column for each predicted one."""
    wa: float
    """Weighted accuracy: the share of all items that are right."""
    ua: float
    """Unweighted accuracy: the mean recall of the classes that occur."""
    wf1: float
    """The classes' F1, weighted by their true counts."""
    mf1: float
    """The mean of the classes' F1. One that is undefined counts as 0."""

    def percent(self) -> dict[str, float]:
        """Each of `METRICS` in percent."""
        return {name: 100 * getattr(self, name) for name in METRICS}


def calibration_error(probabilities: Floats, true: Ints, bins: int = 10) -> float:
    """The expected calibration error of (items, classes) probabilities, from 0 to 1.

    It is the mean gap between the likeliest class's probability and how often that is right, over
    `bins` equal ranges of probability. `true` holds the column of each item's class.
    """
    probabilities, true = np.asarray(probabilities), np.asarray(true)
    if probabilities.ndim != 2 or not true.size or true.shape != probabilities.shape[:1]:
        raise OptionError(
            "probabilities must be (items, classes) and the true classes (items,), "
            f"not {probabilities.shape} and {true.shape}"
        )
    classes = probabilities.shape[1]
    if true.dtype.kind not in "biuf" or not np.isin(true, np.arange(classes)).all():
        raise OptionError(f"the true classes must be column numbers from 0 to {classes - 1}")
    sums = probabilities.sum(axis=1)
    if classes < 2 or not ((probabilities >= 0).all() and (sums <= 1 + _ROUNDING).all()):
        raise OptionError("each row must hold the probabilities of two or more classes, not logits")
    if bins < 1:
        raise OptionError(f"bins must be 1 or more, not {bins}")
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == true
    bin_numbers = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(bin_numbers, confidence - right)).sum() / len(true))


def vote(labels: Sequence[Label], groups: Sequence[Hashable]) -> list[Label]:
    """The commonest label of each group, as the groups first appear. A tie goes to the earlier."""
    counts: dict[Hashable, Counter[Label]] = {}
    for label, group in zip(labels, groups, strict=True):
        counts.setdefault(group, Counter())[label] += 1
    return [count.most_common(1)[0][0] for count in counts.values()]


def class_scores(
    true: Sequence[Label], predicted: Sequence[Label], classes: Sequence[Label] | None = None
) -> ClassScores[Label]:
    """Score predicted labels against the true ones.

    Without `classes`, those that are true or predicted anywhere count, as they first appear.
    """
    true, predicted = _labels(true), _labels(predicted)
    if not true or len(true) != len(predicted):
        raise OptionError(f"{len(true)} true labels do not pair with {len(predicted)} predictions")
    seen = list(dict.fromkeys([*true, *predicted]))
    names = seen if classes is None else _labels(classes)
    if len(set(names)) < len(names):
        raise OptionError(f"the class {Counter(names).most_common(1)[0][0]!r} is named twice")
    if len(set(map(str, seen))) < len(seen):
        raise OptionError("some labels are given both as text and as numbers")
    if unknown := [label for label in seen if label not in names]:
        raise OptionError(f"the label {unknown[0]!r} is not among the classes")
    pairs = Counter(zip(true, predicted, strict=True))
    confusion = np.array([[pairs[row, column] for column in names] for row in names])
    right, counts = confusion.diagonal(), confusion.sum(1)
    f1 = 2 * right / np.maximum(counts + confusion.sum(0), 1)
    return ClassScores(
        names,
        confusion,
        wa=float(right.sum() / len(true)),
        ua=float(np.mean(right[counts > 0] / counts[counts > 0])),
        wf1=float(f1 @ counts / len(true)),
        mf1=float(f1.mean()),
    )


def _labels(labels: Sequence[Label]) -> list[Label]:
    """The labels as plain values. A tensor's items are hashed by identity, so none are equal."""
    values = labels.tolist() if hasattr(labels, "tolist") else labels
    found = [x.item() if hasattr(x, "item") else x for x in values]
    if any(isinstance(x, list) or x != x for x in found):
        raise OptionError("labels must be single values, and none may be NaN")
    return found
