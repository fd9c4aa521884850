"""Compression schemes: how each row of a table is to be encoded, decided before the work."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from auricle.base.arrays import Floats, Ints
from auricle.compress.basis import Axes, Calibration
from auricle.compress.rows import checked_matrix, store_rows
from auricle.errors import OptionError
from auricle.models.tables.codes import Form
from auricle.models.tables.table import Table

# The rows on which a scheme's cost is estimated.
_SAMPLE_ROWS = 512


class UnreachableError(OptionError):
    """A table cannot be made as small as was asked."""

    def __init__(self, min_bytes: float, message: str = "") -> None:
        super().__init__(message)
        self.min_bytes = min_bytes


class DenseTable:
    """A (tokens, width) matrix to compress, with its calibration and what all methods need of it.

    `importance` holds each row's share of the cost, and `order` the ids by falling importance.
    """

    def __init__(self, matrix: ArrayLike, calibration: Calibration | None = None) -> None:
        self.matrix, self.calibration = checked_matrix(matrix), calibration
        self.count, self.width = self.matrix.shape
        given = None if calibration is None else calibration.importance
        weights = np.ones(self.count) if given is None else given
        if calibration is not None and calibration.moment.shape != (self.width, self.width):
            raise OptionError(f"the calibration's width is not the table's, {self.width}")
        if weights.shape != (self.count,) or not (weights.min() >= 0 < weights.sum() < np.inf):
            raise OptionError(f"importance must be {self.count} numbers, none of them negative")
        self.importance: Floats = weights / weights.sum()
        self.order: Ints = np.argsort(-self.importance, kind="stable")

    @cached_property
    def axes(self) -> Axes:
        """The principal axes, in the calibration's metric if there is one."""
        return Axes.of(self.matrix, self.calibration)

    def sample(self, count: int, *, weighted: bool = False) -> Ints:
        """Draw `count` ids, the same on every call: uniformly, or `weighted` by importance."""
        probabilities = self.importance if weighted else None
        return np.random.default_rng(0).choice(self.count, count, p=probabilities)


@dataclass(frozen=True)
class Scheme:
    """The basis and the forms in which the rows of a dense table are to be encoded."""

    dense: DenseTable
    empty: Table
    """A table without rows that holds the basis, and the rule for all but the common rows."""
    common: int = 0
    """How many of the most important rows are stored in `common_form`."""
    common_form: Form = ()

    def table(self) -> Table:
        """Encode all the rows."""
        return self._table(np.arange(self.dense.count))

    def cost(self) -> float:
        """Estimate the mean cost of a row's error, by encoding a sample of the rows."""
        ids, calibration = self.dense.sample(_SAMPLE_ROWS, weighted=True), self.dense.calibration
        errors = self._table(ids).dense() - self.dense.matrix[ids]
        errors = errors if calibration is None else errors @ calibration.root
        return float((errors**2).sum(axis=1).mean())

    def _table(self, ids: Ints) -> Table:
        common, table = np.isin(ids, self.dense.order[: self.common]), self.empty
        for chosen, form in ((common, self.common_form), (~common, None)):
            if chosen.any():
                table = store_rows(
                    table, np.flatnonzero(chosen), self.dense.matrix[ids[chosen]], form
                )
        return table.compact()
