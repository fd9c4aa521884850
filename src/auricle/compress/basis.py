"""The basis that rows are stored in: a table's principal axes, weighted by a calibration."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from auricle.base.arrays import Floats
from auricle.errors import OptionError
from auricle.models.tables.table import Table, blocks

# How much of the identity is added to a moment, in units of its median diagonal value: the first
# always, and the second for each coordinate that there is for one vector.
_MIN_DAMPING, _DAMPING_SLOPE = 0.01, 0.25
# The weight of the table's own covariance in the same units, and the most rows to estimate it on.
_COVARIANCE_WEIGHT, _MAX_ROWS = 2.5, 16_384


@dataclass(frozen=True)
class Calibration:
    """The cost of an error vector in a row, which is importance[row] * error @ moment @ error."""

    moment: Floats
    """(width, width): the second moment of the vectors that rows are multiplied with."""
    importance: Floats | None = None
    """(tokens,): how often each token is read or predicted. None weighs all alike."""

    @classmethod
    def of(
        cls, *states: ArrayLike, importance: ArrayLike | None = None, table: ArrayLike | None = None
    ) -> Self:
        """Estimate it from sets of the vectors that rows are multiplied with, (vectors, width).

        For an output layer these are its inputs; for an input table, the gradients at its outputs.
        The fewer there are, the more the moment is drawn towards the identity. With a language
        model's `table`, it also allows for states that point at one of its rows, as when the model
        repeats a rare word: little text shows few of those, and real text has many.
        """
        sets = [np.asarray(vectors, np.float64) for vectors in states]
        if not sets or any(x.ndim != 2 or not len(x) or not np.isfinite(x).all() for x in sets):
            raise OptionError("calibration needs finite vectors, as (vectors, width)")
        moment = np.sum([x.T @ x / len(x) for x in sets], axis=0)
        # The median, as a few coordinates of a Transformer's states are huge.
        level = np.median(np.diag(moment)) or 1.0
        damping = _MIN_DAMPING + _DAMPING_SLOPE * len(moment) / min(map(len, sets))
        if table is not None:
            rows = np.asarray(table)
            own = np.cov(rows[:: -(-len(rows) // _MAX_ROWS)].T, bias=True)
            moment += _COVARIANCE_WEIGHT * level * own / (np.diag(own).mean() or 1.0)
        weights = None if importance is None else np.asarray(importance, np.float64)
        return cls(moment + damping * level * np.eye(len(moment)), weights)

    @cached_property
    def root(self) -> Floats:
        """(width, width): a square root of the moment, so that root @ root.T is the moment."""
        values, vectors = np.linalg.eigh(self.moment)
        root: Floats = vectors * np.sqrt(np.maximum(values, 1e-12 * values[-1]))
        return root


@dataclass(frozen=True)
class Axes:
    """A table's principal axes, by falling variance: row = coordinates @ basis + mean."""

    mean: Floats
    basis: Floats
    spread: Floats
    """(width,): each coordinate's standard deviation."""

    @classmethod
    def of(cls, matrix: Floats, calibration: Calibration | None) -> Self:
        """Find the axes of a (tokens, width) matrix.

        With a calibration, the squared length of an error in these coordinates is what it costs.
        """
        width = matrix.shape[1]
        root = np.eye(width) if calibration is None else calibration.root
        mean, covariance = matrix.mean(axis=0, dtype=np.float64), np.zeros((width, width))
        for block in blocks(len(matrix)):
            centred = matrix[block] - mean
            covariance += centred.T @ centred / len(matrix)
        variances, rotation = np.linalg.eigh(root.T @ covariance @ root)
        basis, spread = np.linalg.inv(root @ rotation[:, ::-1]), np.sqrt(np.abs(variances[::-1]))
        # Whatever the calibration's units, the basis must lie well within float16's range.
        size = np.sqrt((basis**2).mean())
        spread = np.maximum(spread * size, 1e-6 * (spread[0] * size or 1))
        return cls(*(np.asarray(x, np.float32) for x in (mean, basis / size, spread)))


def coordinates(table: Table, rows: Floats) -> Floats:
    """Project (n, width) rows on the table's basis, which gives (n, basis vectors)."""
    rows = rows if table.mean is None else rows - table.mean
    if table.basis is not None:
        basis = table.basis.astype(np.float64)
        if len(basis) < table.width:  # Only plain SVD's is cut short, and its rows are orthogonal.
            rows = rows @ (basis.T / (basis**2).sum(axis=1)).astype(np.float32)
        elif len(rows) < table.width:
            rows = np.linalg.solve(basis.T, rows.T).T.astype(np.float32)
        else:
            rows = rows @ np.linalg.inv(basis).astype(np.float32)
    return rows if table.scales is None else rows / table.scales
