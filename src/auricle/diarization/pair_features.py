"""The features of a pair of clusters that tell whether they are one person."""

import numpy as np

from auricle.base.arrays import Bools, Floats, Ints, unit
from auricle.diarization.span_table import SpanTable
from auricle.diarization.ward import sums

PAIR_FEATURES = 9
# A span without others in its cluster is taken to be this like them.
_USUAL_COSINE = 0.65
# The lead in cosine over which a span goes from either cluster's to clearly its own.
_AMBIGUITY_WIDTH = 0.07
# The segmenter's opinion of two spans counts in full once both are this long.
_FULL_SECONDS = 2.0
# So many full opinions, and so many times those against, say that two clusters are two people.
_CLEAR_OPINIONS, _CLEAR_MAJORITY = 4.0, 5.0


def pair_features(table: SpanTable, labels: Ints) -> tuple[Floats, Bools]:
    """The features, (clusters, clusters, `PAIR_FEATURES`), and which pairs are surely two people.

    Each feature levels off with more speech. Otherwise an hour would split a voice that minutes
    keep whole.
    """
    totals, centres = np.bincount(labels, table.seconds), sums(table.vectors, table.seconds, labels)
    smaller, larger = np.minimum.outer(totals, totals), np.maximum.outer(totals, totals)
    weights = np.minimum(table.seconds / _FULL_SECONDS, 1)
    weights = weights[table.first] * weights[table.second]
    same, different = (
        table.summed(weights * opinions, labels, labels)
        for opinions in (table.same, table.different)
    )
    means = centres / np.bincount(labels, table.seconds * sureness(table.seconds))[:, None]
    features = (
        means @ means.T,  # Average linkage.
        np.log(1.02 - unit(centres) @ unit(centres).T),  # The distance between their centres.
        np.log((_ambiguous(table, labels, centres) + 0.05) / (smaller + 1) + 0.01),
        np.log((same + 0.4) / (different + 0.4)).clip(-3, 3),
        np.log(smaller / larger + 0.02),
        np.log(smaller * totals.sum() / (totals @ totals) + 0.02),  # Against a usual cluster.
        np.exp(-smaller / 2),
        1 / np.sqrt(totals.sum() + 0.5),
        1.0,
    )
    apart = different > np.maximum(_CLEAR_OPINIONS, _CLEAR_MAJORITY * same)
    return np.stack(np.broadcast_arrays(*features), axis=-1), apart


def sureness(seconds: Floats) -> Floats:
    """About the cosine between the embedding of so much speech and that of far more."""
    return np.sqrt(seconds / (seconds + 1.5))


def _ambiguous(table: SpanTable, labels: Ints, centres: Floats) -> Floats:
    """The seconds of a pair that fit the other cluster as well as the rest of their own."""
    products, lengths = table.vectors @ centres.T, np.linalg.norm(centres, axis=1)
    own, seconds = products[np.arange(len(labels)), labels], table.seconds
    rest = np.sqrt(np.maximum(lengths[labels] ** 2 - 2 * seconds * own + seconds**2, 1e-9))
    own = np.where(np.bincount(labels)[labels] > 1, (own - seconds) / rest, _USUAL_COSINE)
    leads = (own[:, None] - products / (lengths + 1e-9)) / _AMBIGUITY_WIDTH
    ambiguous = sums(0.5 - 0.5 * np.tanh(leads / 2), seconds, labels)
    return np.asarray(ambiguous + ambiguous.T)
