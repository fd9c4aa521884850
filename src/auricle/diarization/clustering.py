"""Agglomerative clustering of spans into speakers, which also finds how many there are.

The spans are first put in more clusters than there can be speakers. Then the two most likely to be
one person are merged, again and again, until no pair is likely. A fixed threshold on the cosine
cannot judge that, as a shared room or line makes all voices more alike; so a small logistic model
weighs the `pair_features`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auricle.base.arrays import Floats, Ints, serial_blas, unit
from auricle.diarization.calibration import Calibration
from auricle.diarization.pair_features import pair_features, sureness
from auricle.diarization.span_table import SpanTable
from auricle.diarization.spans import Span
from auricle.diarization.ward import renumbered, sums, ward
from auricle.options import SpeakerCount

# The first clusters must outnumber the speakers, and each should have some seconds of speech.
_FEWEST_FIRST_CLUSTERS, _MOST_FIRST_CLUSTERS, _SPANS_PER_CLUSTER = 14, 160, 5
# Shorter spans are more like each other than like their speakers, so they found no cluster.
_RELIABLE_SECONDS = 0.7
# What the segmenter's opinion of a span is worth against the cosine of its embedding.
_OPINION_WEIGHT = 0.2
# Off the log-odds of a pair that the segmenter tells apart. Only a stated count merges it then.
_VETO = 100.0


@dataclass(frozen=True)
class Clustering:
    """One step of the merging."""

    labels: Ints
    """Each span's cluster, from 0 with none left out."""
    features: Floats
    """(clusters, clusters, features)."""
    log_odds: Floats
    """(clusters, clusters): the log-odds of being one person; minus infinity on the diagonal."""


def cluster(spans: Sequence[Span], count: SpeakerCount, calibration: Calibration) -> list[int]:
    """A label for each span. There are fewer than `count.least` only if there are fewer spans."""
    chosen = reliable(spans, count.least)
    table = SpanTable.of([spans[index] for index in chosen])
    with serial_blas():
        for step in clusterings(table, calibration.merge_weights, count.least):
            if (
                len(step.log_odds) <= count.most
                and step.log_odds.max() < calibration.merge_threshold
            ):
                break
        return assigned(spans, chosen, step.labels)


def reliable(spans: Sequence[Span], least: int = 1) -> Ints:
    """The indices of the spans that are long enough to found clusters, or else of the longest."""
    seconds = np.array([span.seconds for span in spans])
    shortest = min(_RELIABLE_SECONDS, np.sort(seconds)[-2 * least :][0])
    return np.flatnonzero(seconds >= shortest)


def clusterings(table: SpanTable, weights: Sequence[float], least: int = 1) -> Iterator[Clustering]:
    """Ever coarser clusterings down to `least` clusters, by the logistic model with `weights`."""
    spans, pulls = np.arange(len(table.seconds)), _pulls(table)
    first = min(max(len(spans) // _SPANS_PER_CLUSTER, _FEWEST_FIRST_CLUSTERS), _MOST_FIRST_CLUSTERS)
    labels = ward(table.vectors, table.seconds, max(first, least))
    while True:
        fits = _fits(table, sums(table.vectors, table.seconds, labels))
        best = renumbered((fits + table.summed(pulls, spans, labels)).argmax(axis=1))
        labels = best if best.max() + 1 >= least else labels
        features, apart = pair_features(table, labels)
        log_odds = features @ np.array(weights) - _VETO * apart
        np.fill_diagonal(log_odds, -np.inf)
        yield Clustering(labels, features, log_odds)
        if len(log_odds) <= least:
            return
        kept, merged = divmod(int(log_odds.argmax()), len(log_odds))
        labels = renumbered(np.where(labels == merged, kept, labels))


def assigned(spans: Sequence[Span], chosen: Ints, clusters: Ints) -> list[int]:
    """A label for every span, given the `clusters` of the `chosen` ones. None is left empty.

    Each goes by its embedding and by the segmenter's opinion of it and its neighbours. Two that
    are spoken at once go to different clusters.
    """
    table = SpanTable.of(spans)
    fits = _fits(table, sums(table.vectors[chosen], table.seconds[chosen], clusters))
    labels, pulls = fits.argmax(axis=1), _pulls(table) - table.simultaneous
    labels[chosen] = clusters
    sizes, borders = np.bincount(labels), table.first.searchsorted(np.arange(len(spans) + 1))
    for index in np.tile(np.argsort(table.seconds, kind="stable"), 2):
        if sizes[labels[index]] > 1:
            pairs = slice(borders[index], borders[index + 1])
            votes = np.bincount(labels[table.second[pairs]], pulls[pairs], len(sizes))
            sizes[labels[index]] -= 1
            labels[index] = (fits[index] + votes).argmax()
            sizes[labels[index]] += 1
    return [int(label) for label in labels]


def _fits(table: SpanTable, centres: Floats) -> Floats:
    """(spans, clusters): the cosines to the centres, which count for less in a short span."""
    return np.asarray(table.vectors @ unit(centres).T * sureness(table.seconds)[:, None])


def _pulls(table: SpanTable) -> Floats:
    """(pairs,): what the first span gains by being in the cluster of the second."""
    weights = np.sqrt(np.minimum(table.seconds, 3))[table.second]
    totals = np.bincount(table.first, weights * (table.same + table.different), len(table.seconds))
    return _OPINION_WEIGHT * weights * (table.same - table.different) / (totals[table.first] + 1)
