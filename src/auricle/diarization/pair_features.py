"""The features of a pair of clusters that tell whether they are one person."""

import numpy as np

from auricle.base.arrays import Floats, Ints, unit
from auricle.diarization.ward import sums

PAIR_FEATURES = 10
# A cluster with little speech borrows this many seconds of the usual spread.
_BORROWED, _USUAL_SPREAD = 3.0, 0.35
# More speech counts as this much, the most that the model was fitted on. Otherwise the evidence
# would go on growing, and an hour would split a voice that minutes keep whole.
_MOST_SECONDS = 450.0
# The lead in cosine over which a span goes from either cluster's to clearly its own.
_AMBIGUITY_WIDTH = 0.07
# About half a minute on each side.
_NEARBY_SPANS = 10


def pair_features(vectors: Floats, seconds: Floats, labels: Ints) -> Floats:
    """(clusters, clusters, `PAIR_FEATURES`), from the embeddings of spans in the order of time."""
    seconds = seconds * min(_MOST_SECONDS / float(seconds.sum()), 1.0)
    totals = np.bincount(labels, seconds)
    means = sums(vectors, seconds, labels) / totals[:, None]
    smaller, larger, whole = (
        np.minimum.outer(totals, totals),
        np.maximum.outer(totals, totals),
        totals.sum(),
    )
    features = (
        np.log(1.02 - means @ means.T),  # The mean distance between their spans.
        np.log(1.02 - unit(means) @ unit(means).T),  # The distance between their centres.
        np.log(_spread(means, seconds, labels) + 0.02),
        np.log((_ambiguous(vectors, seconds, labels) + 0.05) / (smaller + 1)),
        _apart_in_time(seconds, labels) * smaller / (smaller + 10),
        np.log(smaller / larger + 0.02),
        np.log(smaller * whole / (totals @ totals) + 0.02),  # Against a usual cluster's speech.
        np.exp(-smaller / 2),
        1 / np.sqrt(whole + 0.5),
        1.0,
    )
    return np.stack(np.broadcast_arrays(*features), axis=-1)


def _spread(means: Floats, seconds: Floats, labels: Ints) -> Floats:
    """The mean cosine distance between two spans of one cluster, over both clusters of a pair."""
    totals = np.bincount(labels, seconds)
    scatter = totals * (1 - (means**2).sum(axis=1))
    free = totals - np.bincount(labels, seconds**2) / totals
    overall = (scatter.sum() + _BORROWED * _USUAL_SPREAD) / (free.sum() + _BORROWED)
    pooled = np.add.outer(scatter, scatter) + _BORROWED * overall
    return np.asarray(pooled / (np.add.outer(free, free) + _BORROWED))


def _ambiguous(vectors: Floats, seconds: Floats, labels: Ints) -> Floats:
    """The seconds of a pair that fit the other cluster as well as the rest of their own."""
    centres = sums(vectors, seconds, labels)
    products, lengths = vectors @ centres.T, np.linalg.norm(centres, axis=1)
    own = products[np.arange(len(labels)), labels]
    rest = np.sqrt(np.maximum(lengths[labels] ** 2 - 2 * seconds * own + seconds**2, 1e-9))
    own = np.where(np.bincount(labels)[labels] > 1, (own - seconds) / rest, 1 - _USUAL_SPREAD)
    leads = (own[:, None] - products / (lengths + 1e-9)) / _AMBIGUITY_WIDTH
    ambiguous = sums(0.5 - 0.5 * np.tanh(leads / 2), seconds, labels)
    return np.asarray(ambiguous + ambiguous.T)


def _apart_in_time(seconds: Floats, labels: Ints) -> Floats:
    """How much less often than by chance the smaller cluster speaks near the larger.

    Two people in a talk take turns. One person before and after a change of room does not.
    """
    totals, indices = np.bincount(labels, seconds), np.arange(len(labels))
    counts = np.pad(np.eye(len(totals), dtype=np.int32)[labels].cumsum(axis=0), ((1, 0), (0, 0)))
    ends = np.minimum(indices + _NEARBY_SPANS + 1, len(labels))
    near = counts[ends] > counts[np.maximum(indices - _NEARBY_SPANS, 0)]
    by_chance = 1 - (1 - counts[-1] / len(labels)) ** (2 * _NEARBY_SPANS)
    lacking = np.maximum(by_chance - sums(near * 1.0, seconds, labels) / totals[:, None], 0)
    return np.asarray(np.where(totals[:, None] <= totals, lacking, lacking.T))
