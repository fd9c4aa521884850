"""Deciding how each row of a table is to be stored, before the work of storing it."""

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

_SAMPLE_ROWS = 512


class UnreachableError(OptionError):
    """A table cannot be made as small as was asked."""

    def __init__(self, min_bytes: float, message: str = "") -> None:
        super().__init__(message)
        self.min_bytes = min_bytes


class DenseTable:
    """A table to be compressed, with what all methods want to know of it."""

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
        return Axes.of(self.matrix, self.calibration)

    def sample(self, count: int, *, weighted: bool = False) -> Ints:
        probabilities = self.importance if weighted else None
        return np.random.default_rng(0).choice(self.count, count, p=probabilities)


@dataclass(frozen=True)
class Scheme:
    dense: DenseTable
    empty: Table
    """The basis, and the rule for all rows but the common ones."""
    common: int = 0
    common_form: Form = ()

    def table(self) -> Table:
        return self._table(np.arange(self.dense.count))

    def cost(self) -> float:
        """The mean cost of a row's error, from a sample of rows."""
        ids, calibration = (
            self.dense.sample(_SAMPLE_ROWS, weighted=True),
            self.dense.calibration,
        )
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
