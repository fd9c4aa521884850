"""Ward's clustering of weighted vectors. Labels run from 0 with none left out."""

import numpy as np

from auricle.base.arrays import Floats, Ints

# So many vectors at a time get a table of all pairs.
_BLOCK = 400


def ward(vectors: Floats, weights: Floats, clusters: int) -> Ints:
    """A label for each of (n, size) vectors. Many are first reduced block by block."""
    if len(vectors) > _BLOCK and clusters < len(vectors):
        labels = np.concatenate(
            [
                start
                + ward(
                    vectors[start : start + _BLOCK], weights[start : start + _BLOCK], _BLOCK // 2
                )
                for start in range(0, len(vectors), _BLOCK)
            ]
        )
        labels = renumbered(labels)
        totals = np.bincount(labels, weights).astype(float)
        return ward(sums(vectors, weights, labels) / totals[:, None], totals, clusters)[labels]

    means, weights, labels = vectors.copy(), weights.copy(), np.arange(len(vectors))

    def costs_from(index: int) -> Floats:
        row: Floats = ((means - means[index]) ** 2).sum(axis=1) / (1 / weights + 1 / weights[index])
        row[(labels != np.arange(len(labels))) | (labels == index)] = np.inf
        return row

    costs = np.array([costs_from(index) for index in range(len(means))])
    for _ in range(len(means) - clusters):
        kept, joined = divmod(int(costs.argmin()), len(costs))
        means[kept] = np.average(means[[kept, joined]], axis=0, weights=weights[[kept, joined]])
        weights[kept] += weights[joined]
        labels[labels == joined] = kept
        costs[joined] = costs[:, joined] = np.inf
        costs[kept] = costs[:, kept] = costs_from(kept)
    return renumbered(labels)


def sums(vectors: Floats, weights: Floats, labels: Ints) -> Floats:
    """(clusters, size): the weighted sum of the vectors that have each label."""
    order = np.argsort(labels, kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1))
    return np.add.reduceat((vectors * weights[:, None])[order], starts)


def renumbered(labels: Ints) -> Ints:
    """The same clusters, labelled from 0 with none left out."""
    return np.unique(labels, return_inverse=True)[1]
