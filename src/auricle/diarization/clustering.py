"""Clustering spans into speakers, and finding how many there are.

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
from auricle.diarization.pair_features import pair_features
from auricle.diarization.spans import Span
from auricle.diarization.ward import renumbered, sums, ward
from auricle.options import SpeakerCount

# The first clusters must outnumber the speakers, and each should have some seconds of speech.
_FEWEST_FIRST_CLUSTERS, _MOST_FIRST_CLUSTERS, _SPANS_PER_CLUSTER = 14, 120, 6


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
    with serial_blas():
        for step in clusterings(spans, calibration.same_speaker_weights, count.least):
            if (
                len(step.log_odds) <= count.most
                and step.log_odds.max() < calibration.merge_threshold
            ):
                break
    return [int(label) for label in step.labels]


def clusterings(
    spans: Sequence[Span], weights: Sequence[float], least: int = 1
) -> Iterator[Clustering]:
    """Ever coarser clusterings down to `least` clusters, by the logistic model with `weights`."""
    vectors = np.array([span.vector for span in spans], np.float32)
    seconds = np.array([span.seconds for span in spans], np.float32)
    first = min(max(len(spans) // _SPANS_PER_CLUSTER, _FEWEST_FIRST_CLUSTERS), _MOST_FIRST_CLUSTERS)
    labels = ward(vectors, seconds, max(first, least))
    while True:
        best = renumbered((vectors @ unit(sums(vectors, seconds, labels)).T).argmax(axis=1))
        labels = best if best.max() + 1 >= least else labels
        features = pair_features(vectors, seconds, labels)
        log_odds = features @ np.array(weights)
        np.fill_diagonal(log_odds, -np.inf)
        yield Clustering(labels, features, log_odds)
        if len(log_odds) <= least:
            return
        kept, merged = divmod(int(log_odds.argmax()), len(log_odds))
        labels = renumbered(np.where(labels == merged, kept, labels))
