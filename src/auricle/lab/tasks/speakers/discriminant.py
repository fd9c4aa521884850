"""Linear discriminant analysis, from batches of labelled vectors."""

import numpy as np
from scipy import linalg

from auricle.base.arrays import Floats, Ints

_RIDGE = 1e-3


class Discriminant:
    """The sums that linear discriminant analysis needs, collected without keeping the vectors."""

    def __init__(self, classes: int, size: int) -> None:
        self._sums = np.zeros((classes, size))
        self._counts = np.zeros(classes)
        self._products = np.zeros((size, size))

    def add(self, vectors: Floats, classes: Ints) -> None:
        """Count in (n, size) vectors with their (n,) class numbers."""
        vectors = vectors.astype(np.float64)
        np.add.at(self._sums, classes, vectors)
        np.add.at(self._counts, classes, 1)
        self._products += vectors.T @ vectors

    def solve(self, directions: int) -> tuple[Floats, Floats]:
        """The mean, and a (size, directions) projection for vectors less that mean.

        It whitens the variation within classes, and weighs each direction by the root of the share
        of its variance that lies between classes. Projected vectors have a mean square length of 1.
        """
        sums, counts = self._sums[self._counts > 0], self._counts[self._counts > 0]
        mean = sums.sum(axis=0) / counts.sum()
        total = self._products / counts.sum() - np.outer(mean, mean)
        within = (self._products - (sums.T / counts) @ sums) / max(counts.sum() - len(counts), 1)
        ridge = np.diag(_RIDGE * total.diagonal() + 1e-12)
        ratios, axes = linalg.eigh(total + ridge, within + ridge)
        projection = axes[:, -directions:] * np.sqrt(np.maximum(1 - 1 / ratios[-directions:], 0))
        return mean, projection / np.sqrt((projection * (total @ projection)).sum())
