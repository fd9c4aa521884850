"""Grouping spans into speakers, and finding how many there are.

The spans are first put in more groups than there can be speakers. Then the two groups most likely
to be one person are joined, again and again, until no pair is likely. A fixed threshold on the
cosine cannot judge that, as a shared room or line makes all voices more alike; so a small logistic
model weighs the `evidence`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from auricle.base.arrays import Floats, Ints, serial_blas, unit
from auricle.diarization.pair_features import evidence
from auricle.diarization.spans import Span
from auricle.diarization.ward import renumbered, sums, ward
from auricle.options import SpeakerCount

# Fitted by benchmarks/fit_clustering.py: the log-odds that two groups are one person.
SAME_PERSON = (-3.51, -4.23, 2.15, 0.33, 1.48, 0.24, -1.85, 0.91, 8.32, -5.18)
# Pairs are joined a little below even odds, as splitting one person costs more on the whole.
_JOINED_ABOVE = -0.6
_FEWEST_FIRST_GROUPS, _MOST_FIRST_GROUPS, _SPANS_PER_GROUP = 14, 120, 6


@dataclass(frozen=True)
class Grouping:
    labels: Ints
    """Each span's group, from 0 with none left out."""
    evidence: Floats
    odds: Floats
    """(groups, groups): the log-odds that two are one person, minus infinity on the diagonal."""


def cluster(spans: Sequence[Span], count: SpeakerCount) -> list[int]:
    """A label for each span. There are fewer than `count.least` only if there are fewer spans."""
    with serial_blas():
        for grouping in groupings(spans, least=count.least):
            if len(grouping.odds) <= count.most and grouping.odds.max() < _JOINED_ABOVE:
                break
    return [int(label) for label in grouping.labels]


def groupings(
    spans: Sequence[Span], weights: Sequence[float] | None = None, least: int = 1
) -> Iterator[Grouping]:
    """Ever coarser groupings, down to `least` groups."""
    vectors = np.array([span.vector for span in spans], np.float32)
    seconds = np.array([span.seconds for span in spans], np.float32)
    first = min(max(len(spans) // _SPANS_PER_GROUP, _FEWEST_FIRST_GROUPS), _MOST_FIRST_GROUPS)
    labels = ward(vectors, seconds, max(first, least))
    while True:
        best = renumbered((vectors @ unit(sums(vectors, seconds, labels)).T).argmax(axis=1))
        labels = best if best.max() + 1 >= least else labels
        features = evidence(vectors, seconds, labels)
        odds = features @ np.array(SAME_PERSON if weights is None else weights)
        np.fill_diagonal(odds, -np.inf)
        yield Grouping(labels, features, odds)
        if len(odds) <= least:
            return
        kept, joined = divmod(int(odds.argmax()), len(odds))
        labels = renumbered(np.where(labels == joined, kept, labels))
